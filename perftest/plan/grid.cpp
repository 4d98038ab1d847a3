#include "perftest/plan/grid.hpp"

#include <utility>

#include "perftest/plan/engine_choice.hpp"
#include "perftest/plan/memory_choice.hpp"
#include "utils/error.hpp"
#include "utils/lists.hpp"
#include "utils/memory_kinds.hpp"
#include "utils/text.hpp"

namespace xferbench {
namespace {

constexpr std::uint64_t most_default_blocks = 32;
constexpr std::uint64_t default_ub_kib = 16;

bool runs_everywhere(const Kernel& kernel, const Cluster& cluster) {
  return std::all_of(cluster.hosts.begin(), cluster.hosts.end(),
                     [&](const Host& host) { return contains(host.kernels, kernel.name); });
}

void require_kernel(const Kernel& kernel, const Cluster& cluster) {
  for (const Host& host : cluster.hosts) {
    const bool cpu_is_known = host.machine.file.empty();
    if (cpu_is_known && !contains(host.kernels, kernel.name)) {
      refuse("--kernel {}: it needs {}, which the CPU of {} lacks.\nChoose from: auto, {}.", kernel.name,
             kernel.needs, host.machine.host, join(host.kernels, ", "));
    }
  }
}

}  // namespace

std::vector<const Kernel*> resolve_kernels(const Options& options, const Cluster& cluster,
                                           std::span<const Kernel> table) {
  std::vector<std::string> names = options.kernels;
  if (names.empty()) names.emplace_back(options.ub_kib.empty() ? "auto" : "staged");
  std::vector<const Kernel*> chosen;
  for (const std::string& name : names) {
    if (name == "auto") chosen.push_back(nullptr);
    for (const Kernel& kernel : table) {
      if (name == kernel.name) require_kernel(kernel, cluster);
      if (name == kernel.name || (name == "all" && runs_everywhere(kernel, cluster)))
        chosen.push_back(&kernel);
    }
  }
  return without_repeats(chosen);
}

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

Plan start_plan(const Options& options, Cluster cluster, std::span<const Kernel> kernels) {
  if (options.placement.profiled_pe >= cluster.pes()) {
    refuse("--prof-pe (or SHMEM_CYCLE_PROF_PE): there is no PE {}.\nChoose a PE from 0 to {}, or raise -pes.",
           options.placement.profiled_pe, cluster.pes() - 1);
  }
  for (const Test* test : options.tests) {
    if (test->has_one_end() && options.metric == Metric::latency)
      refuse("--metric lat: {} is a bound on bandwidth, and completes no transfer.\nUse -t put or -t get.",
             test->name);
  }
  Plan plan{.cluster = std::move(cluster),
            .pages = options.pages,
            .sampling = options.sampling,
            .full = options.full,
            .profiled_pe = options.placement.profiled_pe,
            .queue_depth = options.queue.depth};
  if (options.metric == Metric::latency && options.batches != std::vector<std::uint64_t>{0}) {
    plan.notes.emplace_back(
        "--batch has no effect on latency: each transfer is complete before the next starts.");
  }
  for (const EngineChoice& engine : choose_engines(options, plan.cluster)) {
    if (engine.kind->runs_kernels() || (options.kernels.empty() && options.ub_kib.empty())) continue;
    plan.notes.push_back(fmt::format(
        "--kernel and --ub-size have no effect under the {} engine, which runs none of our kernels.",
        engine.kind->name));
  }
  for (Host& host : plan.cluster.hosts) classify_memory(host.machine, options.placement.hbm_nodes);
  for (const Kernel& kernel : kernels) {
    if (kernel.loops.reduce != nullptr && (plan.reducer == nullptr || runs_everywhere(kernel, plan.cluster)))
      plan.reducer = &kernel;
    if (kernel.depends_on == DependsOn::nothing && runs_everywhere(kernel, plan.cluster)) {
      plan.auto_candidates.push_back(&kernel);
    }
  }
  return plan;
}

void require_something_to_measure(const Plan& plan, std::string_view options) {
  for (const Series& series : plan.series) {
    for (const Point& point : series.points) {
      if (point.skip_reason().empty()) return;
    }
  }
  refuse("nothing is left to measure: {}.\nChange {}.", plan.series.front().points.front().skip_reason(),
         options);
}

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
      point.walk_bytes < cold_walk_bytes(cluster, placement, point.blocks) &&
      point.layout().walked_bytes() < cold_walk_bytes(cluster, placement, point.blocks)) {
    warnings.emplace_back(
        "small arena: --arena-size is under four times the caches, so the figure may be a cache's");
  }
  return warnings;
}

}  // namespace xferbench
