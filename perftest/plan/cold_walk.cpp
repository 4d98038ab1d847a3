#include "perftest/plan/cold_walk.hpp"

#include <algorithm>

#include "utils/lists.hpp"
#include "utils/units.hpp"

namespace xferbench {

ReachedCaches reached_caches(const Cluster& cluster, const Placement& placement, std::uint64_t blocks) {
  constexpr std::uint64_t assumed_bytes = 128 * mib;
  constexpr std::uint64_t most_bytes = 1ULL << 50;  // a file may claim anything
  ReachedCaches most;
  std::vector<bool> has_caches(cluster.pes());  // that serve some flow
  for (const Flow& flow : placement.flows) {
    if (!flow.gpu) has_caches[flow.pe] = true;
    for (const Arena arena : {Arena::source, Arena::destination}) {
      if (!flow.gpu || !flow.end(arena)) continue;
      // A GPU's reads and writes of host memory may be served by the CPU's caches.
      const Place place = placement.place_of(flow, arena);
      if (!place.is_gpu) has_caches[flow.end(arena)->pe] = true;
      const std::vector<Gpu>& gpus = cluster.machine_of(flow.pe).gpus;
      most.credible_bytes = most.bytes = std::max(
          {most.bytes, gpus.at(flow.gpu->index).l2_bytes, place.is_gpu ? gpus.at(place.id).l2_bytes : 0});
    }
  }
  for (int pe = 0; pe < cluster.pes(); ++pe) {
    if (!has_caches[pe]) continue;
    const PeLocation& location = placement.locations[pe];
    const Machine& machine = cluster.machine_of(pe);
    std::vector<int> cpus = first_of(location.cpus, blocks);
    cpus.insert(cpus.end(), location.helper_cpus.begin(), location.helper_cpus.end());
    auto by_level = machine.cache_bytes_by_level(cpus);
    const std::uint64_t last_levels = std::min(by_level[3], most_bytes) + std::min(by_level[4], most_bytes);
    const std::uint64_t second_level = std::min(by_level[2], most_bytes);
    const std::uint64_t bytes =
        last_levels == 0 ? std::max(second_level, assumed_bytes) : second_level + last_levels;
    const std::size_t sockets = static_cast<std::size_t>(machine.find_cpu(cpus.back())->socket -
                                                         machine.find_cpu(cpus.front())->socket) +
                                1;
    const bool is_made_up = last_levels > 0 && sockets > 2 && sockets == cpus.size();
    most.bytes = std::max(most.bytes, bytes);
    most.is_assumed = most.is_assumed || last_levels == 0;
    most.credible_bytes =
        std::max(most.credible_bytes, is_made_up ? second_level + last_levels / sockets * 2 : bytes);
  }
  return most;
}

}  // namespace xferbench
