#include <bit>

#include "perftest/commands/latency/core_pairs.hpp"
#include "perftest/commands/latency/latency.hpp"
#include "perftest/executor/cycle.hpp"
#include "perftest/plan/cpu_choice.hpp"
#include "perftest/plan/engine_choice.hpp"
#include "perftest/plan/grid.hpp"
#include "perftest/plan/kernel_choice.hpp"
#include "perftest/plan/memory_choice.hpp"
#include "perftest/plan/node_choice.hpp"
#include "perftest/plan/pacing.hpp"
#include "perftest/plan/planning.hpp"
#include "perftest/plan/stream.hpp"
#include "utils/error.hpp"
#include "utils/lists.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

constexpr const char* one_core_obstacle = "it needs two cores, and only one is allowed";

class LatencyPlanner {
 public:
  LatencyPlanner(const Options& options, const LatencyOptions& asked, std::span<const Kernel> kernels,
                 Plan& plan, Series& series)
      : options_(options),
        asked_(asked),
        plan_(plan),
        series_(series),
        machine_(plan.cluster.machine_of(0)),
        cpu_nodes_(chosen_cpu_nodes(machine_, options.placement, plan.notes)),
        memory_nodes_(chosen_memory_nodes(machine_, options, cpu_nodes_.front())) {
    const std::vector<const Kernel*> named = resolve_kernels(options, plan.cluster, kernels);
    if (named.size() > 1) refuse("--kernel: latency takes one kernel.\nName one, or auto.");
    kernel_ = named.front();
    reader_ = kernel_ != nullptr && can_run(*kernel_, Operation::read) ? kernel_ : plan.reducer;
  }

  void add_ladder() {
    const int first_node = options_.placement.memory_nodes.empty()
                               ? memory_node_for(machine_, cpu_nodes_.front(), options_.memory_types.front())
                               : memory_nodes_.front();
    Point point = ladder_point(cpu_nodes_.front(), first_node, true);
    const std::uint64_t largest = point.size_bytes;
    point.chase.reader = reader_;
    std::vector<std::uint64_t> sizes = asked_.working_sets.empty()
                                           ? default_working_sets(point.chase.cache_bytes, largest)
                                           : asked_.working_sets;
    for (std::uint64_t& size : sizes) size = whole_lines(size);
    for (const std::uint64_t size : sorted(without_repeats(sizes))) {
      point.size_bytes = size;
      point.chase.is_cold = is_cold(point);
      series_.points.push_back(std::make_shared<Point>(point));
    }
    // A cache answers alike whatever node its lines are from.
    if (!asked_.every_route) return;
    if (largest <= point.chase.cache_bytes && !asked_.working_sets.empty()) {
      if (options_.arena_bytes || options_.placement.node_count)
        plan_.notes.emplace_back(
            "--arena-size and -gnpus have no effect on a ladder that stays in the caches.");
      return;
    }
    require_few_enough(static_cast<double>(cpu_nodes_.size() * memory_nodes_.size()));
    for (const int cpu_node : cpu_nodes_) {
      for (const int node : memory_nodes_) {
        if (cpu_node != cpu_nodes_.front() || node != first_node)
          series_.points.push_back(std::make_shared<Point>(ladder_point(cpu_node, node, false)));
      }
    }
  }

  void add_loads() {
    require_few_enough(static_cast<double>(asked_.mixes.size() * asked_.loads.size()));
    for (const int cpu_node : options_.placement.cpu_nodes.empty() ? first_of(cpu_nodes_, 1) : cpu_nodes_) {
      for (const int node :
           options_.placement.memory_nodes.empty() ? one_of_each_route(cpu_node) : memory_nodes_) {
        for (const Mix& mix : asked_.mixes) add_curve(cpu_node, node, mix);
      }
    }
  }

