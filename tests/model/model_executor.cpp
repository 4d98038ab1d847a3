#include "model_executor.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "utils/error.hpp"
#include "utils/lists.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

// What the model's files leave open.
constexpr double hz = 1e9;
constexpr double fault_rate = 2 * gb;    // of one core
constexpr double mapping_rate = 8 * gb;  // of pages that exist
constexpr double linking_rate = 3 * gb;  // of a chase's lines
constexpr double meeting_seconds = 150e-6;
constexpr double start_seconds = 0.5;      // of MPI
constexpr double opening_seconds = 0.5;    // of a GPU's context
constexpr double gpu_copy_seconds = 3e-6;  // of the driver's, at the least
constexpr double gpu_checking_rate = 1000 * gb;
// Of one read, and of a core's rate, by the level of cache that serves it.
constexpr std::array cache_seconds{0.0, 1.2e-9, 4e-9, 15e-9};
constexpr std::array cache_speedups{1.0, 8.0, 4.0, 1.5};

// Of its memory's, as on an H100: in L1, and in the near and the far half of L2.
double share_of_gpu_latency(const Gpu& gpu, std::uint64_t bytes) {
  return bytes <= gpu.most_stage_bytes ? 0.06
         : bytes <= gpu.l2_bytes / 2   ? 0.42
         : bytes <= gpu.l2_bytes       ? 0.75
                                       : 1;
}

}  // namespace

ModelExecutor::ModelExecutor(const nlohmann::json& description, const Plan& plan, unsigned launch)
    : machine_(plan.cluster.machine_of(0)),
      model_(description, machine_),
      noise_(description.value("noise", 0.0)),
      random_(description.value("seed", 0U) * 1000 + launch),
      seconds_(start_seconds) {}

double ModelExecutor::work_seconds(const Placement& placement, int pe, Arena arena, double bytes,
                                   double core_rate) const {
  const PeLocation& location = placement.locations[pe];
  if (location.gpu_of(arena)) return bytes / gpu_checking_rate;
  const auto cores = static_cast<double>(machine_.cores_of(location.cpus).size());
  return bytes /
         std::min(cores * core_rate, model_.node_rate(location.node_of(arena).value_or(location.cpu_node)));
}

void ModelExecutor::work_on_ranges(const Point& point, Arena arena, double share, double core_rate) {
  std::map<int, double> bytes_by_pe;
  double gpu_seconds = 0;  // one process has all GPUs check in turn
  for (const Stream& stream : streams_of(point)) {
    const Flow& flow = point.placement->flows[stream.flow];
    const std::optional<End>& end = flow.end(arena);
    if (!end || point.placement->arena_bytes(end->pe, arena) == 0) continue;
    const double bytes = std::min(share, 1.0) * static_cast<double>(stream.layout.arena_bytes);
    if (point.placement->locations[end->pe].gpu_of(arena)) {
      gpu_seconds += bytes / gpu_checking_rate;
    } else {
      bytes_by_pe[end->pe] += bytes;
    }
  }
  double longest = 0;
  for (const auto& [pe, bytes] : bytes_by_pe)
    longest = std::max(longest, work_seconds(*point.placement, pe, arena, bytes, core_rate));
  seconds_ += longest + gpu_seconds;
}

