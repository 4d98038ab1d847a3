#include "perftest/plan/gpu_choice.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>

#include "perftest/plan/cpu_choice.hpp"
#include "perftest/plan/memory_choice.hpp"
#include "utils/checked.hpp"
#include "utils/error.hpp"
#include "utils/lists.hpp"
#include "utils/text.hpp"
#include "utils/units.hpp"

namespace xferbench {
void check_gpu(const Machine& machine, int gpu, std::string_view option) {
  if (gpu >= std::ssize(machine.gpus))
    refuse("{}: there is no GPU {}.\nChoose from 0 to {}; `xferbench topo` lists them.", option, gpu,
           machine.gpus.size() - 1);
}

std::optional<int> cpu_node_beside(const Machine& machine, int gpu) {
  const int node = machine.gpus.at(gpu).node;
  return contains(machine.cpu_nodes(), node) ? std::optional(node) : std::nullopt;
}

bool wants_gpus(const Options& options) {
  return options.looks_for_gpus || contains(options.memory_types, MemoryType::gpu) ||
         std::ranges::any_of(options.engines, [](const std::string& name) {
           const EngineKind* engine = engine_named(name);
           return engine != nullptr && engine->uses_gpu();
         });
}

void require_gpus(const Options& options, const Cluster& cluster) {
  if (!wants_gpus(options)) {
    if (!options.placement.gpus.empty())
      refuse("--gpus is for the GPU engines.\nAdd --memory-type gpu, or drop it.");
    return;
  }
  if (!options.may_use_gpus)
    refuse("this command does not run on GPUs.\nUse a sweep, `matrix`, `flows` or `latency`.");
  if (options.metric == Metric::issue)
    refuse(
        "--metric issue: a GPU's threads make their transfers themselves, and hand none over.\nUse --metric "
        "lat.");
  for (const Host& host : cluster.hosts) {
    if (!host.machine.gpus.empty()) continue;
    const auto obstacle = host.engine_obstacles.find(EngineId::cuda);
    refuse(
        "no GPU can be used on {}: {}.\nTo measure the CPUs, drop what asks for a GPU, such as --memory-type "
        "gpu.",
        first_filled({host.machine.file, host.machine.host}),
        obstacle == host.engine_obstacles.end() ? "a topology file does not describe them"
                                                : obstacle->second);
  }
}

std::vector<int> gpu_rotation(const Machine& machine, const PlacementOptions& options,
                              std::vector<std::string>& notes) {
  for (const int gpu : options.gpus) check_gpu(machine, gpu, "--gpus");
  std::vector<int> gpus(machine.gpus.size());
  std::iota(gpus.begin(), gpus.end(), 0);
  check_gpu(machine, options.first_node.value_or(0), "-fnpu");
  std::rotate(gpus.begin(), gpus.begin() + options.first_node.value_or(0), gpus.end());
  if (options.node_count > std::ssize(gpus))
    append_once(notes, fmt::format("-gnpus {} is clamped to the {} here.", options.node_count.value_or(0),
                                   count_of(gpus.size(), "GPU")));
  return first_of(gpus, options.node_count.value_or(gpus.size()));
}

std::vector<int> choose_gpus(const Cluster& cluster, const PlacementOptions& options,
                             std::vector<std::string>& notes) {
  check_one_per_pe(options.gpus.size(), cluster.pes(), "--gpus");
  std::vector<std::size_t> placed(cluster.hosts.size());
  std::vector<int> gpus;
  for (int pe = 0; pe < cluster.pes(); ++pe) {
    const std::vector<int> rotation = gpu_rotation(cluster.machine_of(pe), options, notes);
    gpus.push_back(options.gpus.empty() ? rotation[placed[cluster.host_of_pe[pe]]++ % rotation.size()]
                                        : options.gpus[pe]);
  }
  return gpus;
}

void place_on_gpus(const Cluster& cluster, const Options& options, const EngineChoice& engine,
                   const std::vector<int>& gpus, std::optional<MemoryType> far_ends, Placement& placement) {
  // Unless the user says otherwise, a PE runs beside its GPU.
  std::vector<std::string> unused_notes;
  const PlacementOptions& asked = options.placement;
  std::vector<int> cpu_nodes =
      choose_cpu_nodes(cluster, {.cpu_nodes = asked.cpu_nodes, .cpus = asked.cpus}, unused_notes);
  for (int pe = 0; pe < cluster.pes() && asked.cpu_nodes.empty() && asked.cpus.empty(); ++pe)
    cpu_nodes[pe] = cpu_node_beside(cluster.machine_of(pe), gpus[pe]).value_or(cpu_nodes[pe]);
  for (Flow& flow : placement.flows) flow.gpu = {gpus[flow.pe]};
  place_pes(cluster, asked, cpu_nodes, placement);
  place_engine(cluster, options, engine, placement);
  const std::vector<int> nodes =
      far_ends ? choose_memory_nodes(cluster, asked, *far_ends, placement) : std::vector<int>();
  for (const Flow& flow : placement.flows) {
    for (const Arena arena : {Arena::source, Arena::destination}) {
      if (const auto& end = flow.end(arena))
        placement.locations[end->pe].places[arena] =
            far_ends && traits_of(flow.operation).pulls == (arena == Arena::source)
                ? Place::node(nodes[end->pe])
                : Place::gpu(gpus[end->pe]);
    }
  }
  share_out_gpus(cluster, placement);
  label_memory(cluster, placement);
}

std::shared_ptr<Placement> place_gpu_route(const Cluster& cluster, Options options,
                                           const EngineChoice& engine, const Test& test, int gpu, Place far,
                                           int pe, int peer) {
  const Machine& machine = cluster.machine_of(pe);
  auto placement = std::make_shared<Placement>(
      Placement{.locations = std::vector<PeLocation>(cluster.pes()), .profiled_flow = 0});
  placement->add_flow(pe, peer, test.operation,
                      options.metric == Metric::latency ? Role::probe : Role::stream);
  std::vector<int> gpus(cluster.pes(), gpu);
  if (far.is_gpu) gpus[peer] = far.id;
  const bool is_allowed = far.is_gpu || machine.node(far.id).allowed;
  options.placement = {};
  if (!far.is_gpu && is_allowed && machine.memory_nodes().size() > 1)
    options.placement.memory_nodes.assign(cluster.pes(), far.id);
  place_on_gpus(cluster, options, engine, gpus,
                far.is_gpu ? std::nullopt : std::optional(MemoryType::automatic), *placement);
  placement->is_optional = true;
  placement->obstacle = is_allowed ? gpu_route_obstacle(cluster, *placement)
                                   : fmt::format("node {} is not allowed by the cpuset", far.id);
  if (!is_allowed) placement->locations[peer].places[placement->links.front().arena] = far;
  return placement;
}

void share_out_gpus(const Cluster& cluster, Placement& placement) {
  std::map<const Gpu*, std::uint64_t> sharers;
  for (const Flow& flow : placement.flows) {
    if (!flow.gpu) continue;
    if (flow.engine->runs_kernels) ++sharers[&gpu_of(cluster, flow)];
    std::erase_if(placement.links, [&](const Link& link) { return link.pe == flow.pe; });
  }
  for (Flow& flow : placement.flows) {
    if (!flow.gpu) continue;
    const Gpu& gpu = gpu_of(cluster, flow);
    if (sharers[&gpu] > gpu.multiprocessors)
      refuse("GPU {} has {} for {} flows, and each needs one.\nUse fewer PEs or flows, or more GPUs.",
             gpu.index, count_of(gpu.multiprocessors, "multiprocessor"), sharers[&gpu]);
    if (flow.engine->runs_kernels)
      flow.gpu = {gpu.index, gpu.multiprocessors / sharers[&gpu], gpu.l2_bytes / sharers[&gpu],
                  flow.gpu->takes_turns};
    for (const Arena arena : {Arena::source, Arena::destination}) {
      if (const auto& end = flow.end(arena); end && !placement.place_of(flow, arena).is_gpu)
        append_once(placement.links, {placement.process_of(flow), end->pe, arena});
    }
  }
  // Each thread block that signals has one that waits.
  for (Flow& flow : placement.flows) {
    if (!flow.gpu || !flow.awaited) continue;
    std::uint64_t& partners = placement.flows[*flow.awaited].gpu.value().multiprocessors;
    partners = flow.gpu->multiprocessors = std::min(partners, flow.gpu->multiprocessors);
  }
}

std::uint64_t default_gpu_blocks(const Placement& placement) {
  std::uint64_t blocks = most_blocks;
  for (const Flow& flow : placement.flows)
    blocks = std::min(blocks, std::max<std::uint64_t>(flow.gpu.value().multiprocessors, 1));
  return blocks;
}

std::uint64_t filling_bytes(const Cluster& cluster, const EngineKind& engine,
                            const std::vector<std::uint64_t>& blocks) {
  std::uint64_t bytes = engine.filling_bytes;
  for (const Gpu& gpu : cluster.hosts.front().machine.gpus) bytes = std::min(bytes, gpu.bytes / 16);
  // Several streams hide each other's starts.
  return std::bit_floor(std::max(bytes / (blocks.empty() ? 1 : std::ranges::max(blocks)), mib));
}

std::uint64_t filling_bytes(const Cluster& cluster, const Placement& placement, const Flow& flow) {
  const bool is_within =
      flow.source && flow.destination &&
      placement.place_of(flow, Arena::source) == placement.place_of(flow, Arena::destination);
  return filling_bytes(cluster, *flow.engine,
                       {std::max<std::uint64_t>(flow.blocks, 1) * (is_within ? 1 : 4)});
}

void require_gpus_can_run(const Cluster& cluster, const Point& point) {
  constexpr std::uint64_t most_streams = 32;
  for (const Flow& flow : point.placement->flows) {
    if (!flow.gpu) continue;
    if (!flow.engine->runs_kernels && point.is_latency())
      refuse(
          "--metric lat: {} times whole queues of copies by events, and cannot time one.\nUse --engine cuda.",
          flow.engine->name);
    if (!flow.engine->runs_kernels && point.blocks_of(flow) > most_streams)
      refuse("--engine {} gives each block a stream, and takes at most {}.\nUse fewer blocks.",
             flow.engine->name, most_streams);
    if (const Gpu& gpu = gpu_of(cluster, flow);
        flow.kernel == nullptr && point.stage_bytes() > gpu.most_stage_bytes)
      refuse("--ub-size {}: a thread block of GPU {} has room for {} KiB.\nUse that or less.", point.ub_kib,
             gpu.index, gpu.most_stage_bytes / kib);
  }
}

std::string gpu_route_obstacle(const Cluster& cluster, const Placement& placement) {
  for (const Flow& flow : placement.flows) {
    for (const Arena arena : {Arena::source, Arena::destination}) {
      if (!flow.gpu || !flow.end(arena)) continue;
      if (const int holder = flow.end(arena)->pe; cluster.host_of_pe[holder] != cluster.host_of_pe[flow.pe])
        return hosts_apart(cluster, flow.pe, holder);
      const Gpu& own = gpu_of(cluster, flow);
      const Place place = placement.place_of(flow, arena);
      if (flow.operation == Operation::put_signal && !place.is_gpu && arena == Arena::destination)
        return "a GPU's put_signal goes to a GPU, whose thread blocks wait for it; use --memory-type gpu";
      if (place.is_gpu && place.id != own.index && !contains(own.peers, place.id))
        return fmt::format(
            "GPU {0} has no peer access to GPU {1}; use --gpus {0},{0} for its own memory, or --memory-type "
            "dram",
            own.index, place.id);
    }
  }
  return "";
}

std::string gpu_shortfall(const Cluster& cluster, const Placement& placement) {
  std::map<const Gpu*, std::uint64_t> needs;
  placement.for_each_place([&](int pe, Place place, std::uint64_t bytes) {
    if (!place.is_gpu) return;
    std::uint64_t& sum = needs[&cluster.machine_of(pe).gpus.at(place.id)];
    sum = checked_add(sum, bytes);
  });
  for (const auto& [gpu, bytes] : needs) {
    if (bytes > gpu->bytes)
      return fmt::format("the PEs need {} of memory on GPU {}, which has {}", format_size(bytes), gpu->index,
                         format_size(gpu->bytes));
  }
  return "";
}

std::string describe_end(const Cluster& cluster, const Placement& placement, const Flow& flow, Arena arena) {
  const Place place = placement.place_of(flow, arena);
  return place.is_gpu ? fmt::format("GPU {}", place.id)
                      : cluster.machine_of(flow.end(arena).value().pe).describe_node(place.id);
}

}  // namespace xferbench
