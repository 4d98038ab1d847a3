#include <set>

#include "perftest/commands/flows/flows.hpp"
#include "perftest/plan/cpu_choice.hpp"
#include "perftest/plan/engine_choice.hpp"
#include "perftest/plan/gpu_choice.hpp"
#include "perftest/plan/grid.hpp"
#include "perftest/plan/memory_choice.hpp"
#include "perftest/plan/planning.hpp"
#include "perftest/plan/stream.hpp"
#include "utils/error.hpp"
#include "utils/lists.hpp"
#include "utils/text.hpp"

namespace xferbench {
namespace {

// Long enough for a library's pipeline to fill, for hosts that start apart, and for PEs that take turns on a
// CPU.
double span_for(const Cluster& cluster, const Placement& placement) {
  const bool share_cpus = std::any_of(placement.locations.begin(), placement.locations.end(),
                                      [](const PeLocation& location) { return location.shares_cpus; });
  if (share_cpus || cluster.hosts.size() > 1) return 0.02;
  return placement.engine().runs_kernels && !placement.engine().has_rings() ? 0.002 : 0.008;
}

// The one that asks the most of a kernel and of an engine.
const Test& test_for(const Placement& placement) {
  for (const Flow& flow : placement.flows) {
    if (flow.operation == Operation::triad) return triad_test;
    if (!traits_of(flow.operation).copies) return *test_named(flow.source ? "read" : "write");
  }
  return *test_named("put");
}

// The first flow with an end on a node that is too small, or else the last.
std::size_t flow_that_does_not_fit(const Cluster& cluster, const Placement& placement) {
  const auto needed = bytes_by_node(cluster, placement);
  const auto lacks = [&](const Flow& flow, Arena arena) {
    const std::optional<int> node =
        flow.end(arena) ? placement.place_of(flow, arena).as_node() : std::nullopt;
    const int pe = flow.end(arena).value_or(End()).pe;
    return node && needed.at({cluster.host_of_pe[pe], *node}) > cluster.machine_of(pe).node(*node).free_bytes;
  };
  const auto found = std::find_if(placement.flows.begin(), placement.flows.end() - 1, [&](const Flow& flow) {
    return lacks(flow, Arena::source) || lacks(flow, Arena::destination);
  });
  return static_cast<std::size_t>(found - placement.flows.begin());
}

class FlowsPlanner {
 public:
  FlowsPlanner(const Options& options, const FlowsOptions& asked, bool has_sizes, Plan& plan)
      : options_(options), asked_(asked), plan_(plan), cluster_(plan.cluster), has_sizes_(has_sizes) {
    for (const MemoryType type : options.memory_types) {
      for (const EngineChoice& engine : choose_engines(options, cluster_, type)) {
        std::vector<EngineChoice>& own = engine.kind->uses_gpu() ? gpu_engines_ : engines_;
        if (std::ranges::count(own, engine.kind, &EngineChoice::kind) == 0) own.push_back(engine);
      }
    }
  }

  // Each engine of cores goes with each of the GPUs.
  void draft_listed() {
    const auto of_gpus =
        std::ranges::count_if(asked_.listed, [](const ListedFlow& one) { return one.gpu.has_value(); });
    if (of_gpus == 0 && !gpu_engines_.empty())
      refuse("--engine {} runs on a GPU, and no flow names one.\nWrite a flow as gpu=0,from=gpu0,to=0.",
             gpu_engines_.front().kind->name);
    if (engines_.empty() || of_gpus == std::ssize(asked_.listed))
      engines_ = {{&engine_of(EngineId::direct), true}};
    for (const EngineChoice& engine : engines_) {
      if (of_gpus > 0 && (engine.kind->is_library() || engine.kind->uses_device())) {
        if (!engine.is_named) continue;
        refuse(
            "--engine {} has memory of its own, which a GPU's flow cannot share.\nUse direct, cma or queue "
            "beside GPUs.",
            engine.kind->name);
      }
      for (const EngineChoice& gpu_engine : gpu_engines_or_default()) {
        for (const std::uint64_t blocks :
             options_.blocks.empty() ? std::vector<std::uint64_t>{0} : options_.blocks)
          draft_listed(engine, gpu_engine, blocks);
      }
    }
  }

