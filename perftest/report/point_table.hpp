#pragma once

#include <functional>
#include <string>
#include <vector>

#include "perftest/record/record.hpp"
#include "perftest/report/table.hpp"

namespace xferbench {

// A column of a CSV: its title, and the key of a point that fills it, or a function of the point and one
// flow.
struct PointColumn {
  using Value = std::function<Table::Cell(const RecordedPoint&, const RecordedFlow&)>;
  PointColumn(std::string its_title, Value its_value)
      : title(std::move(its_title)), value(std::move(its_value)) {}
  PointColumn(std::string its_title, Key key);

  std::string title;
  Value value;
};

// Filled by a key of the flow.
PointColumn flow_column(std::string title, Key key);
// The engine's name, with what a reader must know of it.
PointColumn engine_column();

enum class RowFor { each_point, each_flow };

// The rows of a series' CSV, for its verified points. A point's row has its profiled flow. Figures that have
// a column of their own in analysis/figures.cpp follow the given ones.
Table point_table(const Record& series, std::vector<PointColumn> columns, RowFor rows = RowFor::each_point);

}  // namespace xferbench
