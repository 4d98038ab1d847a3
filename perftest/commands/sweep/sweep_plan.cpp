#include <utility>

#include "perftest/commands/sweep/sweep.hpp"
#include "perftest/plan/cpu_choice.hpp"
#include "perftest/plan/engine_choice.hpp"
#include "perftest/plan/gpu_choice.hpp"
#include "perftest/plan/grid.hpp"
#include "perftest/plan/key.hpp"
#include "perftest/plan/memory_choice.hpp"
#include "perftest/plan/planning.hpp"
#include "utils/checked.hpp"
#include "utils/error.hpp"
#include "utils/lists.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

void fill_sweep_defaults(Options& options) {
  if (options.tests.empty()) options.tests = {test_named("put")};
  if (!options.exponents.empty()) return;
  for (std::uint64_t exponent = 3; exponent <= 17; ++exponent) options.exponents.push_back(exponent);
}

// The series that share a placement.
struct Setting {
  const Test* test;
  EngineChoice engine;
  Variant variant;
  std::vector<const DataType*> datatypes;
};

bool has_test(const Options& options, bool (*is_meant)(Operation)) {
  return std::any_of(options.tests.begin(), options.tests.end(),
                     [&](const Test* test) { return is_meant(test->operation); });
}

void check_shapes(const Options& options) {
  if (options.contends &&
      !has_test(options, [](Operation operation) { return operation == Operation::atomic; }))
    refuse("--contend is for atomics.\nAdd -t atomics, or drop it.");
  if (!has_test(options, is_strided)) {
    if (options.strides != Options().strides || options.runs != Options().runs)
      refuse("--stride and --run are for iput and iget.\nAdd -t iput, or drop them.");
    return;
  }
  for (const std::uint64_t run : options.runs) {
    if (const std::uint64_t stride = sorted(options.strides).front(); stride < run)
      refuse("a stride of {} is under the run of {}, so runs would overlap.\nUse --stride {} or more.",
             stride, run, run);
    for (const DataType* datatype : options.datatypes) {
      const std::uint64_t run_bytes = checked_multiply(run, datatype->bytes);
      for (const std::uint64_t size : options.sizes) {
        if (size % run_bytes != 0)
          refuse("--size {}: that is no whole number of runs of {} {}.\nUse a multiple of {}.", size, run,
                 datatype->name, run_bytes);
      }
    }
  }
}

// A sum of floating-point numbers needs a source that holds some, and so a heap of its own.
std::vector<std::vector<const DataType*>> datatypes_by_source(const Options& options, const Test& test) {
  if (test.operation == Operation::atomic && !options.datatypes_given)
    return {{&*std::find_if(all_datatypes.begin(), all_datatypes.end(),
                            [](const DataType& type) { return type.name == "int64"; })}};
  std::vector<std::vector<const DataType*>> groups;
  std::vector<const DataType*> others;
  for (const DataType* datatype : options.datatypes)
    (test.operation == Operation::accumulate && datatype->is_real() ? groups.emplace_back() : others)
        .push_back(datatype);
  if (!others.empty()) groups.push_back(others);
  return groups;
}

std::shared_ptr<Placement> place(const Cluster& cluster, const Options& options, const Setting& setting,
                                 MemoryType type, const std::vector<int>& cpu_nodes,
                                 std::vector<std::string>& notes) {
  const Operation operation = setting.test->operation;
  const int profiled_pe = options.placement.profiled_pe;
  auto placement = std::make_shared<Placement>(
      options.contends && operation == Operation::atomic
          ? flows_on_one_word(options.metric, cluster.pes(), profiled_pe)
          : flows_of_test(*setting.test, options.metric, cluster.pes(), profiled_pe));
  if (setting.engine.kind->uses_gpu()) {
    const bool is_on_gpus =
        type == MemoryType::gpu || (type == MemoryType::automatic && options.placement.memory_nodes.empty());
    place_on_gpus(cluster, options, setting.engine, choose_gpus(cluster, options.placement, notes),
                  is_on_gpus ? std::nullopt : std::optional(type), *placement);
    return placement;
  }
  place_pes(cluster, options.placement, cpu_nodes, *placement);
  place_engine(cluster, options, setting.engine, *placement);
  place_memory(cluster, options.placement, type, *placement);
  if (operation == Operation::accumulate && setting.datatypes.front()->is_real())
    placement->real_bytes = setting.datatypes.front()->bytes;
  return placement;
}

const char* known_crash(const Cluster& cluster, const Placement& placement, const Test& test,
                        const DataType& datatype) {
  if (test.atomic.update != Update::compare_swap) return nullptr;
  if (placement.engine().uses_shmem() && cluster.mpi_library.starts_with("Open MPI v4") &&
      datatype.bytes == 4)
    return "Open MPI 4's OpenSHMEM crashes in a 32-bit compare-swap; use -d int64";
  const bool is_within_a_host = std::ranges::any_of(placement.flows, [&](const Flow& flow) {
    return cluster.host_of_pe[flow.pe] == cluster.host_of_pe[flow.peer];
  });
  if (placement.engine().uses_windows() && cluster.one_sided && cluster.one_sided->crashes_on_wide_swaps &&
      datatype.bytes == 8 && is_within_a_host)
    return "Open MPI 4's rdma component crashes in a 64-bit compare-swap within a host; use -d int32, or "
           "--mpi-args '--mca osc sm'";
  return nullptr;
}