  // One block count serves all PE counts and engines, so that their figures can be compared.
  void draft_pattern(const FlowPattern& pattern) {
    for (const EngineChoice& engine : pattern.joins_host_and_gpu ? gpu_engines_or_default() : gpu_engines_)
      draft_on_gpus(pattern, engine);
    if (pattern.joins_host_and_gpu || engines_.empty()) return;
    PlacementOptions of_cpus = options_.placement;
    if (wants_gpus(options_)) of_cpus.node_count = of_cpus.first_node = std::nullopt;  // they then count GPUs
    const std::vector<int> cpu_nodes = choose_cpu_nodes(cluster_, of_cpus, plan_.notes);
    std::vector<Draft> placed;
    for (const int pes : counts_for(pattern)) {
      for (Draft& draft : drafts_of(pattern, pes)) {
        place_pes(cluster_, options_.placement, cpu_nodes, draft.placement);
        for (const MemoryType type : options_.memory_types) {
          if (type == MemoryType::gpu && !gpu_engines_.empty()) continue;
          for (const EngineChoice& engine : engines_)
            place(engine, type, placed.emplace_back(draft).placement);
        }
      }
    }
    for (const std::uint64_t blocks :
         options_.blocks.empty() ? std::vector{fewest_cores(placed)} : options_.blocks) {
      for (Draft draft : placed) {
        share_out_blocks(blocks, draft.placement);
        keep(std::move(draft), blocks);
      }
    }
  }

  void add_points(std::span<const Kernel> kernels, Series& series) {
    Options varied = options_;
    varied.blocks = {1};  // each placement has its own
    Grid grid(varied, cluster_, kernels, placements_);
    for (std::size_t index = 0; index < placements_.size(); ++index) {
      Placement& placement = *placements_[index];
      Point& model = models_[index];
      for (const Grid::Method& method : grid.methods(placement.engine())) {
        for (const DataType* datatype : options_.datatypes) {
          model.datatype = datatype;
          grid.add_points(model, method, placements_[index], series);
        }
      }
      if (const std::string shortfall = grid.fit(placement); !shortfall.empty()) {
        const std::size_t flow = flow_that_does_not_fit(cluster_, placement);
        refuse_for(fmt::format("{}flow {} ({}): {}",
                               asked_.listed.empty()
                                   ? fmt::format("{} with {} PEs, ", model.scheme->pattern, placement.pes())
                                   : "",
                               flow + 1, model.scheme->flows[flow].name, shortfall),
                   "Use a smaller size, fewer blocks or flows, a smaller --arena-size, or other nodes.");
      }
      settle_engine(plan_, "a flow with one end", placement);
    }
  }

 private:
  [[nodiscard]] std::vector<EngineChoice> gpu_engines_or_default() const {
    return gpu_engines_.empty() ? std::vector<EngineChoice>{{&engine_of(EngineId::cuda), true}}
                                : gpu_engines_;
  }

  void draft_listed(const EngineChoice& engine, const EngineChoice& gpu_engine, std::uint64_t blocks) {
    const std::uint64_t helpers =
        engine.kind->has_helpers() ? std::max<std::uint64_t>(options_.queue.helpers, 1) : 0;
    Draft draft = place_listed_flows(cluster_, asked_.listed, asked_.same_lines, blocks, helpers);
    Placement& placement = draft.placement;
    if (!asked_.label.empty()) draft.scheme.listed = asked_.label;
    for (Flow& flow : placement.flows) {
      if (flow.gpu && flow.engine == nullptr) flow.engine = gpu_engine.kind;
    }
    std::erase_if(placement.links, [&](const Link& link) {
      return placement.flows[placement.flows_of(link.pe).front()].gpu.has_value();
    });
    place_engine(cluster_, options_, engine, placement);
    share_out_gpus(cluster_, placement);
    std::uint64_t most = 0;
    for (Flow& flow : placement.flows) {
      if (flow.blocks == 0)
        flow.blocks = flow.gpu ? std::max<std::uint64_t>(flow.gpu->multiprocessors, 1) : flow.cpus.size();
      most = std::max(most, flow.blocks);
      if (asked_.is_triad) flow.operation = Operation::triad;
      // --kernel and its trial are for the leading engine.
      if (flow.engine != &placement.engine()) flow.kernel = gpu_kernels().data();
    }
    if (asked_.is_triad) placement.real_bytes = sizeof(double);
    keep(std::move(draft), most);
  }

