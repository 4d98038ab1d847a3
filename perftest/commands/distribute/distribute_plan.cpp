#include <numeric>

#include "perftest/commands/distribute/distribute.hpp"
#include "perftest/plan/cpu_choice.hpp"
#include "perftest/plan/engine_choice.hpp"
#include "perftest/plan/grid.hpp"
#include "perftest/plan/kernel_choice.hpp"
#include "perftest/plan/key.hpp"
#include "perftest/plan/memory_choice.hpp"
#include "perftest/plan/planning.hpp"
#include "utils/checked.hpp"
#include "utils/lists.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

const DataType& element_type = all_datatypes.back();

std::uint64_t whole_elements(std::uint64_t bytes, std::string_view option, Plan& plan) {
  if (bytes < element_type.bytes)
    refuse("{} {}: that is under one FP64 element.\nGive 8 bytes or more.", option, bytes);
  const std::uint64_t whole = bytes - bytes % element_type.bytes;
  if (whole != bytes)
    plan.notes.push_back(
        fmt::format("{} {} is cut to {} bytes, a whole number of FP64 elements.", option, bytes, whole));
  return whole;
}

std::vector<std::uint64_t> tiles_of(const Strategy& strategy, const DistributeOptions& options,
                                    std::uint64_t size_bytes) {
  constexpr std::uint64_t largest_tile = 8 * gib;  // MPI counts elements in an `int`
  if (strategy.holding != Holding::tiles) return {0};
  std::vector<std::uint64_t> tiles = options.tile_bytes;
  if (tiles.empty())
    tiles = strategy.carrier == Carrier::queue ? std::vector{4 * mib, 32 * mib}
                                               : std::vector{64 * kib, 512 * kib, 4 * mib};
  for (std::uint64_t& tile : tiles) tile = std::min({tile, size_bytes, largest_tile});
  return without_repeats(tiles);
}

// The PE that each gets its data from.
std::vector<int> suppliers_of(const Strategy& strategy, const Cluster& cluster,
                              const std::vector<int>& cpu_nodes, int pes, std::uint64_t fanout) {
  std::vector<int> suppliers(pes);
  if (strategy.is_local()) std::iota(suppliers.begin(), suppliers.end(), 0);
  if (strategy.carrier != Carrier::puts) return suppliers;
  return grow_relay_tree(pes, fanout, [&](int from, int to) {
    constexpr int to_another_host = 1'000'000;
    if (cluster.host_of_pe[from] != cluster.host_of_pe[to]) return to_another_host;
    const int assumed = cpu_nodes[from] == cpu_nodes[to] ? 10 : 20;
    return cluster.machine_of(from).distance(cpu_nodes[from], cpu_nodes[to]).value_or(assumed);
  });
}

Placement place_all(const Cluster& cluster, const PlacementOptions& options,
                    const std::vector<int>& cpu_nodes, int pes) {
  Placement placement{.locations = std::vector<PeLocation>(cluster.pes()), .bystanders = cluster.pes() - pes};
  for (int pe = 0; pe < pes; ++pe)
    placement.flows.push_back({.pe = pe, .operation = Operation::get, .destination = End{pe}});
  place_pes(cluster, options, cpu_nodes, placement);
  return placement;
}

EngineChoice engine_for(const Strategy& strategy, const Cluster& cluster, bool wants_all) {
  if (strategy.engine) return {&engine_of(*strategy.engine), !strategy.in_all && !wants_all};
  return {&engine_of(strategy.uses_engine() && cluster.hosts.size() > 1 ? EngineId::mpi : EngineId::direct),
          false};
}

class Planner {
 public:
  Planner(Options options, DistributeOptions asked, Plan& plan, std::span<const Kernel> kernels)
      : options_(std::move(options)),
        asked_(std::move(asked)),
        plan_(plan),
        cpu_nodes_(choose_cpu_nodes(plan.cluster, options_.placement, plan.notes)),

