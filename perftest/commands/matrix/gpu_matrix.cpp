#include <map>

#include "perftest/commands/matrix/gpu_findings.hpp"
#include "perftest/commands/matrix/matrix.hpp"
#include "perftest/plan/cpu_choice.hpp"
#include "perftest/plan/gpu_choice.hpp"
#include "perftest/plan/grid.hpp"
#include "perftest/plan/node_choice.hpp"
#include "perftest/plan/pacing.hpp"
#include "utils/error.hpp"
#include "utils/lists.hpp"
#include "utils/text.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

struct GpuRoute {
  int gpu = 0;
  Place far;
};

std::vector<GpuRoute> gpu_routes(const Machine& machine, Options options, std::vector<std::string>& notes) {
  const std::vector<int> rotation = gpu_rotation(machine, options.placement, notes);
  const std::vector<int> gpus =
      options.placement.gpus.empty() ? rotation : without_repeats(options.placement.gpus);
  const bool has_gpus =
      std::erase(options.memory_types, MemoryType::gpu) > 0 ||
      (contains(options.memory_types, MemoryType::automatic) && options.placement.memory_nodes.empty());
  const std::vector<int> nodes = chosen_memory_nodes(machine, options, machine.cpu_nodes().front());
  std::vector<GpuRoute> routes;
  for (const int gpu : gpus) {
    for (const int node : nodes) routes.push_back({gpu, Place::node(node)});
    for (const int other : has_gpus ? gpus : std::vector<int>()) routes.push_back({gpu, Place::gpu(other)});
  }
  return routes;
}

// What a route's row says beside its figures.
struct GpuRow {
  std::map<std::string, const RecordedPoint*> by_test;
  std::string other_end;
  std::string link;
};

const Json& recorded_gpu(const Record& record, std::optional<int> index) {
  static const Json unknown;
  for (const Json& gpu : member(record.host_json(""), key::gpus)) {
    if (member(gpu, key::index) == index.value_or(-1)) return gpu;
  }
  return unknown;
}

GpuRow gpu_row(const Record& record, const Machine& machine, const RecordedPoint& point) {
  const RecordedFlow& flow = point.flows.front();
  const bool pulls = traits_of(test_named(point.text(key::test))->operation).pulls;
  const std::optional<int> other = flow.id(pulls ? key::src_gpu : key::dst_gpu);
  const int node = flow.id(pulls ? key::src_node : key::dst_node).value_or(0);
  GpuRow row{.other_end = !other                       ? machine.describe_node(node)
                          : other == flow.id(key::gpu) ? "itself"
                                                       : fmt::format("GPU {}", *other)};
  if (flow.at(key::over_pcie) != true) return row;
  const Json& gpu = recorded_gpu(record, flow.id(key::gpu));
  std::vector<std::string> links{first_filled({text_at(gpu, key::link), "unknown"})};
  if (other) append_once(links, first_filled({text_at(recorded_gpu(record, other), key::link), "unknown"}));
  row.link = join(links, " and ");
  const Json& near = member(gpu, key::node);
  const Json far = other ? member(recorded_gpu(record, other), key::node) : Json(node);
  if (near.is_number() && far.is_number() && machine.find_node(near) != nullptr &&
      machine.find_node(far) != nullptr && machine.reach(near, far) == Reach::other_socket)
    row.link += "; crosses to the far socket";
  return row;
}

}  // namespace

