#include "perftest/plan/caveats.hpp"

#include <fmt/format.h>

#include <set>

#include "perftest/plan/kernel_choice.hpp"
#include "utils/lists.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

// The cores of a flow that blocks can have to themselves.
std::size_t cores_for_blocks(const Point& point, const Flow& flow) {
  return point.copying_cpus(flow).size() +
         (point.kind == PointKind::distribution ? point.helper_cpus(flow).size() : 0);
}

std::vector<Warning> warnings_of_cores(const Point& point, const Cluster& cluster) {
  const Placement& placement = *point.placement;
  const auto [known, is_new] = placement.warnings_by_blocks.try_emplace(point.blocks, placement.warnings);
  std::vector<Warning>& found = known->second;
  if (!is_new) return found;
  const auto warn = [&](std::string_view mark, std::string_view text) {
    append_once(found, warning(mark, text));
  };
  if (!point.engine().unproven.empty()) warn("unproven engine", point.engine().unproven);
  bool any_fast = false;
  bool any_slow = false;
  for (const Flow& flow : placement.flows) {
    if (flow.gpu && flow.gpu->lanes(point.blocks_of(flow)) < point.blocks_of(flow))
      warn(oversubscribed_mark,
           "there are more blocks than the flow has multiprocessors, so each takes its blocks in turn");
    if (flow.gpu) continue;
    const PeLocation& location = placement.locations[flow.pe];
    if (location.most_cores < point.blocks_of(flow)) {
      warn("funneled", "MPI serves one thread here, so one core takes all blocks in turn; see --mpi-threads");
    } else if (cores_for_blocks(point, flow) < point.blocks_of(flow)) {
      warn(oversubscribed_mark, "there are more blocks than cores, so each core takes its blocks in turn");
    }
    if (location.shares_cpus)
      warn(oversubscribed_mark, "active PEs or their helpers share CPUs, and wait for each other");
    const std::vector<int> cpus = point.copying_cpus(flow);
    std::vector<int> cores;
    for (const int id : cpus) {
      const Cpu& cpu = *cluster.machine_of(flow.pe).find_cpu(id);
      cores.push_back(cpu.core);
      (cpu.is_slow ? any_slow : any_fast) = true;
    }
    std::sort(cores.begin(), cores.end());
    if (std::adjacent_find(cores.begin(), cores.end()) != cores.end())
      warn("SMT", "some blocks run on sibling threads of one physical core");
  }
  if (any_fast && any_slow)
    warn("mixed cores",
         "blocks run on fast and on slow cores, and the slowest sets the figure; see `xferbench topo`");
  return found;
}

}  // namespace

std::string skip_reason(const Point& point) {
  const std::string& obstacle = point.placement->obstacle;
  if (!point.is_of_transfers()) return obstacle;
  const DataType& type = *point.datatype;
  const Shape& shape = point.shape;
  if (point.kind == PointKind::atomic && !type.has_atomics())
    return "atomics take int32, uint32, int64 or uint64";
  if (point.crash != nullptr) return point.crash;
  if (point.size_bytes < type.bytes) return fmt::format("the size is under one {} element", type.name);
  if (shape.run_bytes > 0 && point.size_bytes % shape.run_bytes != 0)
    return "the size is no whole number of runs";
  if (shape.run_bytes > 0 && point.engine().uses_windows() && point.size_bytes > gib)
    return "the mpi engine makes no strided transfer of over 1 GiB";
  if (point.test->operation == Operation::accumulate &&
      (shape.source_offset | shape.destination_offset) % type.bytes != 0)
    return "a sum needs offsets of whole elements";
  if (point.kernel != nullptr && obstacle.empty() && !can_run(*point.kernel, point.test->operation))
    return fmt::format("the {} kernel has no loop for {}", point.kernel->name, point.test->name);
  return obstacle;
}

std::vector<Warning> warnings_of(const Point& point, const Cluster& cluster) {
  std::vector<Warning> found = warnings_of_cores(point, cluster);
  if (point.is_of_transfers() && point.cache == CacheMode::cold && point.coldness() < cold_multiple) {
    found.push_back(warning(
        small_arena_mark,
        !point.is_fitted ? "--arena-size is under four times the caches, so the figure may be a cache's"
        : point.coldness() < 1.4 ? "each core claims a last cache of its own, as in a guest; the "
                                   "arenas assume that two of those exist"
                                 : "arenas of four times the caches do not fit, so they are the "
                                   "largest that do, and the caches may help a little"));
  }
  if (point.scheme &&
      std::none_of(found.begin(), found.end(),
                   [](const Warning& one) { return one.mark == oversubscribed_mark; }) &&
      std::any_of(point.scheme->flows.begin(), point.scheme->flows.end(),
                  [](const FlowFacts& flow) { return flow.shares_cores; }))
    found.push_back(warning(oversubscribed_mark, "some flows share a core, which takes them in turn"));
  return found;
}

}  // namespace xferbench