        kernels_(resolve_kernels(options_, plan.cluster, kernels)) {
    for (const int pes : pe_counts_of(options_.placement, plan.cluster))
      pe_placements_.push_back(
          std::make_shared<Placement>(place_all(plan.cluster, options_.placement, cpu_nodes_, pes)));
    const std::uint64_t cores =
        default_blocks(plan.cluster, pe_placements_, asked_.is_lx2_experiment ? 36 : most_default_blocks);
    if (options_.queue.helpers == 0) options_.queue.helpers = std::clamp<std::uint64_t>(cores / 4, 1, 8);
    blocks_ = options_.blocks.empty() ? std::vector{cores} : options_.blocks;
    double points = 0;
    for (const Strategy* strategy : asked_.strategies) {
      points +=
          static_cast<double>(tiles_of(*strategy, asked_, asked_.sizes.back()).size() * asked_.sizes.size() *
                              buffers_of(*strategy).size() * fanouts_of(*strategy).size());
    }
    require_few_enough(points *
                       static_cast<double>(blocks_.size() * kernels_.size() * options_.memory_types.size()) *
                       static_cast<double>(pe_placements_.size() * asked_.works.size()));
  }

  void add_points(const Strategy& strategy, MemoryType type, std::uint64_t size_bytes) {
    size_bytes_ = size_bytes;
    for (const auto& placed : pe_placements_) {
      for (const std::uint64_t fanout : fanouts_of(strategy)) {
        const std::shared_ptr<Placement> placement = place(*placed, strategy, type, fanout);
        for (const std::uint64_t work : asked_.works) add_points(placement, strategy, fanout, work);
      }
    }
  }

 private:
  void add_points(const std::shared_ptr<Placement>& placement, const Strategy& strategy, std::uint64_t fanout,
                  std::uint64_t work) {
    Point point{
        .kind = PointKind::distribution,
        .placement = placement,
        .datatype = &element_type,
        .size_bytes = size_bytes_,
        .ub_kib = default_ub_kib,
        .distribution = {.strategy = &strategy, .passes = asked_.passes, .work = work, .fanout = fanout}};
    for (const std::uint64_t blocks : blocks_) {
      point.blocks = blocks;
      placement->signal_words =
          std::max(placement->signal_words,
                   blocks * (1 + std::min<std::uint64_t>(point.distribution.fanout, plan_.cluster.pes())));
      point.distribution.copy_threads = copy_threads_of(point);
      for (const Kernel* kernel : point.runs_kernels() ? kernels_ : std::vector<const Kernel*>{nullptr}) {
        point.kernel = kernel;
        for (const std::uint64_t tile_bytes : tiles_of(strategy, asked_, size_bytes_)) {
          point.distribution.tile_bytes = tile_bytes;
          for (const std::uint64_t buffers : buffers_of(strategy)) {
            point.distribution.buffers = buffers;
            add_point(point, *placement);
          }
        }
      }
    }
  }

  [[nodiscard]] std::vector<std::uint64_t> fanouts_of(const Strategy& strategy) const {
    return strategy.carrier == Carrier::puts ? asked_.fanouts : std::vector<std::uint64_t>{0};
  }

  [[nodiscard]] std::vector<std::uint64_t> buffers_of(const Strategy& strategy) const {
    if (strategy.holding != Holding::tiles) return {0};
    return asked_.buffers.empty() ? std::vector<std::uint64_t>{2, 4} : asked_.buffers;
  }

  // A PE with one core has none, and alternates.
  [[nodiscard]] std::uint64_t copy_threads_of(const Point& point) const {
    const Strategy& strategy = *point.distribution.strategy;
    if (strategy.holding != Holding::tiles || strategy.carrier != Carrier::gets) return 0;
    const std::uint64_t cores = point.copying_cpus(point.placement->flows.back()).size();

    const std::uint64_t asked = asked_.copy_threads;
    return std::min(point.placement->is_funneled ? 1 : asked == 0 ? cores / 2 : asked, cores - 1);
  }