void add_gpu_routes(const Options& options, std::span<const Kernel> kernels, Plan& plan) {
  const Cluster& cluster = plan.cluster;
  if (!options.placement.cpu_nodes.empty() || !options.placement.cpus.empty())
    plan.notes.emplace_back(
        "--cpu-nodes and --cpus have no effect on a GPU's matrix; --gpus chooses its rows.");
  std::vector<std::pair<std::shared_ptr<Placement>, const Test*>> routes;
  std::vector<std::shared_ptr<Placement>> placements;
  for (const EngineChoice& engine :
       choose_engines(options, cluster, options.engines.empty() ? MemoryType::gpu : MemoryType::automatic)) {
    if (!engine.kind->uses_gpu())
      refuse(
          "a matrix has rows of cores or rows of GPUs, and {} runs on cores.\nMeasure it in a matrix of its "
          "own.",
          engine.kind->name);
    for (const GpuRoute& route : gpu_routes(cluster.hosts.front().machine, options, plan.notes)) {
      for (const Test* test : options.tests)
        routes.emplace_back(placements.emplace_back(place_gpu_route(cluster, options, engine, *test,
                                                                    route.gpu, route.far, plan.profiled_pe,
                                                                    (plan.profiled_pe + 1) % cluster.pes())),
                            test);
    }
  }
  Options streamed = options;
  if (streamed.batches.empty()) streamed.batches = {0};
  const bool has_sizes = !options.exponents.empty() || !options.sizes.empty();
  Grid grid(streamed, cluster, kernels, placements);
  Series& series = plan.series.emplace_back(Series{.name = "matrix"});
  for (const auto& [placement, test] : routes) {
    for (const Grid::Method& method : grid.methods(placement->engine())) {
      for (const DataType* datatype : options.datatypes)
        grid.add_points(
            {.test = test,
             .datatype = datatype,
             .size_bytes = has_sizes ? 0 : filling_bytes(cluster, placement->engine(), options.blocks),
             .route_role = FieldRole::point},
            method, placement, series);
    }
    placement->obstacle = first_filled({placement->obstacle, grid.fit(*placement)});
    if (placement->obstacle.empty()) settle_engine(plan, test->name, *placement);
  }
  plan.sampling.fewer_where_steady = true;
}

Conclusions conclude_gpu_matrix(const Record& record) {
  const Machine machine = record.machine();
  std::vector<std::string> titles;
  std::vector<std::string> tests;
  std::map<std::string, std::vector<std::pair<int, GpuRow>>> rows;  // by title, with their GPU
  std::vector<std::string> skipped;
  for (const RecordedPoint& point : record.points) {
    const std::string title =
        fmt::format(
            "GB/s: {} {}, {}, {}, engine {}{}", format_size(point.size_bytes()), point.text(key::datatype),
            point.text(key::cache), count_of(point.blocks(), "block"), engine_label(point.text(key::engine)),
            point.text(key::kernel) == "auto"
                ? ""
                : fmt::format(
                      ", kernel {}{}", point.text(key::kernel),
                      point.depends_on(key::ub_kib) ? ", UB " + point.text(key::ub_kib) + " KiB" : "")) +
        (point.count(key::batch) == 0 ? "" : ", batch " + point.text(key::batch));
    append_once(titles, title);
    append_once(tests, point.text(key::test));
    const int gpu = point.flows.front().id(key::gpu).value_or(0);
    const GpuRow row = gpu_row(record, machine, point);
    auto& of_title = rows[title];
    auto known = std::ranges::find_if(
        of_title, [&](const auto& one) { return one.first == gpu && one.second.other_end == row.other_end; });
    (known == of_title.end() ? of_title.emplace_back(gpu, row) : *known)
        .second.by_test[point.text(key::test)] = &point;
    if (point.status == Status::skipped) append_once(skipped, fmt::format("Skipped: {}.", point.reason));
  }
  Conclusions found;
  for (const std::string& title : titles) {
    Table table({{"GPU"}, {"Other end", to_the_left}});
    for (const std::string& test : tests)
      table.add_column({test == "put" ? "To it (put)" : test == "get" ? "From it (get)" : test});
    table.add_column({"PCIe link", to_the_left});
    for (const auto& [gpu, row] : rows[title]) {
      Table::Row cells{gpu, row.other_end};
      for (const std::string& test : tests)
        cells.push_back(row.by_test.contains(test) ? figure_cell(*row.by_test.at(test)) : Table::Cell());
      cells.emplace_back(row.link);
      table.add_row(cells);
    }
    found.sections.push_back({title, table});
  }
  found.sections.back().notes = skipped;
  append_all(found.findings, gpu_matrix_findings(record, machine));
  for (const Json& gpu : member(record.host_json(""), key::gpus)) {
    if (const std::string text = text_at(gpu, key::link_remark); !text.empty())
      found.findings.push_back(
          remark("pcie_link", fmt::format("Before the run, GPU {}'s link was below its best: {}.",
                                          text_at(gpu, key::index), text)));
  }
  return found;
}

}  // namespace xferbench
