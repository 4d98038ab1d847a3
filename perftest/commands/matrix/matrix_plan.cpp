#include <utility>

#include "perftest/commands/matrix/matrix.hpp"
#include "perftest/plan/cpu_choice.hpp"
#include "perftest/plan/engine_choice.hpp"
#include "perftest/plan/gpu_choice.hpp"
#include "perftest/plan/grid.hpp"
#include "perftest/plan/memory_choice.hpp"
#include "perftest/plan/node_choice.hpp"
#include "perftest/plan/pacing.hpp"
#include "perftest/plan/planning.hpp"
#include "utils/error.hpp"
#include "utils/lists.hpp"

namespace xferbench {
namespace {

struct MatrixRoute {
  const Test* test;
  int cpu_node;
  int source_node;
  int destination_node;
};

// Reads and writes on all the cores of a row, unless the options ask for anything that only copies have.
bool has_default_tests(const Options& options, bool full) {
  const auto is_only = [](const std::vector<std::string>& names, const char* name) {
    return names.empty() || names == std::vector<std::string>{name};
  };
  return options.tests.empty() && options.blocks.empty() && !full && options.metric == Metric::bandwidth &&
         options.ub_kib.empty() && !wants_gpus(options) && is_only(options.engines, "direct") &&
         is_only(options.kernels, "auto");
}

void fill_matrix_defaults(Options& options, bool full) {
  if (has_default_tests(options, full)) options.tests = {test_named("read"), test_named("write")};
  // Between two given nodes, put and get are the same copy.
  if (options.tests.empty())
    options.tests = full ? std::vector{test_named("put")} : std::vector{test_named("put"), test_named("get")};
  if (options.exponents.empty() && !wants_gpus(options)) options.exponents = {20};
  if (options.metric == Metric::latency && wants_gpus(options))
    refuse(
        "--metric lat: a matrix of GPUs holds bandwidths.\nUse `latency --gpus`, or a sweep on one route.");
  if (options.metric == Metric::issue)
    refuse("--metric issue does not depend on a route.\nUse a sweep, with --cpu-nodes and --mem-nodes.");
  for (const Test* test : options.tests) {
    if (!traits_of(test->operation).is_plain)
      refuse("matrix has no {}.\nUse a sweep, with --cpu-nodes and --mem-nodes.", test->name);
    if (test->two_way || test->operation == Operation::put_signal)
      refuse("matrix measures one route at a time, so it cannot run {}.\nUse -t put,get, or a sweep.",
             test->name);
  }
}

void add_row(const Machine& machine, const Options& options, int cpu_node, const std::vector<int>& columns,
             bool full, std::vector<MatrixRoute>& routes) {
  const int local = fastest_local_node(machine, cpu_node);
  for (const int far : columns) {
    for (const Test* test : options.tests) {
      const bool put = !traits_of(test->operation).pulls;
      for (const int near : full ? columns : std::vector{local}) {
        routes.push_back({test, cpu_node, put ? near : far, put ? far : near});
      }
    }
  }
  // The slower end bounds a copy, so HBM can be judged only against a copy with both ends in DRAM.
  const auto dram = machine.nearest(cpu_node, MemoryKind::dram);
  if (!full && traits_of(options.tests.front()->operation).copies && dram && *dram != local &&
      contains(columns, *dram)) {
    routes.push_back({options.tests.front(), cpu_node, *dram, *dram});
  }
}

std::shared_ptr<Placement> place_route(const Cluster& cluster, const Options& options,
                                       const MatrixRoute& route) {
  const PlacementOptions& asked = options.placement;
  const Machine& machine = cluster.machine_of(asked.profiled_pe);
  std::vector<int> cpu_nodes(cluster.pes(), route.cpu_node);
  // The peer fills and checks its arena from the cores beside it.
  const int far = !traits_of(route.test->operation).pulls ? route.destination_node : route.source_node;
  for (const int beside : machine.node(far).local_to) {
    if (!machine.node(beside).cpus.empty()) cpu_nodes[(asked.profiled_pe + 1) % cluster.pes()] = beside;
  }
  auto placement = std::make_shared<Placement>(
      flows_of_test(*route.test, options.metric, cluster.pes(), asked.profiled_pe));
  place_pes(cluster, {}, cpu_nodes, *placement);
  if (!asked.cpus.empty()) {
    const std::vector<int> listed = listed_cpus(asked);
    std::erase_if(placement->locations[asked.profiled_pe].cpus,
                  [&](int cpu) { return !contains(listed, cpu); });
    placement->locations[asked.profiled_pe].is_listed = true;
    share_out_cpus(cluster, *placement);
  }
  placement->locations[placement->profiled().source.value().pe].places[Arena::source] =
      Place::node(route.source_node);
  placement->locations[placement->profiled().destination.value().pe].places[Arena::destination] =
      Place::node(route.destination_node);
  // With a single memory node nothing is asked of the kernel.
  settle_binding(cluster, machine.memory_nodes().size() > 1 ? "matrix" : "", *placement);

  // Without their near end, all rows' reads or writes of one node share a heap.
  if (const OperationTraits traits = traits_of(route.test->operation); !traits.copies)
    placement->locations[asked.profiled_pe].ranges[traits.pulls ? Arena::destination : Arena::source] = 0;
  label_memory(cluster, *placement);

  for (const int node : {route.source_node, route.destination_node})
    placement->likeness += fmt::format("{} {} {},", name_of(machine.node(node).kind),
                                       name_of(machine.reach(route.cpu_node, node)),
                                       machine.distance(route.cpu_node, node).value_or(0));
  for (const int node : {route.source_node, route.destination_node}) {
    if (!machine.node(node).allowed)
      placement->obstacle = fmt::format("node {} is not allowed by the cpuset", node);
  }
  return placement;
}

}  // namespace

int fastest_local_node(const Machine& machine, int cpu_node) {
  const auto hbm = machine.nearest(cpu_node, MemoryKind::hbm);
  if (hbm && contains(machine.node(*hbm).local_to, cpu_node)) return *hbm;
  const auto dram = machine.nearest(cpu_node, MemoryKind::dram);
  return dram ? *dram : memory_node_for(machine, cpu_node, MemoryType::automatic);
}

Plan plan_matrix(Options options, Cluster cluster, std::span<const Kernel> kernels, bool full) {
  const bool takes_all_cores = has_default_tests(options, full);
  fill_matrix_defaults(options, full);
  if (takes_all_cores && options.batches.empty())
    options.batches = {0};  // to wait for a read or a write says nothing
  options.may_use_gpus = true;
  Plan plan = start_plan(options, std::move(cluster), kernels);

  if (plan.cluster.hosts.size() > 1)
    refuse("matrix measures the nodes of one host.\nUse a sweep between hosts.");
  if (wants_gpus(options)) {
    if (full) refuse("--full is for the CPU's cores.\nDrop it: a GPU's matrix has every route.");
    add_gpu_routes(options, kernels, plan);
    require_something_to_measure(plan);
    return plan;
  }
  const Machine& machine = plan.cluster.hosts.front().machine;
  const std::vector<int> rows = chosen_cpu_nodes(machine, options.placement, plan.notes);
  const std::vector<int> columns = chosen_memory_nodes(machine, options, rows.front());
  if (full && rows.size() * columns.size() * columns.size() > most_points) {
    refuse("--full spans over {} routes.\nChoose some with --cpu-nodes and --mem-nodes.", most_points);
  }
  std::vector<MatrixRoute> routes;
  for (const int cpu_node : rows) add_row(machine, options, cpu_node, columns, full, routes);

  std::vector<std::shared_ptr<Placement>> placements;
  for (const EngineChoice& engine : choose_engines(options, plan.cluster)) {
    for (const MatrixRoute& route : routes) {
      placements.push_back(place_route(plan.cluster, options, route));
      place_engine(plan.cluster, options, engine, *placements.back());
      placements.back()->is_optional = true;
    }
  }

  Grid grid(options, plan.cluster, kernels, placements);
  Series& series = plan.series.emplace_back(Series{.name = "matrix"});
  for (std::size_t index = 0; index < placements.size(); ++index) {
    Placement& placement = *placements[index];
    const Test& test = *routes[index % routes.size()].test;
    const PeLocation& row = placement.locations[options.placement.profiled_pe];
    const std::uint64_t blocks =
        takes_all_cores ? machine.cores_of(row.preferred(machine, row.cpus)).size() : 0;
    for (const Grid::Method& method : grid.methods(placement.engine())) {
      for (const DataType* datatype : options.datatypes) {
        grid.add_points(
            {.test = &test, .datatype = datatype, .blocks = blocks, .route_role = FieldRole::point}, method,
            placements[index], series);
      }
    }
    const std::string shortfall = grid.fit(placement);
    if (placement.obstacle.empty()) placement.obstacle = shortfall;
    if (placement.obstacle.empty()) settle_engine(plan, test.name, placement);
  }
  plan.sampling.fewer_where_steady = plan.point_count() >= many_routes;
  require_something_to_measure(plan);
  return plan;
}

}  // namespace xferbench