// A model for each series of one method and data type, with what tells it from the others.
std::vector<std::pair<Point, Variant>> shaped_models(const Options& options, const Cluster& cluster,
                                                     const Placement& placement, const Test& test,
                                                     const DataType& datatype, const Variant& outer) {
  if (test.operation == Operation::atomic) {
    const Point model{.kind = PointKind::atomic,
                      .test = &test,
                      .datatype = &datatype,
                      .size_bytes = datatype.bytes,
                      .crash = known_crash(cluster, placement, test, datatype)};
    return {{model, outer}};
  }
  const bool has_runs = is_strided(test.operation);
  const std::vector<std::uint64_t> strides = has_runs ? options.strides : std::vector<std::uint64_t>{0};
  const std::vector<std::uint64_t> runs = has_runs ? options.runs : std::vector<std::uint64_t>{0};
  std::vector<std::pair<Point, Variant>> models;
  for (const auto& [source, destination] : options.offsets) {
    const Variant shifted = outer.with(
        "offset", source == destination ? std::to_string(source) : fmt::format("{}-{}", source, destination),
        options.offsets.size());
    for (const std::uint64_t stride : strides) {
      for (const std::uint64_t run : runs) {
        models.emplace_back(Point{.test = &test, .datatype = &datatype},
                            shifted.with(key::stride, std::to_string(stride), strides.size())
                                .with(key::run, std::to_string(run), runs.size()));
        models.back().first.shape = {source, destination, checked_multiply(run, datatype.bytes),
                                     checked_multiply(stride, datatype.bytes)};
      }
    }
  }
  return models;
}

void add_series(const Options& options, const Setting& setting, const std::shared_ptr<Placement>& placement,
                Grid& grid, Plan& plan) {
  const Test& test = *setting.test;
  const std::string lead =
      options.metric == Metric::bandwidth ? "" : fmt::format("{}_", name_of(options.metric));
  for (Grid::Method method : grid.methods(*setting.engine.kind, setting.variant)) {
    // One word is always hot.
    if (test.operation == Operation::atomic &&
        std::exchange(method.cache, CacheMode::hot) == CacheMode::cold && options.caches.size() > 1)
      continue;
    for (const DataType* datatype : setting.datatypes) {
      for (const auto& [model, variant] :
           shaped_models(options, plan.cluster, *placement, test, *datatype, method.variant)) {
        Series& series = plan.series.emplace_back(Series{
            variant,
            fmt::format("{}{}_{}_{}", lead, test.name, datatype->name, options.placement.profiled_pe)});
        grid.add_points(model, method, placement, series);
      }
    }
  }
}

}  // namespace

Plan plan_sweep(Options options, Cluster cluster, std::span<const Kernel> kernels) {
  fill_sweep_defaults(options);
  options.may_use_gpus = true;
  Plan plan = start_plan(options, std::move(cluster), kernels);
  check_shapes(options);
  PlacementOptions of_cpus = options.placement;
  if (wants_gpus(options)) of_cpus.node_count = of_cpus.first_node = std::nullopt;  // they then count GPUs
  const std::vector<int> cpu_nodes = choose_cpu_nodes(plan.cluster, of_cpus, plan.notes);

  std::vector<Setting> settings;
  std::vector<std::shared_ptr<Placement>> placements;
  for (const Test* test : options.tests) {
    for (const MemoryType type : options.memory_types) {
      const std::vector<EngineChoice> engines =
          test->operation == Operation::send && options.engines.empty() && type != MemoryType::gpu
              ? std::vector<EngineChoice>{{&engine_of(EngineId::mpi), true}}
              : choose_engines(options, plan.cluster, type);
      for (const EngineChoice& engine : engines) {
        for (const auto& datatypes : datatypes_by_source(options, *test)) {
          settings.push_back({test, engine,
                              Variant()
                                  .with(key::memory_type, name_of(type), options.memory_types.size())
                                  .with(key::engine, engine.kind->name, engines.size()),
                              datatypes});
          placements.push_back(place(plan.cluster, options, settings.back(), type, cpu_nodes, plan.notes));
        }
      }
    }
  }

  // A GPU repeats its figures to a few tenths of a percent.
  plan.sampling.fewer_where_steady =
      std::ranges::all_of(placements, [](const auto& placement) { return placement->uses_gpus(); });
  Grid grid(options, plan.cluster, kernels, placements);
  for (std::size_t index = 0; index < placements.size(); ++index) {
    const Test* test = settings[index].test;
    add_series(options, settings[index], placements[index], grid, plan);
    const std::string shortfall = grid.fit(*placements[index]);
    if (!shortfall.empty()) {
      refuse("{}: {}.\nUse a smaller size, fewer blocks or PEs, a smaller --arena-size, or other nodes.{}",
             test->name, shortfall,
             placements[index]->flow_bytes > 256 * mib
                 ? fmt::format(
                       "\nRings and staging buffers take {} a PE of that: lower --queue-depth or --ub-size.",
                       format_size(placements[index]->flow_bytes))
                 : "");
    }
    settle_engine(plan, test->name, *placements[index]);
  }
  require_something_to_measure(
      plan, std::all_of(options.tests.begin(), options.tests.end(),
                        [](const Test* test) { return traits_of(test->operation).is_plain; })
                ? usual_remedy
                : "-t, -d, the size or --engine");
  return plan;
}

}  // namespace xferbench
