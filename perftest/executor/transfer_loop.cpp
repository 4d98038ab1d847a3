#include "perftest/executor/transfer_loop.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <thread>

#include "utils/lists.hpp"

namespace xferbench {

TransferLoop::TransferLoop(PeResources& resources, const Point& point, std::uint64_t done)
    : resources_(resources), point_(point), streams_(streams_of(point)), cores_(1), done_(done) {
  const Placement& placement = resources.placement();
  const std::vector<int>& cpus = resources.workers().cpus();
  // Blocks can share a lane only where they all make the same count, and have their cores to themselves.
  const bool lane_a_block = point.has_span() || placement.flows_of(resources.pe()).size() > 1;
  for (const Stream& stream : streams_) {
    if (placement.flows[stream.flow].pe != resources.pe()) continue;
    const std::uint64_t lanes = lane_a_block ? stream.layout.blocks : stream.cpus.size();
    for (std::uint64_t index = 0; index < lanes; ++index) {
      const auto worker = static_cast<std::size_t>(
          std::find(cpus.begin(), cpus.end(), stream.cpus[index % stream.cpus.size()]) - cpus.begin());
      if (cores_.size() <= worker) cores_.resize(worker + 1);
      cores_[worker].lanes.push_back(make_lane(stream, index, lanes));
    }
  }
  attach_engine();
}

TransferLoop::Lane TransferLoop::make_lane(const Stream& stream, std::uint64_t index,
                                           std::uint64_t lanes) const {
  const Placement& placement = resources_.placement();
  const HostMemory& memory = resources_.memory();
  const Flow& flow = placement.flows[stream.flow];
  const Flow& awaited = placement.flows[flow.awaited.value_or(stream.flow)];
  const bool relays = point_.has_span() && flow.awaited;
  const bool sends_no_signals = relays || (point_.is_reference() && flow.operation == Operation::put_signal);
  Lane lane{.stream = &stream, .flow = &flow, .first_awaited = placement.first_signal(awaited)};
  Walk& walk = lane.walk = {.layout = stream.layout,
                            .core = index,
                            .cores = lanes,
                            .done = done_,
                            .is_hot = point_.cache == CacheMode::hot,
                            .batch = flow.operation == Operation::await_signal ? 0 : point_.batch,
                            .operation = sends_no_signals ? Operation::put : flow.operation,
                            .peer = flow.peer,
                            .first_signal = placement.first_signal(flow.destination ? flow : awaited)};
  if (point_.kind == PointKind::atomic && placement.flows.size() > 1)
    walk.layout.region_bytes = 0;  // one word for all

  // A PE that passes data on takes it from where it has arrived.
  const Arena from = relays && passes_on(flow) ? Arena::destination : Arena::source;
  const std::optional<End> to = flow.operation == Operation::receive ? awaited.destination : flow.destination;
  const std::uint64_t source =
      memory.range_start(from, flow.source.value_or(End{}).range) + stream.source_start;
  const std::uint64_t destination =
      memory.range_start(Arena::destination, to.value_or(End{}).range) + stream.destination_start;
  walk.remote_range = walk.is_at_destination() ? source : destination;
  if (to && traits_of(flow.operation).copies)
    walk.local_range = walk.is_at_destination() ? memory.own(Arena::destination).data() + destination
                                                : memory.own(from).data() + source;
  if (relays) {
    const std::uint64_t credit_word =
        (feeds_relay(flow) ? flow : awaited).source.value().range * placement.signal_words + index;
    lane.partner = awaited.pe;
    lane.own_word = feeds_relay(flow) ? credit_word : index;
    lane.partners_word = feeds_relay(flow) ? index : credit_word;
  }
  return lane;
}

// One engine serves all the PE's flows, so that they share its helpers. It numbers its blocks across the
// cores.
void TransferLoop::attach_engine() {
  std::vector<Core*> busy;
  for (Core& core : cores_) {
    if (!core.lanes.empty()) busy.push_back(&core);
  }
  std::uint64_t blocks = 0;
  for (std::size_t index = 0; index < busy.size(); ++index) {
    std::uint64_t next = index;
    for (Lane& lane : busy[index]->lanes) {
      Walk& walk = lane.walk;
      walk.block_shift = next - walk.core;
      next += divide_up(walk.layout.blocks - walk.core, walk.cores) * busy.size();
    }
    blocks = std::max(blocks, next - busy.size() + 1);
  }
  if (busy.empty()) return;
  engine_ =
      resources_.make_engine(point_, busy.size(), blocks,
                             first_of(resources_.placement().locations[resources_.pe()].helper_cpus, blocks));
  for (std::size_t index = 0; index < busy.size(); ++index) busy[index]->context = &engine_->context(index);
}

void TransferLoop::start_at(const std::function<std::uint64_t(const Layout&)>& first_slot) {
  for (Core& core : cores_) {
    for (Lane& lane : core.lanes) lane.walk.first_slot = first_slot(lane.walk.layout);
  }
}

void TransferLoop::begin(const Kernel* kernel, std::uint64_t count) {
  for (Core& core : cores_) {
    if (kernel != nullptr && core.context != nullptr) core.context->use(*kernel);
    for (Lane& lane : core.lanes) {
      lane.walk.count = count;
      lane.run_slot = lane.walk.first_slot;
      lane.run_transfers = 0;
      lane.in_span = 0;
    }
  }
}

void TransferLoop::note_made(Lane& lane, std::uint64_t count) {
  lane.run_transfers += count;
  lane.walk.done += count;
  lane.walk.first_slot = (lane.walk.first_slot + count) % lane.walk.layout.slots;
}

// Returns the transfers that it has completed: none where a relay must wait.
std::uint64_t TransferLoop::advance(Core& core, Lane& lane) {
  constexpr std::uint64_t signals_ahead = 4;
  Walk& walk = lane.walk;
  walk.count = lane.partner ? transfers_per_signal(walk.layout.size_bytes) : core.step * lane.stream->weight;
  if (lane.partner) {
    const std::uint64_t lead = feeds_relay(*lane.flow) ? signals_ahead * walk.count : 0;
    const std::uint64_t needed = walk.done + walk.count;
    if (needed > lead && !core.context->test({lane.own_word, needed - lead})) return 0;
  }
  core.context->stream(walk);
  note_made(lane, walk.count);
  if (lane.partner)
    core.context->put_signal_nbi({.pe = *lane.partner, .block = walk.core + walk.block_shift},
                                 {lane.partners_word, walk.done});
  return walk.count;
}

void TransferLoop::run_span(Core& core, std::uint64_t span_ticks) const {
  const bool shares_cpu = resources_.placement().locations[resources_.pe()].shares_cpus;
  const std::uint64_t start = resources_.stopwatch().start_ticks();
  const std::uint64_t end = start + span_ticks;
  double made_so_far = 0;
  for (std::uint64_t before = start, cycle_start = start;;) {
    Lane& lane = core.lanes[core.next];
    const auto made = static_cast<double>(advance(core, lane));
    const std::uint64_t now = std::max(read_ticks(), before + 1);
    if (++core.next == core.lanes.size()) {
      // Steps are long enough to hide their fence, and short against the span.
      const std::uint64_t cycle_ticks = now - std::exchange(cycle_start, now);
      if (cycle_ticks < span_ticks / 32 && !lane.partner) core.step *= 2;
      if (cycle_ticks > span_ticks / 8) core.step = std::max<std::uint64_t>(core.step / 2, 1);
      core.next = 0;
    }
    if (now >= end) {
      // The last step counts for its part within the span. Past the end it may have had the machine to
      // itself, so it is never taken to be faster than those before it.
      double pace = made / static_cast<double>(now - before);
      if (made_so_far > 0) pace = std::min(pace, made_so_far / static_cast<double>(before - start));
      lane.in_span += pace * static_cast<double>(end - before);
      return;
    }
    lane.in_span += made;
    made_so_far += made;
    before = now;
    if (shares_cpu) std::this_thread::yield();
  }
}

// A core that has fallen behind takes several steps at once, which hides more of their fence.
void TransferLoop::run_paced(Core& core, std::uint64_t span_ticks, double steps_per_tick,
                             double head_start) const {
  const std::uint64_t start = resources_.stopwatch().start_ticks();
  const std::uint64_t end = start + span_ticks;
  const double most_at_once = std::max(steps_per_tick * static_cast<double>(span_ticks) / 32, 1.0);
  double steps = -head_start;
  for (std::uint64_t now = read_ticks(); now < end;) {
    const double due = static_cast<double>(now - start) * steps_per_tick - steps;
    if (due < 1) {
      relax_cpu();
      now = read_ticks();
      continue;
    }
    core.step = static_cast<std::uint64_t>(std::min(due, most_at_once));
    steps += static_cast<double>(core.step);
    for (Lane& lane : core.lanes) advance(core, lane);
    const std::uint64_t before = std::exchange(now, std::max(read_ticks(), now + 1));
    const double share_in_span =
        static_cast<double>(std::min(now, end) - before) / static_cast<double>(now - before);
    for (Lane& lane : core.lanes) lane.in_span += share_in_span * static_cast<double>(lane.walk.count);
  }
}

std::vector<FlowTiming> TransferLoop::time(const Kernel* kernel, std::uint64_t count, const Job& job) {
  begin(kernel, count);
  const std::vector<std::uint64_t> ticks =
      resources_.stopwatch().time(cores_.size(), [&](std::size_t worker) { job(cores_[worker], worker); });
  done_ += count;
  for (Core& core : cores_) {
    for (Lane& lane : core.lanes) note_made(lane, count);
  }
  return timings_of(ticks, {count});
}

std::vector<FlowTiming> TransferLoop::run(const Kernel* kernel, const RunLimit& limit) {
  if (limit.count > 0) {
    return time(kernel, limit.count, [&](Core& core, std::size_t) {
      for (const Lane& lane : core.lanes) {
        // A reference sends no signals to wait for.
        if (!point_.is_reference() || lane.flow->role != Role::answer) core.context->stream(lane.walk);
      }
    });
  }
  begin(kernel, 0);
  const double hz = resources_.timer().hz;
  const auto span_ticks = static_cast<std::uint64_t>(limit.seconds * hz) + 1;
  const auto job = [&](std::size_t worker) {
    if (cores_[worker].lanes.empty()) return;
    if (!limit.pace) return run_span(cores_[worker], span_ticks);
    // Out of step with each other, or their bursts would all come at once.
    run_paced(cores_[worker], span_ticks, *limit.pace / hz,
              (static_cast<double>(worker) + 0.5) / static_cast<double>(cores_.size()));
  };
  return timings_of(resources_.stopwatch().time(cores_.size(), job, true),
                    {.seconds = static_cast<double>(span_ticks) / hz});
}

std::vector<FlowTiming> TransferLoop::timings_of(const std::vector<std::uint64_t>& ticks,
                                                 const RunLimit& limit) {
  constexpr double fewest_transfers = 1e-3;  // keeps a figure finite, in a span that proves too short
  const auto size_bytes = static_cast<double>(point_.transfer_bytes());
  const double hz = resources_.timer().hz;
  std::map<std::size_t, FlowTiming> by_flow;
  for (std::size_t worker = 0; worker < cores_.size(); ++worker) {
    for (const Lane& lane : cores_[worker].lanes) {
      const std::size_t cores = lane.stream->cpus.size();
      const Offload offload = cores_[worker].context->take_offload();
      FlowTiming& timing = by_flow[lane.stream->flow];
      timing.core_ticks.resize(cores);
      timing.core_ticks[lane.walk.core % cores] = ticks[worker];
      timing.moved_bytes += lane.in_span * size_bytes;
      timing.waiting_seconds += static_cast<double>(offload.waiting_ticks) / hz / static_cast<double>(cores);
      timing.submissions += offload.submissions;
    }
  }
  std::vector<FlowTiming> timings;
  for (auto& [flow, timing] : by_flow) {
    timing.flow = flow;
    timing.hz = hz;
    timing.figure_seconds = limit.count > 0
                                ? timing.slowest_seconds() / static_cast<double>(limit.count)
                                : limit.seconds / std::max(timing.moved_bytes / size_bytes, fewest_transfers);
    timings.push_back(std::move(timing));
  }
  return timings;
}

std::string TransferLoop::check_reads() {
  const auto check = [&](std::size_t worker) {
    Core& core = cores_[worker];
    const Lane* reader = nullptr;
    for (const Lane& lane : core.lanes) {
      if (lane.flow->operation != Operation::read) continue;
      reader = &lane;
      const Layout& layout = lane.walk.layout;
      for (std::uint64_t block = lane.walk.core; block < layout.blocks; block += lane.walk.cores) {
        for (std::uint64_t step = 0; step < std::min(lane.run_transfers, layout.slots); ++step) {
          const std::uint64_t offset = lane.stream->source_start + layout.shape.source_offset +
                                       layout.offset_of(block, (lane.run_slot + step) % layout.slots);
          core.read_sum += divide_up(lane.run_transfers - step, layout.slots) *
                           pattern_sum(offset, layout.size_bytes, origin_of(*lane.flow));
        }
      }
    }
    if (reader != nullptr && core.context->checksum() != core.read_sum)
      core.fault = fmt::format(
          "wrong data on PE {}, block {}: its loads from PE {} add up to {:#x}, expected {:#x}",
          resources_.pe(), reader->walk.core, reader->flow->peer, core.context->checksum(), core.read_sum);
  };
  const std::vector<Flow>& flows = resources_.placement().flows;
  if (std::any_of(flows.begin(), flows.end(),
                  [](const Flow& flow) { return flow.operation == Operation::read; }))
    resources_.workers().run(cores_.size(), check);
  const auto faulty =
      std::find_if(cores_.begin(), cores_.end(), [](const Core& core) { return !core.fault.empty(); });
  return faulty == cores_.end() ? "" : faulty->fault;
}

}  // namespace xferbench
