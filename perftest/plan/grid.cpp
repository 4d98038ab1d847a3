#include "perftest/plan/grid.hpp"

#include <utility>

#include "perftest/plan/gpu_choice.hpp"
#include "perftest/plan/kernel_choice.hpp"
#include "perftest/plan/key.hpp"
#include "perftest/plan/memory_choice.hpp"
#include "perftest/plan/stream.hpp"
#include "utils/error.hpp"
#include "utils/lists.hpp"
#include "utils/text.hpp"

namespace xferbench {
namespace {

// STREAM's rules want that of each array, and a triad's source holds two.
std::uint64_t whole_walk_bytes(const Point& point) {
  return point.caches.bytes * static_cast<std::uint64_t>(cold_multiple) *
         (point.test->operation == Operation::triad ? 2 : 1);
}

}  // namespace

std::uint64_t default_blocks(const Cluster& cluster,
                             const std::vector<std::shared_ptr<Placement>>& placements, std::uint64_t most) {
  std::uint64_t blocks = most;
  for (const auto& placement : placements) {
    for (const Flow& flow : placement->flows) {
      if (flow.gpu) continue;
      const Machine& machine = cluster.machine_of(flow.pe);
      blocks = std::min<std::uint64_t>(
          blocks, machine.cores_of(placement->locations[flow.pe].preferred(machine, flow.cpus)).size());
    }
  }
  return blocks;
}

Grid::Grid(const Options& options, const Cluster& cluster, std::span<const Kernel> kernels,
           const std::vector<std::shared_ptr<Placement>>& placements)
    : options_(options),
      cluster_(cluster),
      blocks_(options.blocks),
      ub_kib_(options.ub_kib),
      sizes_(options.sizes) {
  for (const std::uint64_t exponent : sizes_.empty() ? options.exponents : std::vector<std::uint64_t>())
    sizes_.push_back(std::uint64_t{1} << exponent);
  if (blocks_.empty()) blocks_.push_back(default_blocks(cluster, placements));
  if (ub_kib_.empty()) ub_kib_.push_back(default_ub_kib);
  std::size_t most_kernels = 1;
  for (const auto& placement : placements) {
    const EngineKind& engine = placement->engine();
    if (!(engine.runs_kernels || engine.queues_routines()) || kernels_.contains(engine.id)) continue;
    if (!engine.uses_gpu() && contains(options.engines, "cuda_copy") &&
        std::ranges::any_of(options.kernels, names_a_library))
      refuse(
          "--kernel: a routine takes a stream under cuda_copy and none under {}, so it cannot serve "
          "both.\nMeasure them in separate commands.",
          engine.name);
    kernels_[engine.id] =
        engine.queues_routines()
            ? resolve_queued_routines(options, cluster, kernels)
            : resolve_kernels(options, cluster, engine.uses_gpu() ? gpu_kernels() : kernels);
    most_kernels = std::max(most_kernels, kernels_[engine.id].size());
  }
  batches_ = options.metric != Metric::bandwidth || options.batches.empty() ? std::vector<std::uint64_t>{0}
                                                                            : options.batches;
  double points = 1;
  for (const std::size_t values : {placements.size(), options.caches.size(), most_kernels, batches_.size(),
                                   options.datatypes.size(), ub_kib_.size(), blocks_.size(), sizes_.size(),
                                   options.strides.size(), options.runs.size(), options.offsets.size()}) {
    points *= static_cast<double>(values);
  }
  require_few_enough(points);
  // Every PE holds the whole plan.
  for (const auto& placement : placements)
    placement->process_bytes += static_cast<std::uint64_t>(points) * (sizeof(Point) + 48);
}

std::vector<Grid::Method> Grid::methods(const EngineKind& engine, const Variant& outer) const {
  const std::vector<const Kernel*> kernels =
      kernels_.contains(engine.id) ? kernels_.at(engine.id) : std::vector<const Kernel*>{nullptr};
  std::vector<Method> methods;
  for (const CacheMode cache : options_.caches) {
    for (const Kernel* kernel : kernels) {
      for (const std::uint64_t batch : batches_) {
        methods.push_back({cache, kernel, batch,
                           outer.with(key::cache, name_of(cache), options_.caches.size())
                               .with(key::kernel, folder_name_of(kernel), kernels.size())
                               .with(key::batch, std::to_string(batch), batches_.size())});
      }
    }
  }
  return methods;
}

void Grid::add_points(const Point& model, const Method& method, const std::shared_ptr<Placement>& placement,
                      Series& series) {
  Point point = model;
  point.placement = placement;
  point.metric = options_.metric;
  point.cache = method.cache;
  point.kernel = method.kernel;
  point.batch = method.batch;
  point.also_singly = options_.batches.empty() && point.is_bandwidth();
  const bool fills_gpu = placement->engine().uses_gpu() && options_.blocks.empty();
  const std::uint64_t own_blocks = fills_gpu ? default_gpu_blocks(*placement) : model.blocks;
  for (const std::uint64_t ub_kib : ub_kib_) {
    point.ub_kib = ub_kib;
    for (const std::uint64_t blocks : own_blocks == 0 ? blocks_ : std::vector{own_blocks}) {
      point.blocks = blocks;
      if (point.test->operation == Operation::put_signal)
        placement->signal_words = std::max(placement->signal_words, blocks);
      if (point.cache == CacheMode::cold) {
        if (!caches_by_blocks_.contains(blocks))
          caches_by_blocks_[blocks] = reached_caches(cluster_, *placement, blocks);
        point.caches = caches_by_blocks_[blocks];
        point.walk_bytes = options_.arena_bytes.value_or(whole_walk_bytes(point));
      }
      for (const std::uint64_t size : model.size_bytes == 0 ? sizes_ : std::vector{model.size_bytes}) {
        point.size_bytes = size;
        placement->flow_bytes = std::max(placement->flow_bytes, point.private_bytes(options_.queue.depth));
        require_gpus_can_run(cluster_, point);
        const auto added = std::make_shared<Point>(point);
        unfitted_.push_back(added.get());
        series.points.push_back(added);
      }
    }
  }
}

std::string Grid::fit(Placement& placement) {
  const std::vector<Point*> points = std::exchange(unfitted_, {});
  caches_by_blocks_.clear();
  const auto size_ranges = [&] {
    std::uint64_t bytes = 0;
    for (const Point* point : points) bytes = std::max(bytes, range_bytes_of(*point));
    placement.range_bytes[Arena::source] = placement.range_bytes[Arena::destination] = bytes;
    return settle_memory(cluster_, placement);
  };
  std::string shortfall = size_ranges();
  if (shortfall.empty() || options_.arena_bytes) return shortfall;

  // A point that fits keeps its whole walk.
  for (const auto basis : {&ReachedCaches::bytes, &ReachedCaches::credible_bytes}) {
    std::uint64_t most_caches = 0;
    for (const Point* point : points) most_caches = std::max(most_caches, point->caches.*basis);
    for (const double multiple : shorter_multiples) {
      for (Point* point : points) {
        point->is_fitted = true;
        point->walk_bytes = static_cast<std::uint64_t>(std::min(static_cast<double>(whole_walk_bytes(*point)),
                                                                multiple * static_cast<double>(most_caches)));
      }
      if (size_ranges().empty()) return "";
    }
  }
  return shortfall;
}

void require_few_enough(double points) {
  if (points > most_points)
    refuse("the options span {:.0f} points, and the limit is {}.\nShorten a list, or split the run.", points,
           most_points);
}

}  // namespace xferbench