  void add_pairs() {
    std::vector<int> cpus;
    for (const int node : cpu_nodes_) {
      for (const int cpu : cpus_of(node)) cpus.push_back(cpu);
    }
    std::vector<std::pair<int, int>> pairs = core_pairs(machine_, cpus);
    if (pairs.empty()) pairs.emplace_back(cpus.front(), cpus.front());
    for (const auto& [cpu, other] : pairs) {
      const int node =
          options_.placement.memory_nodes.empty()
              ? memory_node_for(machine_, machine_.find_cpu(cpu)->node, options_.memory_types.front())
              : memory_nodes_.front();
      const auto placement = placed({{0, 1, Operation::put_signal, Role::probe, std::nullopt, End{0}},
                                     {1, 0, Operation::put_signal, Role::answer, std::nullopt, End{0}}},
                                    cpu, {other}, node);
      placement->links = {{1, 0, Arena::destination}};
      placement->range_bytes[Arena::destination] = bounced_lines * bounced_line_distance_bytes;
      placement->pages = Pages::small;
      if (cpu == other) placement->obstacle = one_core_obstacle;
      series_.points.push_back(std::make_shared<Point>(Point{.kind = PointKind::pairs,
                                                             .placement = placement,
                                                             .size_bytes = placement->line_bytes,
                                                             .blocks = 1,
                                                             .relation = relation_of(machine_, cpu, other)}));
    }
  }

 private:
  [[nodiscard]] std::vector<int> cpus_of(int cpu_node) const {
    std::vector<int> cpus =
        options_.placement.cpus.empty() ? machine_.node(cpu_node).cpus : listed_cpus(options_.placement);
    std::erase_if(cpus, [&](int cpu) { return machine_.find_cpu(cpu)->node != cpu_node; });
    return cpus;
  }

  // One thread of each, since a busy sibling would slow the chase by itself.
  [[nodiscard]] std::vector<int> cores_of(int cpu_node) const {
    const std::vector<int> cpus = cpus_of(cpu_node);
    std::vector<int> cores;
    for (const auto& core :
         machine_.cores_of(options_.placement.cpus.empty() ? machine_.fastest_of(cpus) : cpus))
      cores.push_back(core.front());
    return cores;
  }

  // The nearest node of each kind, and the farthest of the first kind.
  [[nodiscard]] std::vector<int> one_of_each_route(int cpu_node) const {
    const auto remoteness = [&](int node) {
      return std::pair(machine_.reach(cpu_node, node), machine_.distance(cpu_node, node).value_or(0));
    };
    std::map<MemoryKind, std::vector<int>> by_kind;
    for (const int node : memory_nodes_) {
      if (machine_.node(node).allowed) by_kind[machine_.node(node).kind].push_back(node);
    }
    const auto is_nearer = [&](int one, int other) { return remoteness(one) < remoteness(other); };
    std::vector<int> nodes;
    nodes.reserve(by_kind.size() + 1);
    for (const auto& [kind, alike] : by_kind)
      nodes.push_back(*std::min_element(alike.begin(), alike.end(), is_nearer));
    const std::vector<int>& first = by_kind.begin()->second;
    append_once(nodes, *std::max_element(first.begin(), first.end(), is_nearer));
    return nodes;
  }

  // PE 0 has `cpu`, and PE 1 the others, if any flow is its own. All arenas lie on `node`.
  [[nodiscard]] std::shared_ptr<Placement> placed(std::vector<Flow> flows, int cpu,
                                                  const std::vector<int>& others, int node) const {
    const Cluster& cluster = plan_.cluster;
    auto placement =
        std::make_shared<Placement>(Placement{.locations = std::vector<PeLocation>(cluster.pes()),
                                              .bystanders = cluster.pes() - 2,
                                              .flows = std::move(flows),
                                              .profiled_flow = 0});
    std::vector<int> cpu_nodes(cluster.pes(), machine_.find_cpu(cpu)->node);
    if (!others.empty()) cpu_nodes[1] = machine_.find_cpu(others.front())->node;
    place_pes(cluster, {}, cpu_nodes, *placement);
    for (Flow& flow : placement->flows) {
      PeLocation& location = placement->locations[flow.pe];
      flow.cpus = location.cpus = flow.pe == 0 ? std::vector{cpu} : others;
      flow.blocks = flow.cpus.size();
      location.shares_cpus = false;
      if (flow.role != Role::answer || flow.destination) location.places[Arena::signals] = Place::node(node);
      if (flow.source) placement->locations[flow.source->pe].places[Arena::source] = Place::node(node);
      if (flow.destination)
        placement->locations[flow.destination->pe].places[Arena::destination] = Place::node(node);
    }
    place_engine(cluster, options_, {&engine_of(EngineId::direct), false}, *placement);
    // With a single memory node nothing is asked of the kernel.
    settle_binding(cluster, machine_.memory_nodes().size() > 1 ? "latency" : "", *placement);
    label_memory(cluster, *placement);
    placement->is_optional = options_.pages != Pages::huge;
    if (!machine_.node(node).allowed)
      placement->obstacle = fmt::format("node {} is not allowed by the cpuset", node);
    return placement;
  }

