#pragma once

#include <map>
#include <string>
#include <vector>

#include "perftest/plan/cluster.hpp"
#include "perftest/plan/engine_choice.hpp"
#include "perftest/plan/options.hpp"
#include "perftest/plan/point.hpp"

// Which GPU each PE gets, and what it can do there.
namespace xferbench {

bool wants_gpus(const Options& options);

// Refuses a run that cannot have the GPUs that it asks for.
void require_gpus(const Options& options, const Cluster& cluster);

// Refuses a GPU that is not there. `option` names where the number came from.
void check_gpu(const Machine& machine, int gpu, std::string_view option);

// Absent where its node is unknown, or has no allowed core.
std::optional<int> cpu_node_beside(const Machine& machine, int gpu);
// That one, or else the first.
inline int cpu_node_working(const Machine& machine, int gpu) {
  return cpu_node_beside(machine, gpu).value_or(machine.cpu_nodes().front());
}

// The GPUs that a host's PEs take in turn, by -gnpus and -fnpu.
std::vector<int> gpu_rotation(const Machine& machine, const PlacementOptions& options,
                              std::vector<std::string>& notes);

// The GPU of each PE, by those or by --gpus.
std::vector<int> choose_gpus(const Cluster& cluster, const PlacementOptions& options,
                             std::vector<std::string>& notes);

// Gives flows their cores, engine and memory. With `far_ends`, what a put writes or a get reads lies in host
// memory of that type.
void place_on_gpus(const Cluster& cluster, const Options& options, const EngineChoice& engine,
                   const std::vector<int>& gpus, std::optional<MemoryType> far_ends, Placement& placement);

// One flow by `gpu`, between its own memory and `far`. `pe` and `peer` hold its ends. What stands in its way
// becomes its obstacle.
std::shared_ptr<Placement> place_gpu_route(const Cluster& cluster, Options options,
                                           const EngineChoice& engine, const Test& test, int gpu, Place far,
                                           int pe, int peer);

// That moves it.
inline const Gpu& gpu_of(const Cluster& cluster, const Flow& flow) {
  return cluster.machine_of(flow.pe).gpus.at(flow.gpu.value().index);
}

// By level. The driver gives no size of L1, but shared memory is cut from it, and can take nearly all.
inline std::map<int, std::uint64_t> claimed_caches(const Gpu& gpu) {
  return {{1, gpu.most_stage_bytes}, {2, gpu.l2_bytes}};
}

// Once flows have their GPUs, engines and places: splits each GPU between the flows that run kernels on it,
// and links each host's keeper to the host memory that they reach.
void share_out_gpus(const Cluster& cluster, Placement& placement);

// A block for each multiprocessor that a flow has, or one stream of copies.
std::uint64_t default_gpu_blocks(const Placement& placement);

// A size at which that engine fills any route, with any of those block counts. Small GPUs get a smaller one.
std::uint64_t filling_bytes(const Cluster& cluster, const EngineKind& engine,
                            const std::vector<std::uint64_t>& blocks);

// The same for one flow. A link is full at a quarter of the size that a GPU's own memory needs.
std::uint64_t filling_bytes(const Cluster& cluster, const Placement& placement, const Flow& flow);

// Refuses a stage that shared memory cannot hold, too many streams, and a latency of the driver's copies.
void require_gpus_can_run(const Cluster& cluster, const Point& point);

// Why its GPUs cannot run a placement, or do not hold it. Empty if they can.
std::string gpu_route_obstacle(const Cluster& cluster, const Placement& placement);
std::string gpu_shortfall(const Cluster& cluster, const Placement& placement);

// "GPU 1", or "node 0 dram".
std::string describe_end(const Cluster& cluster, const Placement& placement, const Flow& flow, Arena arena);

}  // namespace xferbench