std::string ModelExecutor::set_up(const std::shared_ptr<const Placement>& heap, const Point& point) {
  const EngineKind& engine = point.engine();
  const bool has_engine = engine.id == EngineId::direct || engine.uses_gpu();
  if (!has_engine && point.placement->is_optional) return "the model has only the direct engine";
  if (point.kind == PointKind::distribution || point.kind == PointKind::atomic || !has_engine)
    refuse("the model has no {}.\nMeasure that with xferbench itself.",
           has_engine ? name_of(point.kind) : engine.name);
  for (const Flow& flow : point.placement->flows) {
    if (flow.gpu && opened_gpus_.insert(flow.gpu->index).second) seconds_ += opening_seconds;
  }
  if (std::exchange(placement_, point.placement.get()) != placement_)
    seconds_ += 4 * meeting_seconds;  // threads move
  if (std::exchange(heap_, heap.get()) == heap.get()) return "";
  linked_.clear();
  // The point's own cores do the work, on the arenas of the whole heap.
  Placement working = *heap;
  std::map<int, double> by_pe;
  for (std::size_t pe = 0; pe < working.locations.size(); ++pe)
    working.locations[pe].cpus = point.placement->locations[pe].cpus;
  heap->for_each_arena([&](int pe, int /*node*/, std::uint64_t) { by_pe[pe] = 0; });
  for (auto& [pe, seconds] : by_pe) {
    for (const Arena arena : {Arena::source, Arena::destination}) {
      const auto bytes =
          static_cast<double>(heap->locations[pe].node_of(arena) ? heap->arena_bytes(pe, arena) : 0);
      seconds += work_seconds(working, pe, arena, bytes, fault_rate);
      if (point.kind != PointKind::ladder)
        seconds += work_seconds(working, pe, arena, bytes, model_.core_rate() / 2);
    }
  }
  for (const Link& link : heap->links)
    by_pe[link.pe] += static_cast<double>(heap->arena_bytes(link.peer, link.arena)) / mapping_rate /
                      static_cast<double>(working.locations[link.pe].cpus.size());
  double longest = 0;
  for (const auto& entry : by_pe) longest = std::max(longest, entry.second);
  seconds_ += longest + 20 * meeting_seconds;
  return "";
}

// 0 for memory.
int ModelExecutor::level_serving(int cpu, std::uint64_t bytes) const {
  for (const auto& [level, held] : machine_.cache_bytes_by_level({cpu})) {
    if (bytes <= held) return std::min(level, 3);
  }
  return machine_.caches.empty() && bytes <= 32 * kib ? 1 : 0;  // a core has one, though firmware lists none
}

std::vector<MachineModel::Demand> ModelExecutor::gpu_demands(const Point& point, const Stream& stream,
                                                             int first_unit) const {
  const Placement& placement = *point.placement;
  const Flow& flow = placement.flows[stream.flow];
  const GpuShare& gpu = flow.gpu.value();
  const OperationTraits traits = traits_of(flow.operation);
  const auto size = static_cast<double>(stream.layout.size_bytes);
  MachineModel::Demand demand{.weight = gpu.takes_turns ? 0.0 : 1.0,
                              .memory_bytes = static_cast<double>(stream.layout.stride_bytes) / size,
                              .gpu = gpu.index,
                              .is_stream = !flow.engine->runs_kernels};
  double trip_seconds = 0;
  for (const auto& [arena, end] :
       {std::pair(Arena::source, &demand.source), std::pair(Arena::destination, &demand.destination)}) {
    if (!traits.copies && traits.pulls != (arena == Arena::source)) continue;
    const Place place = placement.place_of(flow, arena);
    trip_seconds += model_.gpu_latency_seconds(gpu.index, place);
    if (place != Place::gpu(gpu.index) || 2 * stream.layout.walked_bytes() > gpu.l2_bytes) *end = place;
  }
  const std::uint64_t batch = point.is_latency() || flow.operation == Operation::put_signal ? 1 : point.batch;
  demand.core_seconds = demand.is_stream ? gpu_copy_seconds / size
                        : batch > 0      ? trip_seconds / static_cast<double>(batch) / size
                                         : 0;
  std::vector<MachineModel::Demand> demands(gpu.lanes(point.blocks_of(flow)), demand);
  for (MachineModel::Demand& one : demands) one.unit = first_unit++;
  return demands;
}

