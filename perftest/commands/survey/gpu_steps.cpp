#include "perftest/commands/survey/gpu_steps.hpp"

#include "perftest/commands/flows/flows.hpp"
#include "perftest/plan/gpu_choice.hpp"
#include "perftest/plan/grid.hpp"
#include "perftest/plan/memory_choice.hpp"
#include "perftest/plan/planning.hpp"
#include "utils/lists.hpp"
#include "utils/text.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

// A kernel's transfers, of which each multiprocessor then has one in flight.
constexpr std::uint64_t copied_bytes = 32 * kib;
constexpr std::uint64_t read_bytes = 128 * kib;

// One route at a time, so that GPUs behind one uplink do not slow each other.
Plan plan_gpu_routes(SurveyStep step, const std::vector<int>& gpus, const Options& options,
                     const Cluster& cluster, std::span<const Kernel> kernels) {
  Plan plan = start_plan(options, cluster, kernels);
  const Machine& machine = plan.cluster.machine_of(0);
  const bool is_link = step == SurveyStep::gpu_host_link || step == SurveyStep::gpu_peer_link;
  const EngineChoice engine{&engine_of(is_link ? EngineId::cuda_copy : EngineId::cuda), false};
  std::vector<std::shared_ptr<Placement>> placements;
  std::vector<const Test*> tests;
  for (int pe = 0; pe < std::ssize(gpus); ++pe) {
    const auto add = [&](const char* test, Place far, int peer) {
      placements.push_back(place_gpu_route(plan.cluster, options, engine,
                                           *tests.emplace_back(test_named(test)), gpus[pe], far, pe, peer));
    };
    if (!is_link) add(step == SurveyStep::gpu_read ? "read" : "put", Place::gpu(gpus[pe]), pe);
    for (int peer = 0; step == SurveyStep::gpu_peer_link && peer < std::ssize(gpus); ++peer) {
      if (contains(machine.gpus[gpus[pe]].peers, gpus[peer])) add("put", Place::gpu(gpus[peer]), peer);
    }
    if (step != SurveyStep::gpu_host_link) continue;
    const int beside = cpu_node_working(machine, gpus[pe]);
    const int node = machine.nearest(beside, MemoryKind::dram)
                         .value_or(memory_node_for(machine, beside, MemoryType::automatic));
    for (const char* test : {"put", "get"}) add(test, Place::node(node), pe);
  }
  Grid grid(options, plan.cluster, kernels, placements);
  Series& series = plan.series.emplace_back();
  for (std::size_t index = 0; index < placements.size(); ++index) {
    Placement& placement = *placements[index];
    const std::uint64_t bytes = is_link ? filling_bytes(plan.cluster, placement, placement.flows.front())
                                : step == SurveyStep::gpu_read ? read_bytes
                                                               : copied_bytes;
    grid.add_points({.test = tests[index], .size_bytes = bytes, .route_role = FieldRole::point},
                    grid.methods(*engine.kind).front(), placements[index], series);
    placement.obstacle = first_filled({placement.obstacle, grid.fit(placement)});
  }
  return plan;
}

// All GPUs at once, each within its own memory.
std::vector<Point> points_on_all(const std::vector<int>& gpus, bool copies, const Options& options,
                                 const Cluster& cluster, std::span<const Kernel> kernels) {
  FlowsOptions asked{.each_alone = false, .label = "all GPUs"};
  for (const int gpu : gpus)
    asked.listed.push_back({.source = Place::gpu(gpu),
                            .destination = copies ? std::optional(Place::gpu(gpu)) : std::nullopt,
                            .gpu = gpu});
  const Plan plan = plan_flows(options, asked, cluster, kernels);
  std::vector<Point> points;
  for (const auto& point : plan.series.front().points) points.push_back(*point);
  return points;
}

// One after the other within one sample, since together the memory holds them all back.
std::vector<Point> multiprocessor_points(const std::vector<int>& gpus, Options options,
                                         const Cluster& cluster, std::span<const Kernel> kernels) {
  constexpr double turn_seconds = 100e-6;
  options.sizes = {copied_bytes, 2 * copied_bytes};
  std::vector<Point> points = points_on_all(gpus, true, options, cluster, kernels);
  const auto placement = std::make_shared<Placement>(*points.front().placement);
  placement->is_optional = true;
  for (Flow& flow : placement->flows) flow.gpu.value().takes_turns = true;
  for (Point& point : points) {
    point.placement = placement;
    point.span_seconds = turn_seconds * static_cast<double>(point.blocks);
  }
  return points;
}

