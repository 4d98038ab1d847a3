#include "perftest/plan/gpu_choice.hpp"

#include <algorithm>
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
namespace {

void check_gpu(const Machine& machine, int gpu, std::string_view option) {
  if (gpu >= std::ssize(machine.gpus))
    refuse("{}: there is no GPU {}.\nChoose from 0 to {}; `xferbench topo` lists them.", option, gpu,
           machine.gpus.size() - 1);
}

}  // namespace

bool wants_gpus(const Options& options) {
  return contains(options.memory_types, MemoryType::gpu) ||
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
    refuse("this command does not run on GPUs.\nUse a sweep, or `xferbench matrix --engine cuda`.");
  if (options.metric != Metric::bandwidth)
    refuse(
        "--metric {}: a GPU's clock is too coarse for one transfer.\nA sweep's column \"One at a time\" "
        "gives their rate.",
        name_of(options.metric));
  for (const Host& host : cluster.hosts) {
    if (!host.machine.gpus.empty()) continue;
    const auto obstacle = host.engine_obstacles.find(EngineId::cuda);
    refuse("no GPU can be used on {}: {}.\nDrop --memory-type gpu and the cuda engines to measure the CPUs.",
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
  constexpr std::uint64_t gpu_line_bytes = 128;
  // Unless the user says otherwise, a PE runs beside its GPU.
  std::vector<std::string> unused_notes;
  const PlacementOptions& asked = options.placement;
  std::vector<int> cpu_nodes =
      choose_cpu_nodes(cluster, {.cpu_nodes = asked.cpu_nodes, .cpus = asked.cpus}, unused_notes);
  for (int pe = 0; pe < cluster.pes() && asked.cpu_nodes.empty() && asked.cpus.empty(); ++pe) {
    const Machine& machine = cluster.machine_of(pe);
    if (const int node = machine.gpus[gpus[pe]].node; contains(machine.cpu_nodes(), node))
      cpu_nodes[pe] = node;
  }
  place_pes(cluster, asked, cpu_nodes, placement);
  place_engine(cluster, options, engine, placement);
  placement.line_bytes = std::max(placement.line_bytes, gpu_line_bytes);
  const std::vector<int> nodes =
      far_ends ? choose_memory_nodes(cluster, asked, *far_ends, placement) : std::vector<int>();
  for (int pe = 0; pe < cluster.pes(); ++pe) {
    placement.locations[pe].gpu = gpus[pe];
    placement.locations[pe].most_cores = 1;  // it only launches
  }
  for (const Flow& flow : placement.flows) {
    for (const auto& [end, arena] :
         {std::pair(flow.source, Arena::source), std::pair(flow.destination, Arena::destination)}) {
      if (!end) continue;
      if (far_ends && end->pe == flow.peer) {
        placement.locations[end->pe].nodes[arena] = nodes[end->pe];
      } else {
        placement.locations[end->pe].on_gpu[arena] = true;
      }
    }
  }
  label_memory(cluster, placement);
  if (!far_ends) placement.memory_type = name_of(MemoryType::gpu);
}

std::uint64_t default_gpu_blocks(const Cluster& cluster, const Placement& placement) {
  std::uint64_t blocks = placement.engine->runs_kernels ? most_blocks : 1;
  for (const Flow& flow : placement.flows)
    blocks = std::min(blocks, gpu_of_pe(cluster, placement, flow.pe).multiprocessors);
  return blocks;
}

void require_gpu_can_run(const Cluster& cluster, const Point& point) {
  constexpr std::uint64_t most_streams = 32;
  if (!point.runs_kernels() && point.blocks > most_streams)
    refuse("--engine cuda_copy gives each block a stream, and takes at most {}.\nUse fewer blocks.",
           most_streams);
  for (const Flow& flow : point.placement->flows) {
    const Gpu& gpu = gpu_of_pe(cluster, *point.placement, flow.pe);
    if (point.stage_bytes() > gpu.most_stage_bytes)
      refuse("--ub-size {}: a thread block of GPU {} has room for {} KiB.\nUse that or less.", point.ub_kib,
             gpu.index, gpu.most_stage_bytes / kib);
  }
}

std::string gpu_route_obstacle(const Cluster& cluster, const Placement& placement) {
  for (const Link& link : placement.links) {
    const Gpu& own = gpu_of_pe(cluster, placement, link.pe);
    const std::optional<int> other = placement.gpu_of(End{link.peer}, link.arena);
    if (other && other != own.index && !contains(own.peers, *other))
      return fmt::format(
          "GPU {0} has no peer access to GPU {1}; use --gpus {0},{0} for its own memory, or --memory-type "
          "dram",
          own.index, *other);
  }
  return "";
}

std::string gpu_shortfall(const Cluster& cluster, const Placement& placement) {
  std::map<const Gpu*, std::uint64_t> needs;
  for (int pe = 0; pe < cluster.pes(); ++pe) {
    if (placement.bytes_on_gpu(pe) == 0) continue;
    const Gpu& gpu = gpu_of_pe(cluster, placement, pe);
    needs[&gpu] = checked_add(needs[&gpu], placement.bytes_on_gpu(pe));
    if (needs[&gpu] > gpu.bytes)
      return fmt::format("the PEs need {} of memory on GPU {}, which has {}", format_size(needs[&gpu]),
                         gpu.index, format_size(gpu.bytes));
  }
  return "";
}

std::string describe_end(const Cluster& cluster, const Placement& placement, const Flow& flow, Arena arena) {
  const bool is_source = arena == Arena::source;
  const std::optional<End>& end = is_source ? flow.source : flow.destination;
  if (const std::optional<int> gpu = placement.gpu_of(end, arena)) return fmt::format("GPU {}", *gpu);
  return cluster.machine_of(end.value().pe)
      .describe_node(is_source ? placement.source_node(flow) : placement.destination_node(flow));
}

}  // namespace xferbench
