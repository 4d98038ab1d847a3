#include "perftest/commands/sweep/sweep_summary.hpp"

#include "perftest/report/table.hpp"
#include "utils/lists.hpp"
#include "utils/statistics.hpp"
#include "utils/text.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

std::vector<std::uint64_t> sizes_to_show(const Curves& curves) {
  constexpr std::size_t most_columns = 8;
  std::set<std::uint64_t> measured;
  for (const Curve& curve : curves.all) {
    for (const auto& row : curve.cells) {
      for (const auto& cell : row.second) measured.insert(cell.first);
    }
  }
  std::vector<std::uint64_t> all(measured.begin(), measured.end());
  if (all.size() <= most_columns) return all;
  std::vector<std::uint64_t> shown(most_columns);
  for (std::size_t column = 0; column < most_columns; ++column)
    shown[column] = all[column * (all.size() - 1) / (most_columns - 1)];
  return shown;
}

template <class Format>
std::string range_text(Range range, Format format) {
  return range.first == range.second ? format(range.first)
                                     : format(range.first) + " to " + format(range.second);
}

std::string crossing_text(const Crossing& crossing, const Waiting& waiting) {
  if (!waiting.transfer_ns.interval) return "too few samples";
  if (!crossing.perhaps) return "above " + format_size(waiting.largest_bytes);
  if (!crossing.surely)
    return crossing.perhaps == waiting.size_bytes ? "too noisy" : format_size(*crossing.perhaps) + " or more";
  if (crossing.surely == waiting.size_bytes) return format_size(waiting.size_bytes) + " or less";
  return range_text({*crossing.perhaps, *crossing.surely}, format_size);
}

}  // namespace

Section overview_of(const Curves& curves) {
  if (curves.all.empty()) return {};
  const std::vector<std::uint64_t> sizes = sizes_to_show(curves);
  std::vector<Table::Column> columns{{"Test", to_the_left}, {"Blocks"}};
  for (const std::uint64_t size : sizes) columns.push_back({format_size(size) + " "});
  columns.push_back({"", to_the_left});
  Table table(columns);
  for (const Curve& curve : curves.all) {
    for (const auto& [blocks, by_size] : curve.cells) {
      std::vector<std::string> row{curve.label, std::to_string(blocks)};
      std::vector<std::string> singly{"  one at a time", ""};
      for (const std::uint64_t size : sizes) {
        const auto cell = by_size.find(size);
        const auto shown = [&](const Figure& figure, const std::vector<Draw>& samples) {
          return format_figure(figure.value) + (is_noisy(figure, samples, curves.noise_limit) ? "~" : " ");
        };
        row.push_back(cell == by_size.end() ? "- " : shown(cell->second.figure(), cell->second.samples));
        singly.push_back(cell == by_size.end() || cell->second.singles.empty()
                             ? "- "
                             : shown(median_of(cell->second.singles), cell->second.singles));
      }
      std::vector<std::string> marks;
      for (const auto& cell : by_size) {
        for (const std::string& mark : cell.second.marks) append_once(marks, mark);
      }
      row.push_back(join(marks, ", "));
      table.add_row(row);
      if (blocks == curve.cells.rbegin()->first && !by_size.begin()->second.singles.empty())
        table.add_row(singly);
    }
  }
  return {fmt::format("{} of the profiled PE (~ uncertain by over {:.0f}%; --verbose prints every point)",
                      curves.all.front().point->unit.name, 100 * curves.noise_limit),
          table,
          {},
          1};
}

