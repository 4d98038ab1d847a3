#include <fmt/format.h>

#include <algorithm>

#include "perftest/commands/sweep/sweep.hpp"
#include "perftest/report/point_table.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

// Cores make equal shares, so the slowest sets the figure. Of a GPU's multiprocessors, the faster make more.
double slowest_us(const RecordedPoint& point, const RecordedFlow& flow) {
  if (!flow.id(key::gpu))
    return static_cast<double>(point.size_bytes() * point.blocks()) / point.figure.value / 1e3;
  return static_cast<double>(std::ranges::max(flow.core_ticks)) * 1e6 /
         member(point.launch->machine, key::timer).value(key::hz, 1.0) /
         static_cast<double>(point.count(key::loop_count));
}

PointColumn block_column(std::uint64_t block) {
  return {fmt::format("SingleCoreTime{}/us", block == 0 ? "" : std::to_string(block)),
          [block](const RecordedPoint& point, const RecordedFlow& flow) -> Table::Cell {
            if (block >= point.blocks()) return {};
            const std::vector<std::uint64_t>& ticks = flow.core_ticks;
            return slowest_us(point, flow) * static_cast<double>(ticks[block % ticks.size()]) /
                   static_cast<double>(std::ranges::max(ticks));
          }};
}

}  // namespace

Table sweep_csv(const Record& series) {
  std::vector<PointColumn> columns{
      {"DataSize/B", key::size_bytes}, {"Npus", key::pes}, {"Blocks", key::blocks}};
  const auto metric = value_named<Metric>(series.points.front().text(key::metric));
  if (metric == Metric::latency)
    columns.insert(columns.end(), {{"Latency/ns", key::latency_ns}, {"LatencyP99/ns", key::latency_p99_ns}});
  if (metric == Metric::issue) columns.emplace_back("Issue/ns", key::issue_ns);
  if (metric != Metric::bandwidth) return point_table(series, columns);
  columns.insert(
      columns.end(),
      {{"UBsize/KB", key::ub_kib},
       {"Bandwidth/GB/s (1000)", key::gb_per_s},
       {"Bandwidth/GiB/s (1024)",
        [](const RecordedPoint& point, const RecordedFlow&) { return point.figure.value * gb / gib; }},
       {"CoreMaxTime/us",
        [](const RecordedPoint& point, const RecordedFlow& flow) { return slowest_us(point, flow); }}});
  std::uint64_t widest = 1;
  for (const RecordedPoint& point : series.points) widest = std::max(widest, point.ok() ? point.blocks() : 0);
  for (std::uint64_t block = 0; block < widest; ++block) columns.push_back(block_column(block));
  return point_table(series, columns);
}

}  // namespace xferbench
