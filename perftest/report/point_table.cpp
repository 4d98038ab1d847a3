#include "perftest/report/point_table.hpp"

#include <span>

#include "perftest/analysis/figures.hpp"
#include "perftest/plan/engine_kind.hpp"
#include "perftest/record/keys.hpp"

namespace xferbench {
namespace {

Table::Cell cell_at(const Entry& entry, Key key) {
  if (key == entry.unit.figure_key && entry.figure.value > 0) return entry.figure.value;
  for (const auto& [which, sampled] : entry.secondary) {
    if (key == keys_of_secondary(which).value) return sampled.value;
  }
  return Table::Cell::of_json(entry.at(key));
}

}  // namespace

PointColumn::PointColumn(std::string its_title, Key key)
    : PointColumn(std::move(its_title),
                  [key](const RecordedPoint& point, const RecordedFlow&) { return cell_at(point, key); }) {}

PointColumn flow_column(std::string title, Key key) {
  return {std::move(title),
          [key](const RecordedPoint&, const RecordedFlow& flow) { return cell_at(flow, key); }};
}

PointColumn engine_column() {
  return {"Engine", [](const RecordedPoint& point, const RecordedFlow&) {
            return engine_label(point.text(key::engine));
          }};
}

Table point_table(const Record& series, std::vector<PointColumn> columns, RowFor rows) {
  for (const DerivedFigure& figure : derived_figures()) {
    if (figure.column != nullptr &&
        std::any_of(series.points.begin(), series.points.end(),
                    [&](const RecordedPoint& point) { return point.number(figure.key).has_value(); }))
      columns.emplace_back(figure.column, figure.key);
  }
  Table table;
  for (const PointColumn& column : columns) table.add_column({column.title});
  for (const RecordedPoint& point : series.points) {
    if (!point.ok()) continue;
    for (const RecordedFlow& flow : rows == RowFor::each_flow
                                        ? std::span(point.flows)
                                        : std::span(&point.flow_of(series.profiled_pe), 1)) {
      Table::Row row;
      row.reserve(columns.size());
      for (const PointColumn& column : columns) row.push_back(column.value(point, flow));
      table.add_row(std::move(row));
    }
  }
  return table;
}

}  // namespace xferbench
