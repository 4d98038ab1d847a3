#include "perftest/commands/latency/latency_files.hpp"

#include <fmt/format.h>

#include <cmath>
#include <set>

#include "perftest/analysis/ladder.hpp"
#include "perftest/record/json.hpp"
#include "perftest/report/point_table.hpp"
#include "perftest/report/view.hpp"

namespace xferbench {

namespace {

fs::path mess_file_of_route(const fs::path& file, int cpu_node, int memory_node) {
  return sibling_file(file, fmt::format("-{}-to-{}", cpu_node, memory_node));
}

}  // namespace

Table latency_csv(const Record& series) {
  const auto cpu = [](const RecordedPoint&, const RecordedFlow& probe) {
    return probe.id(key::gpu) ? std::nullopt : std::optional(probe.cpus.front());
  };
  const auto node = [](const RecordedPoint&, const RecordedFlow& probe) {
    return probe.source_node() ? probe.source_node() : probe.destination_node();
  };
  std::vector<PointColumn> columns{{"Mode", key::mode},
                                   {"DataSize/B", key::size_bytes},
                                   {"Blocks", key::blocks},
                                   {"MemoryType", key::memory_type},
                                   {"Pages", key::pages},
                                   {"Level", key::level},
                                   {"Mix", key::mix},
                                   {"Load/%", key::load_percent},
                                   {"KernelUsed", key::kernel_used},
                                   {"PeerCpu", key::peer_cpu},
                                   {"Relation", key::relation},
                                   {"Cpu", cpu},
                                   flow_column("CpuNode", key::cpu_node),
                                   {"MemNode", node},
                                   {"Latency/ns", key::latency_ns},
                                   {"Read/GB/s (1000)", key::read_gb_per_s},
                                   {"Load/GB/s (1000)", key::load_gb_per_s}};
  if (std::ranges::any_of(series.points,
                          [](const RecordedPoint& point) { return chasing_gpu(point).has_value(); }))
    columns.insert(columns.end(), {flow_column("Gpu", key::gpu), flow_column("SrcGpu", key::src_gpu)});
  return point_table(series, columns);
}

void save_mess_curves(const fs::path& file, const std::vector<LoadCurve>& curves) {
  std::map<std::pair<int, int>, Json> by_route;
  for (const LoadCurve& curve : curves) {
    Json& steps =
        by_route[{curve.cpu_node, curve.memory_node}][std::to_string(std::lround(curve.mix.read_percent()))];
    for (const LoadStep& step : curve.steps)
      steps.push_back({step.gb_per_s * (curve.mix.copies ? 2 : 1), step.latency.value});
  }
  for (const auto& [route, json] : by_route) {
    const bool is_first = route == std::pair(curves.front().cpu_node, curves.front().memory_node);
    write_user_file(is_first ? file : mess_file_of_route(file, route.first, route.second),
                    json_text(json, -1) + "\n");
  }
}

std::vector<fs::path> mess_files(const fs::path& file, const Plan& plan) {
  std::set<fs::path> files{file};
  for (const auto& point : plan.series.front().points) {
    if (point->kind != PointKind::load) continue;
    const Placement& placement = *point->placement;
    files.insert(mess_file_of_route(file, placement.locations.front().cpu_node,
                                    placement.source_node(placement.flows.front())));
  }
  return {files.begin(), files.end()};
}

}  // namespace xferbench
