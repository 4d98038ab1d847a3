#include "perftest/plan/grid.hpp"

#include "perftest/plan/kernel_choice.hpp"
#include "perftest/plan/memory_choice.hpp"
#include "utils/error.hpp"
#include "utils/text.hpp"

namespace xferbench {
namespace {

constexpr std::uint64_t most_default_blocks = 32;

}  // namespace

std::uint64_t default_blocks(const Cluster& cluster,
                             const std::vector<std::shared_ptr<Placement>>& placements) {
  std::uint64_t blocks = most_default_blocks;
  for (const auto& placement : placements) {
    for (const int pe : placement->active_pes()) {
      const auto cores = cluster.machine_of(pe).cores_of(placement->seats[pe].cpus);
      blocks = std::min<std::uint64_t>(blocks, cores.size());
    }
  }
  return blocks;
}

Grid::Grid(const Options& options, const Cluster& cluster, std::span<const Kernel> kernels,
           const std::vector<std::shared_ptr<Placement>>& placements)
    : options_(options), cluster_(cluster), blocks_(options.blocks), ub_kib_(options.ub_kib) {
  if (blocks_.empty()) blocks_.push_back(default_blocks(cluster, placements));
  if (ub_kib_.empty()) ub_kib_.push_back(default_ub_kib);
  kernels_ = resolve_kernels(options, cluster, kernels);
  batches_ = options.metric == Metric::latency ? std::vector<std::uint64_t>{0} : options.batches;
  double points = 1;
  for (const std::size_t values :
       {placements.size(), options.caches.size(), kernels_.size(), batches_.size(), options.datatypes.size(),
        ub_kib_.size(), blocks_.size(), options.exponents.size()}) {
    points *= static_cast<double>(values);
  }
  require_few_enough(points);
}

std::vector<Grid::Variant> Grid::variants(const EngineKind& engine) const {
  const std::vector<const Kernel*> kernels =
      engine.runs_kernels() ? kernels_ : std::vector<const Kernel*>{nullptr};
  std::vector<Variant> variants;
  for (const CacheMode cache : options_.caches) {
    for (const Kernel* kernel : kernels) {
      for (const std::uint64_t batch : batches_) {
        variants.push_back(
            {cache, kernel, batch,
             join_folders({folder_for("cache", name_of(cache), options_.caches.size()),
                           folder_for("kernel", kernel == nullptr ? "auto" : kernel->name, kernels.size()),
                           folder_for("batch", std::to_string(batch), batches_.size())})});
      }
    }
  }
  return variants;
}

void Grid::add_points(const Test& test, const DataType& datatype, const Variant& variant,
                      const std::shared_ptr<Placement>& placement, std::vector<Point>& points) const {
  Point point{.test = &test,
              .datatype = &datatype,
              .kernel = variant.kernel,
              .metric = options_.metric,
              .cache = variant.cache,
              .batch = variant.batch,
              .placement = placement};
  for (const std::uint64_t ub_kib : ub_kib_) {
    point.ub_kib = ub_kib;
    for (const std::uint64_t blocks : blocks_) {
      point.blocks = blocks;
      if (test.signals()) placement->signal_words = std::max(placement->signal_words, blocks);
      if (point.cache == CacheMode::cold) {
        point.walk_bytes =
            options_.arena_bytes ? *options_.arena_bytes : cold_walk_bytes(cluster_, *placement, blocks);
      }
      for (const std::uint64_t exponent : options_.exponents) {
        point.size_bytes = std::uint64_t{1} << exponent;
        placement->heap_bytes = std::max(placement->heap_bytes, point.layout().arena_bytes);
        points.push_back(point);
      }
    }
  }
}

void require_few_enough(double points) {
  if (points > most_points)
    refuse("the options span {:.0f} points, and the limit is {}.\nShorten a list, or split the run.", points,
           most_points);
}

std::string folder_for(std::string_view axis, std::string_view value, std::size_t value_count) {
  return value_count > 1 ? fmt::format("{}={}", axis, value) : "";
}

std::string join_folders(std::vector<std::string> parts) {
  std::erase(parts, "");
  return join(parts, "/");
}

}  // namespace xferbench