  [[nodiscard]] std::shared_ptr<Placement> place(const Placement& placed, const Strategy& strategy,
                                                 MemoryType type, std::uint64_t fanout) const {
    const Cluster& cluster = plan_.cluster;
    auto placement = std::make_shared<Placement>(placed);
    const std::vector<int> suppliers = suppliers_of(strategy, cluster, cpu_nodes_, placed.pes(), fanout);
    for (Flow& flow : placement->flows) {
      flow.peer = suppliers[flow.pe];
      flow.source = End{flow.peer};
      if (flow.peer == flow.pe || strategy.carrier == Carrier::collective) continue;
      placement->links.push_back(strategy.carrier == Carrier::puts
                                     ? Link{flow.peer, flow.pe, Arena::destination}
                                     : Link{flow.pe, flow.peer, Arena::source});
    }
    placement->range_bytes[Arena::source] = round_up(size_bytes_, placement->line_bytes);
    place_engine(cluster, options_, engine_for(strategy, cluster, asked_.wants_all), *placement);
    const std::vector<int> nodes = choose_memory_nodes(cluster, options_.placement, type, *placement);
    for (int pe = 0; pe < placed.pes(); ++pe) {
      PeLocation& location = placement->locations[pe];
      location.places[pe == 0                                ? Arena::source
                      : strategy.holding == Holding::nothing ? Arena::signals
                                                             : Arena::destination] = Place::node(nodes[pe]);
      // Where MPI serves one thread, the other cores can still consume; only in the relay does each one send.
      if (strategy.carrier != Carrier::puts) location.most_cores = most_blocks;
    }
    label_memory(cluster, *placement);
    return placement;
  }

  // A point that does not fit gets a placement of its own, so that it takes no other with it.
  void add_point(Point point, Placement& shared) {
    Placement alone = shared;
    const std::uint64_t bytes = alone.range_bytes[Arena::destination] =
        round_up(point.distribution.memory_bytes(point.size_bytes), alone.line_bytes);
    alone.flow_bytes = std::max(alone.flow_bytes, point.private_bytes(options_.queue.depth));
    alone.obstacle = settle_memory(plan_.cluster, alone);
    if (alone.obstacle.empty()) settle_engine(plan_, "distribute", alone);
    if (alone.obstacle.empty()) {
      shared.pages = alone.pages;
      shared.flow_bytes = alone.flow_bytes;
      shared.range_bytes[Arena::destination] = std::max(shared.range_bytes[Arena::destination], bytes);
    } else {
      point.placement = std::make_shared<Placement>(std::move(alone));
    }
    plan_.series.front().points.push_back(std::make_shared<Point>(point));
  }

  Options options_;
  DistributeOptions asked_;
  Plan& plan_;
  std::vector<int> cpu_nodes_;
  std::vector<std::shared_ptr<Placement>> pe_placements_;  // one for each PE count
  std::vector<const Kernel*> kernels_;
  std::vector<std::uint64_t> blocks_;
  std::uint64_t size_bytes_ = 0;  // whose points are being added
};

}  // namespace

Plan plan_distribute(Options options, DistributeOptions asked, Cluster cluster,
                     std::span<const Kernel> kernels) {
  options.engines = {"direct"};  // the strategies choose their own
  Plan plan = start_plan(options, std::move(cluster), kernels);

  for (std::uint64_t& size : asked.sizes) size = whole_elements(size, "--size", plan);
  asked.sizes = without_repeats(asked.sizes);
  for (std::uint64_t& tile : asked.tile_bytes) {
    tile = whole_elements(tile, "--tile", plan);
    if (tile > asked.sizes.front()) append_once<std::string>(plan.notes, "a tile above --size is cut to it.");
  }
  asked.wants_all = asked.wants_all || asked.strategies.empty();
  if (asked.wants_all) plan.all_of.emplace_back(key::engine);
  for (const Strategy& strategy : all_strategies) {
    const bool is_usual = strategy.in_all || asked.is_lx2_experiment ||
                          is_in_all(engine_of(strategy.engine.value()), plan.cluster);
    if (asked.wants_all && is_usual) append_once(asked.strategies, &strategy);
  }
  plan.series.push_back({.name = "distribute"});
  Planner planner(options, asked, plan, kernels);
  for (const MemoryType type : options.memory_types) {
    for (const std::uint64_t size : asked.sizes) {
      for (const Strategy* strategy : asked.strategies) planner.add_points(*strategy, type, size);
    }
  }
  require_something_to_measure(plan, "--size, --strategy or -pes");
  return plan;
}

}  // namespace xferbench
