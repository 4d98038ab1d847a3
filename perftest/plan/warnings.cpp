#include "perftest/plan/warnings.hpp"

#include "perftest/plan/memory_choice.hpp"
#include "utils/lists.hpp"

namespace xferbench {

std::vector<std::string> planning_warnings(const Point& point, const Cluster& cluster) {
  const Placement& placement = *point.placement;
  std::vector<std::string> warnings = placement.warnings;
  for (const int pe : placement.active_pes()) {
    const std::vector<int> cpus = point.copying_cpus(pe);
    if (placement.seats[pe].most_cores < point.blocks) {
      append_once<std::string>(
          warnings,
          "funneled: MPI serves one thread here, so one core takes all blocks in turn; see --mpi-threads");
    } else if (cpus.size() + (point.distributes() ? point.helper_cpus(pe).size() : 0) < point.blocks) {
      append_once<std::string>(
          warnings,
          "oversubscribed: there are more blocks than cores, so each core takes its blocks in turn");
    }
    if (placement.seats[pe].shares_cpus) {
      append_once<std::string>(
          warnings, "oversubscribed: active PEs or their helpers share CPUs, and wait for each other");
    }
    if (cluster.machine_of(pe).cores_of(cpus).size() < cpus.size()) {
      append_once<std::string>(warnings, "SMT: some blocks run on sibling threads of one physical core");
    }
  }
  if (!point.distributes() && point.cache == CacheMode::cold &&

      point.layout().walked_bytes() < cold_walk_bytes(cluster, placement, point.blocks)) {
    warnings.emplace_back(
        "small arena: --arena-size is under four times the caches, so the figure may be a cache's");
  }
  return warnings;
}

}  // namespace xferbench