// Each piece is a range of one arena, and a sample goes once round it.
std::vector<Point> piece_points(const std::vector<int>& gpus, Options options, const Cluster& cluster,
                                std::span<const Kernel> kernels) {
  constexpr std::uint64_t most_pieces = 16;
  std::uint64_t free_bytes = UINT64_MAX;
  std::uint64_t least_piece_bytes = 0;
  for (const int index : gpus) {
    const Gpu& gpu = cluster.machine_of(0).gpus[index];
    // For its context and the kernels' own buffers, and for the driver where it does not say what it takes.
    const std::uint64_t spared_bytes =
        std::min(gpu.bytes / 4, 3 * gib / 2) + std::max(gpu.taken_bytes, gpu.bytes / 100);
    free_bytes = std::min(free_bytes, gpu.bytes - std::min(gpu.bytes, spared_bytes));
    least_piece_bytes = std::max(least_piece_bytes, 4 * gpu.l2_bytes + 2 * gpu.multiprocessors * read_bytes);
  }
  const std::uint64_t pieces = std::min(free_bytes / least_piece_bytes, most_pieces);
  if (pieces == 0) refuse("a GPU has too little free memory");
  options.sizes = {read_bytes};
  // A layout rounds up to a slot for each multiprocessor.
  options.arena_bytes =
      free_bytes / pieces - cluster.machine_of(0).gpus[gpus.front()].multiprocessors * read_bytes;
  const Point whole = points_on_all(gpus, false, options, cluster, kernels).front();
  std::vector<Point> points(pieces, whole);
  for (std::uint64_t piece = 0; piece < pieces; ++piece) {
    const auto placement = std::make_shared<Placement>(*whole.placement);
    placement->is_optional = true;
    for (Flow& flow : placement->flows) {
      flow.source.value().range = piece;
      placement->locations[flow.source->pe].ranges[Arena::source] = pieces;
    }
    const auto scheme = std::make_shared<Scheme>(*whole.scheme);
    scheme->listed = fmt::format("piece {} of {} of all GPUs", piece + 1, pieces);
    std::tie(points[piece].placement, points[piece].scheme) = std::tie(placement, scheme);
    points[piece].set_transfers = whole.layout().iterations();
  }
  return points;
}

}  // namespace

std::vector<int> surveyed_gpus(const Machine& machine, const std::vector<int>& asked,
                               std::vector<std::string>& omissions) {
  if (!asked.empty() && machine.gpus.empty())
    refuse("--gpus: no GPU can be used here.\n`xferbench list` says why. Drop --gpus to survey the rest.");
  for (const int gpu : asked) check_gpu(machine, gpu, "--gpus");
  std::vector<int> gpus;
  for (const Gpu& gpu : machine.gpus) {
    const std::string why =
        asked.empty() || contains(asked, gpu.index) ? gpu.shared_because : "it is not in --gpus";
    if (why.empty()) {
      gpus.push_back(gpu.index);
    } else {
      omissions.push_back(fmt::format("GPU {}: {}", gpu.index, why));
    }
  }
  return gpus;
}

Plan plan_gpu_step(SurveyStep step, const std::vector<int>& gpus, Options options, const Cluster& cluster,
                   std::span<const Kernel> kernels) {
  options.looks_for_gpus = options.may_use_gpus = true;
  options.kernels = {std::string(gpu_kernels().front().name)};
  if (step == SurveyStep::gpu_read || step == SurveyStep::gpu_copy) {
    // With few transfers for each multiprocessor they get equal shares, and a slow one would set the pace.
    for (const int index : gpus) {
      const Gpu& gpu = cluster.machine_of(0).gpus[index];
      options.arena_bytes = std::max(
          {options.arena_bytes.value_or(0), 4 * gpu.l2_bytes, 16 * gpu.multiprocessors * read_bytes});
    }
  }
  if (step != SurveyStep::gpu_pieces && step != SurveyStep::gpu_multiprocessors)
    return plan_gpu_routes(step, gpus, options, cluster, kernels);
  Plan plan{.series = {{}}};
  for (Point& point : (step == SurveyStep::gpu_pieces ? piece_points : multiprocessor_points)(
           gpus, options, cluster, kernels))
    plan.series.front().points.push_back(std::make_shared<Point>(std::move(point)));
  return plan;
}

}  // namespace xferbench