  [[nodiscard]] std::vector<Draft> drafts_of(const FlowPattern& pattern, int pes) const {
    return pattern.draw(
        cluster_,
        {{.locations = std::vector<PeLocation>(cluster_.pes()), .bystanders = cluster_.pes() - pes},
         {.pattern = std::string(pattern.name),
          .same_lines = asked_.same_lines && pattern.name == "fan-out"}},
        pes);
  }

  // The PEs are the GPUs, unless -pes says that some share one.
  void draft_on_gpus(const FlowPattern& pattern, const EngineChoice& engine) {
    PlacementOptions where = options_.placement;
    for (std::size_t index = 0; !where.gpus.empty() && std::ssize(where.gpus) < cluster_.pes(); ++index)
      where.gpus.push_back(where.gpus[index]);
    const std::vector<int> gpus = choose_gpus(cluster_, where, plan_.notes);
    std::set<std::pair<int, int>> distinct;
    for (int pe = 0; pe < cluster_.pes(); ++pe) distinct.emplace(cluster_.host_of_pe[pe], gpus[pe]);
    std::vector<int> counts = counts_for(pattern);
    if (where.pe_counts.empty() && where.gpus != options_.placement.gpus)
      counts = {static_cast<int>(options_.placement.gpus.size())};
    if (where.pe_counts.empty() && where.gpus.empty()) counts = {static_cast<int>(distinct.size())};
    for (const int pes : counts) {
      for (const Draft& drawn : drafts_of(pattern, std::max(pes, pattern.fewest_pes))) {
        if (passes_on(drawn.placement.flows.back())) {
          append_once<std::string>(plan_.notes, "GPUs make no relay, so that pattern is left out for them.");
          return;
        }
        for (const MemoryType type : options_.memory_types) {
          const bool is_default = type == MemoryType::automatic || type == MemoryType::gpu;
          const bool has_host = pattern.joins_host_and_gpu || !is_default || !where.memory_nodes.empty();
          const MemoryType far = !is_default                  ? type
                                 : where.memory_nodes.empty() ? MemoryType::dram
                                                              : MemoryType::automatic;
          for (const std::uint64_t asked :
               options_.blocks.empty() ? std::vector<std::uint64_t>{0} : options_.blocks) {
            Draft draft = drawn;
            Placement& placement = draft.placement;
            place_on_gpus(cluster_, options_, engine, gpus, has_host ? std::optional(far) : std::nullopt,
                          placement);
            const std::uint64_t blocks =
                asked > 0 ? asked
                          : default_gpu_blocks(placement) * placement.flows_of(placement.flows[0].pe).size();
            share_out_blocks(blocks, placement);
            keep(std::move(draft), blocks);
          }
        }
      }
    }
  }

  std::vector<int> counts_for(const FlowPattern& pattern) {
    std::vector<int> counts = asked_.pes ? std::vector{std::min(*asked_.pes, cluster_.pes())}
                                         : pe_counts_of(options_.placement, cluster_);
    if (counts.back() < pattern.fewest_pes)
      refuse("--pattern {} needs {} PEs or more, and has {}.\nRaise -pes.", pattern.name, pattern.fewest_pes,
             counts.back());
    if (std::erase_if(counts, [&](int count) { return count < pattern.fewest_pes; }) > 0)
      plan_.notes.push_back(fmt::format("{} needs {} PEs or more, so it leaves the smaller counts out.",
                                        pattern.name, pattern.fewest_pes));
    if (pattern.name == "pairs" && cluster_.hosts.size() == 1)
      plan_.notes.emplace_back("there is one host, so pairs takes every two of its PEs; see --hosts.");
    return counts;
  }

  void place(const EngineChoice& engine, MemoryType type, Placement& placement) const {
    place_engine(cluster_, options_, engine, placement);
    place_memory(cluster_, options_.placement, type, placement);
    for (const Flow& flow : placement.flows) {
      if (passes_on(flow)) placement.locations[flow.pe].places[Arena::source].reset();
    }
  }

  [[nodiscard]] std::uint64_t fewest_cores(const std::vector<Draft>& drafts) const {
    std::uint64_t fewest = most_blocks;
    for (const Draft& draft : drafts) {
      for (int pe = 0; pe < cluster_.pes(); ++pe) {
        const PeLocation& location = draft.placement.locations[pe];
        const Machine& machine = cluster_.machine_of(pe);
        if (location.active)
          fewest = std::min<std::uint64_t>(
              fewest, machine.cores_of(location.preferred(machine, location.cpus)).size());
      }
    }
    return fewest;
  }

