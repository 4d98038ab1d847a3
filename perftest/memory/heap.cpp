#include "perftest/memory/heap.hpp"

#include "perftest/plan/memory_choice.hpp"
#include "utils/error.hpp"
#include "utils/machine/live_memory.hpp"

namespace xferbench {
namespace {

// Memory may have gone to others since the plan was made, and a full node means the OOM killer.
void require_free_memory(Cluster cluster, const Placement& placement, int pe) {
  const int host = cluster.host_of_pe[pe];
  const bool is_first_on_host = std::find(cluster.host_of_pe.begin(), cluster.host_of_pe.end(), host) ==
                                cluster.host_of_pe.begin() + pe;
  if (!is_first_on_host) return;
  read_live_memory(cluster.hosts[host].machine);
  const std::string shortfall = memory_shortfall(cluster, placement);
  if (!shortfall.empty()) refuse_for(shortfall, "Other processes took memory after this run began.");
}

}  // namespace

Heap open_heap(const Group& world, const Plan& plan, const Placement& placement,
               const ParallelFor& parallel_for) {
  world.agree([&] { require_free_memory(plan.cluster, placement, world.rank()); });
  if (placement.engine().uses_windows())
    return {.windows = std::make_unique<Windows>(world, plan.cluster, placement, parallel_for)};
  if (placement.engine().uses_shmem())
    return {.symmetric = std::make_unique<SymmetricHeap>(world, placement, parallel_for)};
  return {.shared = std::make_unique<SharedArenas>(world, placement, parallel_for)};
}

}  // namespace xferbench