std::vector<MachineModel::Demand> ModelExecutor::demands_of(const Point& point,
                                                            const std::vector<Stream>& streams) const {
  const Placement& placement = *point.placement;
  const auto size = static_cast<double>(point.transfer_bytes());
  std::vector<MachineModel::Demand> demands;
  std::map<std::pair<int, const EngineKind*>, int> taken_units;  // by GPU
  for (const Stream& stream : streams) {
    const Flow& flow = placement.flows[stream.flow];
    if (flow.gpu && flow.role == Role::answer) continue;
    if (flow.gpu) {
      int& taken = taken_units[{flow.gpu->index, flow.engine}];
      append_all(demands, gpu_demands(point, stream, taken));
      taken = demands.back().unit + 1;
      continue;
    }
    const OperationTraits traits = traits_of(flow.operation);
    for (const int cpu : flow.role == Role::answer ? std::vector<int>() : stream.cpus) {
      MachineModel::Demand demand{
          .unit = cpu,
          .weight = static_cast<double>(stream.weight),
          .memory_bytes =
              static_cast<double>(stream.layout.stride_bytes - stream.layout.untouched_bytes) / size};
      if (traits.copies || traits.pulls) demand.source = placement.place_of(flow, Arena::source);
      if (traits.copies || !traits.pulls) demand.destination = placement.place_of(flow, Arena::destination);
      if (flow.operation == Operation::triad) demand.written_share = 0.5;
      const int far = (traits.pulls ? demand.source : demand.destination).value_or(Place()).id;
      const int level = point.cache == CacheMode::hot ? level_serving(cpu, 2 * point.size_bytes) : 0;
      if (level > 0) demand = {cpu, {}, {}, demand.weight, demand.memory_bytes / cache_speedups.at(level)};
      // A transfer that is waited for takes a trip more.
      const std::uint64_t batch = point.is_latency() ? 1 : point.batch;
      if (batch > 0)
        demand.core_seconds =
            (level > 0 ? 10e-9 : model_.latency_seconds(cpu, far)) / static_cast<double>(batch) / size;
      demands.push_back(demand);
    }
  }
  return demands;
}

ModelExecutor::Flows ModelExecutor::transfer_flows(const Point& point) const {
  const std::vector<Stream> streams = streams_of(point);
  std::vector<MachineModel::Demand> demands = demands_of(point, streams);
  std::vector<double> rates = model_.rates_of(demands);
  for (std::size_t index = 0; index < demands.size(); ++index) {
    if (std::exchange(demands[index].weight, 1) == 0 && demands[index].gpu)
      rates[index] = model_.rates_of({demands[index]}).front();  // it takes turns
  }
  const auto size = static_cast<double>(point.transfer_bytes());
  Flows flows;
  auto rate = rates.begin();
  for (const Stream& stream : streams) {
    const Flow& flow = point.placement->flows[stream.flow];
    if (flow.role == Role::answer) continue;
    FlowTiming& timing = flows.emplace_back(FlowTiming{.hz = hz, .flow = stream.flow});
    const std::uint64_t blocks = stream.layout.blocks * stream.layout.width;
    const std::size_t units = flow.gpu ? flow.gpu->lanes(blocks) : stream.cpus.size();
    double total = 0;
    for (std::size_t unit = 0; unit < units; ++unit, ++rate) {
      const double share = flow.gpu ? static_cast<double>(blocks) / static_cast<double>(units)
                                    : static_cast<double>(divide_up(blocks - unit, units));
      const double seconds = size * share / *rate;
      timing.core_ticks.push_back(
          static_cast<std::uint64_t>(seconds * 1e12));  // in picoseconds, until a count scales them
      timing.figure_seconds = std::max(timing.figure_seconds, seconds);
      total += *rate;
    }
    // On a GPU, the faster take more.
    if (flow.gpu)
      timing.figure_seconds = size * static_cast<double>(point.is_latency() ? units : blocks) / total;
    if (point.has_span())
      timing.figure_seconds =
          size / total * static_cast<double>(flow.gpu && flow.gpu->takes_turns ? units : 1);
  }
  return flows;
}