  static Flow chase_flow() { return {0, 0, Operation::chase, Role::probe, End{0}}; }

  [[nodiscard]] std::uint64_t whole_lines(std::uint64_t bytes) const {
    const std::uint64_t step = Cycle::passes * machine_.line_bytes;
    if (bytes < 2 * step)
      refuse("a working set of {} is under {} lines of {} B, and no chase.\nUse {} or more.",
             format_size(bytes), 2 * Cycle::passes, machine_.line_bytes, format_size(2 * step));
    return bytes / step * step;
  }

  static bool is_cold(const Point& point) {
    return static_cast<double>(point.size_bytes) >=
           cold_multiple * static_cast<double>(point.chase.cache_bytes);
  }

  // Calls `size_ranges` with a cold walk, and with shorter ones until they fit. Returns what does not.
  std::string fit(Placement& placement, const std::function<void(std::uint64_t)>& size_ranges) const {
    const ReachedCaches caches = reached_caches(plan_.cluster, placement, most_blocks);
    std::vector<std::uint64_t> walks;
    for (const std::uint64_t basis : {caches.bytes, caches.credible_bytes}) {
      for (const double multiple : shorter_multiples)
        walks.push_back(static_cast<std::uint64_t>(multiple * static_cast<double>(basis)));
    }
    std::string shortfall;
    for (const std::uint64_t walk : options_.arena_bytes ? std::vector{*options_.arena_bytes} : walks) {
      size_ranges(whole_lines(walk));
      shortfall = settle_memory(plan_.cluster, placement);
      if (!shortfall.empty()) continue;
      if (walk < walks.front())
        placement.warnings.push_back(warning(
            small_arena_mark, "the largest working set is under four times the caches, which may help it"));
      break;
    }
    return shortfall;
  }

  // Of the largest working set.
  [[nodiscard]] Point ladder_point(int cpu_node, int node, bool must_fit) const {
    // A socket whose cores all sleep may slow its memory down, so one of them spins.
    std::vector<Flow> flows{chase_flow()};
    std::vector<int> awake;
    for (const int beside : machine_.reach(cpu_node, node) == Reach::other_socket
                                ? machine_.node(node).local_to
                                : std::vector<int>()) {
      if (!machine_.node(beside).cpus.empty()) awake = {machine_.node(beside).cpus.back()};
    }
    if (!awake.empty()) flows.push_back({1, 1, Operation::chase, Role::answer});
    const auto placement = placed(flows, cores_of(cpu_node).front(), awake, node);
    Point point{.kind = PointKind::ladder, .placement = placement, .blocks = 1};
    const auto size_range = [&](std::uint64_t bytes) {
      point.size_bytes = placement->range_bytes[Arena::source] = bytes;
    };
    std::string shortfall;
    if (asked_.working_sets.empty()) {
      shortfall = fit(*placement, size_range);
    } else {
      size_range(whole_lines(sorted(asked_.working_sets).back()));
      shortfall = settle_memory(plan_.cluster, *placement);
    }
    if (must_fit && !shortfall.empty())
      refuse_for(fmt::format("a working set of {}: {}", format_size(point.size_bytes), shortfall),
                 "Use a smaller --working-set or --arena-size, or another node.");
    if (placement->obstacle.empty()) placement->obstacle = shortfall;
    point.chase.cache_bytes = reached_caches(plan_.cluster, *placement, 1).bytes;
    point.chase.is_cold = is_cold(point);
    // The node's other cores help to fault the arena in, and to link its lines.
    placement->locations.front().cpus = cores_of(cpu_node);
    return point;
  }