  // Every flow gets as many, so that none looks faster for having more.
  static void share_out_blocks(std::uint64_t blocks, Placement& placement) {
    const std::uint64_t each =
        std::max<std::uint64_t>(blocks / placement.flows_of(placement.flows[0].pe).size(), 1);
    placement.signal_words = each;
    for (Flow& flow : placement.flows) flow.blocks = each;
  }

  void keep(Draft draft, std::uint64_t blocks) {
    for (Flow& flow : draft.placement.flows) {
      const PeLocation& location = draft.placement.locations[flow.pe];
      flow.helper_cpus = location.helper_cpus;
      if (draft.placement.is_funneled) flow.cpus = {location.cpus.front()};
      if (flow.gpu && !has_sizes_) flow.size_bytes = filling_bytes(cluster_, draft.placement, flow);
    }
    complete_scheme(cluster_, draft.placement, asked_.each_alone, draft.scheme);
    Point& model = models_.emplace_back(Point{.kind = PointKind::flows, .test = &test_for(draft.placement)});
    model.blocks = blocks;
    model.size_bytes = draft.placement.leading().size_bytes;
    model.set_transfers = options_.sampling.loop_count;
    model.span_seconds = model.set_transfers ? 0 : span_for(cluster_, draft.placement);
    model.scheme = std::make_shared<Scheme>(std::move(draft.scheme));
    placements_.push_back(std::make_shared<Placement>(std::move(draft.placement)));
  }

  const Options& options_;
  const FlowsOptions& asked_;
  Plan& plan_;
  const Cluster& cluster_;
  bool has_sizes_;                     // otherwise each GPU's flow gets one that fills its route
  std::vector<EngineChoice> engines_;  // of cores
  std::vector<EngineChoice> gpu_engines_;
  std::vector<std::shared_ptr<Placement>> placements_;
  std::vector<Point> models_;  // one for each
};

void require_one_way_of_asking(const Options& options, const FlowsOptions& asked) {
  const PlacementOptions& where = options.placement;
  if (asked.listed.empty()) {
    const auto fans_out = [](const FlowPattern* pattern) { return pattern->name == "fan-out"; };
    if (asked.same_lines && std::none_of(asked.patterns.begin(), asked.patterns.end(), fans_out))
      refuse(
          "--same-lines is for several readers of one node.\nUse it with --pattern fan-out, or with listed "
          "flows.");
  } else if (!asked.patterns.empty()) {
    refuse("--pattern makes its own flows, and there are listed ones too.\nGive only one of the two.");
  } else if (!where.cpus.empty() || !where.cpu_nodes.empty() || !where.memory_nodes.empty() ||
             where.node_count || where.first_node || !where.gpus.empty() || !where.pe_counts.empty() ||
             options.memory_types != std::vector{MemoryType::automatic}) {
    refuse(
        "listed flows say themselves where they run.\nDrop -pes, --cpus, --cpu-nodes, --mem-nodes, "
        "--memory-type, --gpus, -gnpus and -fnpu.");
  }
}

}  // namespace

Plan plan_flows(Options options, FlowsOptions asked, Cluster cluster, std::span<const Kernel> kernels) {
  require_one_way_of_asking(options, asked);
  if (asked.listed.empty() && asked.patterns.empty()) asked.patterns = {all_patterns().data()};
  const bool has_sizes = !options.exponents.empty() || !options.sizes.empty();
  if (options.exponents.empty()) options.exponents = {20};
  options.may_use_gpus = true;
  Plan plan = start_plan(options, std::move(cluster), kernels);
  FlowsPlanner planner(options, asked, has_sizes, plan);
  if (!asked.listed.empty()) planner.draft_listed();
  for (const FlowPattern* pattern : asked.patterns) planner.draft_pattern(*pattern);
  planner.add_points(kernels, plan.series.emplace_back(Series{.name = "flows"}));
  if (plan.point_count() == 0)
    refuse("nothing is left to measure: GPUs make no relay.\nUse another --pattern.");
  plan.sampling.fewer_where_steady = std::ranges::all_of(
      plan.series.front().points, [](const auto& point) { return point->engine().uses_gpu(); });
  require_something_to_measure(plan);
  return plan;
}

}  // namespace xferbench