ModelExecutor::Flows ModelExecutor::chase_flows(const Point& point) const {
  const Placement& placement = *point.placement;
  Flows flows{{{1}, hz}};
  double& seconds = flows.front().figure_seconds;
  if (const Flow& flow = placement.flows.front(); flow.gpu) {
    const Gpu& gpu = machine_.gpus.at(flow.gpu->index);
    seconds = model_.gpu_latency_seconds(gpu.index, placement.place_of(flow, Arena::source)) *
              (point.chase.is_cold ? 1 : share_of_gpu_latency(gpu, point.size_bytes));
    return flows;
  }
  const int cpu = placement.flows.front().cpus.front();
  if (point.kind == PointKind::pairs) {
    const Cpu& one = *machine_.find_cpu(cpu);
    const Cpu& other = *machine_.find_cpu(placement.flows.back().cpus.front());
    const bool share_cache =
        machine_.last_cache_of(one.id) == machine_.last_cache_of(other.id) && one.node == other.node;
    seconds = (one.core == other.core ? 8e-9
               : share_cache          ? 25e-9
                                      : 70e-9) +
              (one.socket == other.socket ? 0 : model_.link_seconds());
    return flows;
  }
  const int node = placement.source_node(placement.flows.front());
  const int level = point.chase.is_cold ? 0 : level_serving(cpu, point.size_bytes);
  if (point.secondary == Secondary::read) {
    seconds = static_cast<double>(point.iteration_bytes()) /
              (level > 0 ? model_.core_rate() * cache_speedups.at(level)
                         : model_.rates_of({{cpu, Place::node(node)}}).front());
    return flows;
  }
  const std::vector<MachineModel::Demand> traffic = demands_of(point, streams_of(point));
  std::vector<double> rates = model_.rates_of(traffic);
  for (double& rate : rates) rate *= point.traffic.percent / 100;
  seconds = level > 0 ? cache_seconds.at(level) : model_.latency_seconds(cpu, node, traffic, rates);
  for (FlowTiming& timing : transfer_flows(point))
    flows.emplace_back(std::move(timing)).figure_seconds /= std::max(point.traffic.percent / 100, 1e-9);
  return flows;
}

const ModelExecutor::Flows& ModelExecutor::flows_of(const Point& point) {
  Flows& flows = known_[{point.placement.get(), point.secondary, point.solo, point.size_bytes, point.blocks,
                         point.batch, point.cache, point.traffic.percent}];
  if (flows.empty()) flows = point.is_of_transfers() ? transfer_flows(point) : chase_flows(point);
  return flows;
}

