#include <utility>

#include "kernels/gpu/job.hpp"
#include "perftest/commands/latency/latency.hpp"
#include "perftest/plan/cpu_choice.hpp"
#include "perftest/plan/engine_choice.hpp"
#include "perftest/plan/gpu_choice.hpp"
#include "perftest/plan/grid.hpp"
#include "perftest/plan/memory_choice.hpp"
#include "perftest/plan/node_choice.hpp"
#include "perftest/plan/planning.hpp"
#include "utils/error.hpp"
#include "utils/lists.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

std::uint64_t whole_gpu_lines(std::uint64_t bytes) {
  if (bytes < 2 * gpu_line_bytes)
    refuse("a working set of {} is under two of a GPU's lines, and no chase.\nUse {} or more.",
           format_size(bytes), format_size(2 * gpu_line_bytes));
  return bytes / gpu_line_bytes * gpu_line_bytes;
}

int cpu_node_for_gpu(const Machine& machine, int gpu) {
  return cpu_node_beside(machine, gpu).value_or(machine.default_cpu_nodes().front());
}

// PE 0 works the GPU, and holds the ring. Without a size, the ring outgrows the caches on the way.
Point gpu_chase(const Cluster& cluster, const Options& options, int gpu, Place place,
                std::optional<std::uint64_t> bytes) {
  const Machine& machine = cluster.machine_of(0);
  const auto placement = std::make_shared<Placement>(Placement{
      .locations = std::vector<PeLocation>(cluster.pes()),
      .bystanders = cluster.pes() - 2,
      .flows = {{.operation = Operation::chase, .role = Role::probe, .source = End{0}, .gpu = GpuShare{gpu}}},
      .profiled_flow = 0,
      .line_bytes = gpu_line_bytes});
  place_pes(cluster, {}, std::vector(cluster.pes(), cpu_node_for_gpu(machine, gpu)), *placement);
  placement->locations.front().places[Arena::source] = place;
  place_engine(cluster, options, {&engine_of(EngineId::cuda), false}, *placement);
  share_out_gpus(cluster, *placement);
  if (!place.is_gpu) settle_binding(cluster, machine.memory_nodes().size() > 1 ? "latency" : "", *placement);
  label_memory(cluster, *placement);

  const bool is_own = place == Place::gpu(gpu);
  const std::uint64_t cache_bytes = reached_caches(cluster, *placement, 1).bytes;
  const std::uint64_t cold_bytes = cache_bytes * static_cast<std::uint64_t>(cold_multiple);
  const std::uint64_t size = whole_gpu_lines(bytes.value_or(options.arena_bytes.value_or(cold_bytes)));
  placement->range_bytes[Arena::source] = size;
  placement->is_optional = !is_own && options.pages != Pages::huge;
  if (!bytes && size < cold_bytes)
    placement->warnings.push_back(warning(
        small_arena_mark, "the largest working set is under four times the caches, which may help it"));
  if (place.is_gpu && !is_own && !contains(machine.gpus.at(gpu).peers, place.id)) {
    placement->obstacle = fmt::format("GPU {} has no peer access to GPU {}", gpu, place.id);
  } else if (!place.is_gpu && !machine.node(place.id).allowed) {
    placement->obstacle = fmt::format("node {} is not allowed by the cpuset", place.id);
  } else {
    placement->obstacle = settle_memory(cluster, *placement);
  }
  return {.kind = PointKind::ladder,
          .placement = placement,
          .size_bytes = size,
          .blocks = 1,
          .chase = {cache_bytes, true}};
}

void add_gpu_ladder(const Cluster& cluster, const Options& options, std::vector<std::uint64_t> sizes, int gpu,
                    Series& series) {
  Point point = gpu_chase(cluster, options, gpu, Place::gpu(gpu),
                          sizes.empty() ? std::nullopt : std::optional(std::ranges::max(sizes)));
  if (!point.placement->obstacle.empty())
    refuse_for(
        fmt::format("a working set of {}: {}", format_size(point.size_bytes), point.placement->obstacle),
        "Use a smaller --working-set or --arena-size.");
  if (sizes.empty()) sizes = default_working_sets(point.chase.cache_bytes, point.size_bytes);
  for (std::uint64_t& size : sizes) size = whole_gpu_lines(size);
  for (const std::uint64_t size : sorted(without_repeats(sizes))) {
    point.size_bytes = size;
    point.chase.is_cold = size >= point.chase.cache_bytes * static_cast<std::uint64_t>(cold_multiple);
    series.points.push_back(std::make_shared<Point>(point));
  }
}

}  // namespace

Plan plan_gpu_latency(Options options, const LatencyOptions& asked, Cluster cluster,
                      std::span<const Kernel> kernels) {
  options.may_use_gpus = true;
  Plan plan = start_plan(options, std::move(cluster), kernels);
  if (plan.cluster.hosts.size() > 1) refuse("latency measures the GPUs of one host.\nRun it on each.");
  const Machine& machine = plan.cluster.machine_of(0);
  const std::vector<int> gpus = without_repeats(options.placement.gpus);
  for (const int gpu : gpus) check_gpu(machine, gpu, "--gpus");
  require_few_enough(static_cast<double>(gpus.size() * asked.working_sets.size()));
  std::erase(options.memory_types, MemoryType::gpu);
  Series& series = plan.series.emplace_back(Series{.name = "latency"});
  for (const int gpu : gpus) {
    add_gpu_ladder(plan.cluster, options, asked.working_sets, gpu, series);
    const auto add_route = [&](Place place) {
      series.points.push_back(
          std::make_shared<Point>(gpu_chase(plan.cluster, options, gpu, place, std::nullopt)));
    };
    for (const int node : chosen_memory_nodes(machine, options, cpu_node_for_gpu(machine, gpu)))
      add_route(Place::node(node));
    for (const Gpu& other : machine.gpus) {
      if (other.index != gpu) add_route(Place::gpu(other.index));
    }
  }
  plan.sampling.fewer_where_steady = true;
  return plan;
}

}  // namespace xferbench