std::vector<Section> peaks_of(const Curves& curves) {
  if (curves.all.empty()) return {};
  const Unit unit = curves.all.front().point->unit;
  Table peaks({{"Test", to_the_left},
               {std::string(unit.name)},

               {"All PEs"},
               {"Mops/s"},
               {"Sizes", to_the_left},
               {"Blocks"},
               {"Kernel", to_the_left},
               {"", to_the_left}});
  Table singly({{"Test", to_the_left},
                {"ns each"},

                {"At"},
                {"Half the best from", to_the_left},
                {"90% from", to_the_left}});

  bool any_lacks_interval = false;
  for (const Curve& curve : curves.all) {
    const Plateau plateau = plateau_of(curve);
    const Figure figure = plateau.pooled.figure();
    any_lacks_interval = any_lacks_interval || !figure.interval;
    peaks.add_row(
        {curve.label, figure, curve.is_two_way() ? format_figure(median(plateau.pooled.totals)) : "",
         plateau.sizes.first == plateau.sizes.second && is_small(*curve.point, plateau.sizes.first)
             ? format_figure(figure.value * 1e3 / static_cast<double>(plateau.sizes.first))
             : "",
         range_text(plateau.sizes, format_size),
         range_text(plateau.block_counts, [](std::uint64_t count) { return std::to_string(count); }),
         plateau.pooled.kernel, join(plateau.pooled.all_marks(curves.noise_limit), ", ")});
    const std::optional<Waiting> waiting = waiting_of(curve, plateau);
    if (!waiting) continue;

    const bool has_sizes = waiting->largest_bytes > waiting->size_bytes;
    singly.add_row({curve.label, waiting->transfer_ns, format_size(waiting->size_bytes),
                    has_sizes ? crossing_text(waiting->half, *waiting) : "",
                    has_sizes ? crossing_text(waiting->most, *waiting) : ""});
  }
  std::vector<std::string> notes;
  if (any_lacks_interval)
    notes.emplace_back("Under six samples there is no interval, and the best size may only be the luckiest.");
  if (curves.pooled_datatypes.size() > 1)
    notes.push_back(
        fmt::format("The data type has no effect outside --kernel scalar and --engine mpi: figures are "
                    "medians over the {} types.",
                    curves.pooled_datatypes.size()));
  if (curves.pooled_ub_kib.size() > 1)
    notes.push_back(fmt::format(
        "The UB size has no effect outside --kernel staged: figures are medians over the {} sizes.",
        curves.pooled_ub_kib.size()));
  return {{fmt::format("The best {} of each test, and the sizes that reach it", unit.name), peaks, notes},
          {"One transfer at a time, each complete before the next, in order of address (--metric lat "
           "shuffles them)",
           singly}};
}

Json curve_json(const Curve& curve) {
  const RecordedPoint& point = *curve.point;
  const Plateau plateau = plateau_of(curve);
  const auto cell_json = [](const Cell& cell) {
    return Json{{"figure", cell.figure().value},
                {key::interval, interval_json(cell.figure().interval)},
                {key::cores, cell.cores},
                {key::marks, cell.all_marks(noisy_share)}};
  };
  Json peak = cell_json(plateau.pooled);
  peak.update({{key::total_gb_per_s, curve.is_two_way() ? Json(median(plateau.pooled.totals)) : Json()},
               {key::blocks, plateau.blocks},
               {"sizes", plateau.sizes},
               {"block_counts", plateau.block_counts},
               {key::kernel, plateau.pooled.kernel}});
  Json json{{key::label, curve.label},
            {key::test, point.at(key::test)},
            {key::unit, point.unit.name},
            {key::datatype, point.depends_on(key::datatype) ? point.at(key::datatype) : Json()},
            {key::ub_kib, point.depends_on(key::ub_kib) ? point.at(key::ub_kib) : Json()},
            {"twins", curve.cells.begin()->second.rbegin()->second.equivalents.size()},
            {"peak", peak},
            {key::single, Json()},
            {key::saturation, Json::array()},
            {key::points, Json::array()}};
  if (const std::optional<Waiting> waiting = waiting_of(curve, plateau)) {
    const auto crossing_json = [&](const Crossing& crossing) {
      return Json{{"perhaps", value_or_null(crossing.perhaps)},
                  {"surely", value_or_null(crossing.surely)},
                  {"text", crossing_text(crossing, *waiting)}};
    };
    json[key::single] = {{key::size_bytes, waiting->size_bytes},
                         {"transfer_ns", waiting->transfer_ns.value},
                         {key::interval, interval_json(waiting->transfer_ns.interval)},
                         {"half_from", crossing_json(waiting->half)},
                         {"ninety_from", crossing_json(waiting->most)}};
  }
  for (const auto& [size, saturation] : saturations_of(curve))
    json[key::saturation].push_back({{key::size_bytes, size},
                                     {key::blocks, value_or_null(saturation.enough.surely)},
                                     {"rising", saturation.is_rising}});
  for (const auto& [blocks, by_size] : curve.cells) {
    for (const auto& [size, cell] : by_size) {
      Json pooled{{key::size_bytes, size}, {key::blocks, blocks}};
      pooled.update(cell_json(cell));
      if (!cell.singles.empty()) {
        const Figure single = median_of(cell.singles);
        pooled.update(
            {{"single_gb_per_s", single.value}, {"single_interval", interval_json(single.interval)}});
      }
      json[key::points].push_back(std::move(pooled));
    }
  }
  return json;
}

}  // namespace xferbench