Sample ModelExecutor::sample(const SampleRequest& request) {
  const Point& point = *request.point;
  const auto size = static_cast<double>(point.transfer_bytes());
  if (model_.advance_to(seconds_)) known_.clear();
  const double trips = point.kind == PointKind::pairs ? 2 * bounced_lines : 1;
  Sample found{.flows = flows_of(point)};
  double span = point.kind == PointKind::load ? Traffic::span_seconds : point.span_seconds;
  for (const FlowTiming& timing : point.kind == PointKind::flows ? found.flows : Flows()) {
    const Flow& flow = point.placement->flows[timing.flow];
    span = std::max(span, static_cast<double>(least_transfers(point, flow)) *
                              point.transfers_in(point.layout_of(flow)) * timing.figure_seconds);
  }
  for (FlowTiming& timing : found.flows) {
    const bool is_on_gpu = point.placement->flows[timing.flow].gpu.has_value();
    const double ticks_of_figure = is_on_gpu && !point.has_span() && point.is_of_transfers()
                                       ? timing.figure_seconds * 1e12
                                       : static_cast<double>(std::ranges::max(timing.core_ticks));
    const double factor = std::max(1 + noise_ * std::normal_distribution<double>()(random_), 0.1);
    timing.figure_seconds *= factor;
    const double seconds =
        point.has_span() ? span : timing.figure_seconds * static_cast<double>(request.count) * trips;
    for (std::uint64_t& ticks : timing.core_ticks)
      ticks = 1 + static_cast<std::uint64_t>(
                      seconds * hz *
                      (point.has_span() && !is_on_gpu ? 1 : static_cast<double>(ticks) / ticks_of_figure));
    if (point.has_span() && (point.kind == PointKind::flows || timing.flow > 0))
      timing.moved_bytes = std::floor(span / timing.figure_seconds) * size;
    found.seconds = std::max(found.seconds, seconds);
    found.trial_seconds = timing.figure_seconds;
  }
  found.figure_seconds = figure_seconds(point, found.flows);
  if (point.is_of_transfers()) found.trial_seconds = found.figure_seconds;
  if (point.is_latency())
    found.tail = {{{static_cast<float>(1.3 * found.figure_seconds), request.count}}, request.count};
  found.wall_seconds = found.seconds + meeting_seconds;

  double run_seconds = found.seconds * 1.25;  // with the least warm-up
  if (point.kind == PointKind::ladder || point.kind == PointKind::load) {
    if (linked_.insert(point.size_bytes).second)
      seconds_ += work_seconds(*point.placement, 0, Arena::source, static_cast<double>(point.size_bytes),
                               linking_rate);
    run_seconds +=
        static_cast<double>(point.warming_lines() * point.placement->line_bytes) / model_.core_rate();
  }
  if (point.is_of_transfers() || (point.kind == PointKind::load && point.has_span())) {
    const FlowTiming& last = found.flows.back();
    const Operation operation = point.placement->flows[last.flow].operation;
    const auto slots = static_cast<double>(point.layout().iterations());
    // To go once round its ranges.
    const double round_seconds =
        last.figure_seconds * slots *
        static_cast<double>(point.has_span() ? point.blocks_of(point.placement->flows[last.flow]) : 1);
    const bool dirties = point.cache == CacheMode::cold && point.dirties_caches(request.kernel, operation) &&
                         !point.is_latency();
    const double unpaced = point.kind == PointKind::load ? point.traffic.percent / 100 : 1;
    const bool is_fast =
        static_cast<double>(point.layout().stride_bytes) * slots / (round_seconds * unpaced) > gb &&
        unpaced > 0;
    const double settling = std::exchange(caches_are_dirty_, dirties) != dirties && is_fast
                                ? (traits_of(operation).copies ? 0.25 : 0.5)
                                : 0;
    const double share = settling + run_seconds / round_seconds;
    run_seconds += settling * round_seconds * unpaced;
    // What was written is read and blanked, and what was read is summed or taken out of the caches.
    work_on_ranges(point, Arena::destination, 2 * share, model_.core_rate());
    if (point.has_span() || operation == Operation::read)
      work_on_ranges(point, Arena::source, share, model_.core_rate());
  }
  seconds_ += run_seconds + 2 * meeting_seconds;
  return found;
}

Batch ModelExecutor::take(std::span<const SampleRequest> requests, bool is_first) {
  const Point& first = *requests.front().point;
  caches_are_dirty_ = false;
  Batch batch;
  for (const SampleRequest& request : first.has_span() ? requests.first(1) : requests)
    batch.samples.push_back(sample(request));
  if (is_first && first.kind != PointKind::pairs) {
    for (int pass = 0; pass < 2; ++pass) work_on_ranges(first, Arena::destination, 1, model_.core_rate());
  }
  seconds_ += (first.kind == PointKind::pairs || first.kind == PointKind::ladder ? 1 : 3) * meeting_seconds;
  return batch;
}

std::vector<std::uint64_t> ModelExecutor::try_out(
    const Point& point, const std::function<std::vector<std::uint64_t>(const TakeSample&)>& trial) {
  caches_are_dirty_ = false;
  std::vector<std::uint64_t> choices = trial([&](const SampleRequest& request) { return sample(request); });
  if (point.kind == PointKind::transfer) work_on_ranges(point, Arena::destination, 1, model_.core_rate());
  return choices;
}

}  // namespace xferbench