  // The other cores of the node; where it has only one, those of the other nodes.
  [[nodiscard]] std::vector<int> loaders_for(int cpu_node) const {
    std::vector<int> cores = cores_of(cpu_node);
    for (const int other : cores.size() > 1 ? std::vector<int>() : machine_.default_cpu_nodes()) {
      for (const int cpu : cores_of(other)) append_once(cores, cpu);
    }
    cores.erase(cores.begin());
    if (options_.blocks.empty()) return cores;
    if (!cores.empty() && options_.blocks.front() > cores.size())
      refuse("-b {}: beside the chase, only {} can load.\nLower it, or drop it.", options_.blocks.front(),
             cores.size());
    return first_of(cores_before_siblings(dealt_over_caches(machine_, machine_.cores_of(cores))),
                    options_.blocks.front());
  }

  void add_curve(int cpu_node, int node, const Mix& mix) {
    std::vector<Flow> flows{chase_flow()};
    if (mix.copies) flows.push_back({1, 1, Operation::put, Role::stream, End{1}, End{1}});
    if (!mix.copies && mix.reads > 0) flows.push_back({1, 1, Operation::read, Role::stream, End{1}});
    if (!mix.copies && mix.writes > 0)
      flows.push_back({1, 1, Operation::write, Role::stream, std::nullopt, End{1}});
    const int cpu = cores_of(cpu_node).front();
    const std::vector<int> cores = loaders_for(cpu_node);
    const auto placement = placed(flows, cpu, cores.empty() ? std::vector{cpu} : cores, node);
    for (const Flow& flow : std::span(flows).subspan(1)) {
      if (kernel_ != nullptr && !can_run(*kernel_, flow.operation))
        refuse("--kernel {} has no loop for the mix {}.\nUse --mix copy, or another kernel.", kernel_->name,
               mix.name());
      placement->links.push_back({1, 1, flow.destination ? Arena::destination : Arena::source});
    }

    Point point{.kind = PointKind::load,
                .placement = placement,
                .kernel = kernel_,
                .blocks = placement->flows.back().blocks,
                .ub_kib = default_ub_kib,
                .chase = {.is_cold = true}};
    // Paced traffic comes in bursts, so they must be short.
    point.traffic = {mix, 0, std::clamp(std::bit_floor(64 * kib / (mix.reads + mix.writes)), kib, 16 * kib)};
    const std::string shortfall = fit(*placement, [&](std::uint64_t bytes) {
      point.size_bytes = point.walk_bytes = bytes;
      placement->range_bytes[Arena::source] = placement->range_bytes[Arena::destination] =
          range_bytes_of(point);
    });
    placement->obstacle = cores.empty() ? one_core_obstacle : shortfall;
    for (const double load : asked_.loads) {
      point.traffic.percent = load;
      point.chase.reader = load == 0 ? reader_ : nullptr;
      series_.points.push_back(std::make_shared<Point>(point));
    }
  }

  const Options& options_;
  const LatencyOptions& asked_;
  Plan& plan_;
  Series& series_;
  const Machine& machine_;
  std::vector<int> cpu_nodes_;
  std::vector<int> memory_nodes_;
  const Kernel* kernel_ = nullptr;
  const Kernel* reader_ = nullptr;
};

}  // namespace

std::vector<std::uint64_t> default_working_sets(std::uint64_t cache_bytes, std::uint64_t cold_bytes) {
  std::vector<std::uint64_t> sizes;
  for (std::uint64_t size = 4 * kib; size + size / 4 < cold_bytes; size *= 2) {
    sizes.push_back(size);
    if (size <= cache_bytes && 2 * size <= cold_bytes) sizes.push_back(size + size / 2);
  }
  sizes.push_back(cold_bytes);
  return sizes;
}

Plan plan_latency(const Options& options, const LatencyOptions& asked, Cluster cluster,
                  std::span<const Kernel> kernels) {
  Plan plan = start_plan(options, std::move(cluster), kernels);
  if (plan.cluster.hosts.size() > 1)
    refuse("latency measures the memory of one host.\nBetween hosts, use `sweep --metric lat`.");
  LatencyPlanner planner(options, asked, kernels, plan, plan.series.emplace_back(Series{.name = "latency"}));
  if (contains(asked.modes, LatencyMode::ladder)) planner.add_ladder();
  if (contains(asked.modes, LatencyMode::load)) planner.add_loads();
  if (contains(asked.modes, LatencyMode::pairs)) planner.add_pairs();
  plan.sampling.fewer_where_steady = plan.point_count() >= many_routes;
  require_something_to_measure(plan, "--mode, or the CPUs and nodes that are allowed");
  return plan;
}

}  // namespace xferbench
