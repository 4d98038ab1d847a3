#include "perftest/executor/latency_probe.hpp"

#include <algorithm>

#include "kernels/shuffled_order.hpp"

namespace xferbench {
namespace {

// What a span with nothing in it reads.
double measure_timer_cost(const Timer& timer) {
  Histogram readings;
  for (int turn = 0; turn < 1000; ++turn) {
    const std::uint64_t begin = read_ticks();
    readings.add(read_ticks() - begin);
  }
  return readings.median_between_steps(timer.step_ticks);
}

}  // namespace

Tail TimedTransfers::tail() const {
  Tail found{.transfers = ticks.count()};
  ticks.for_each_in_upper_half(
      [&](double read, std::uint64_t times) { found.counts.emplace_back(seconds_of(read), times); });
  return found;
}

// A PE has one flow here, and so each core one lane.
void LatencyProbe::run(TransferLoop::Core& core, Histogram& latencies) const {
  const TransferLoop::Lane& lane = core.lanes.front();
  const Walk& walk = lane.walk;
  const Layout& layout = walk.layout;
  const ShuffledOrder order(layout.slots);
  walk.for_each_stretch(
      [&](std::uint64_t block, std::uint64_t slot, std::uint64_t count, std::uint64_t done) {
        const std::uint64_t home = layout.offset_of(block, 0);
        for (std::uint64_t index = 0; index < count; ++index) {
          const std::uint64_t far = layout.offset_of(block, order.slot_at(slot + index, block));
          const bool receives = walk.operation == Operation::receive;
          const PeerTransfers one{walk.peer,
                                  walk.local_range + (receives ? far : home) + walk.local_lead(),
                                  walk.remote_range + far + walk.remote_lead(),
                                  layout.size_bytes,
                                  0,
                                  1,
                                  block};
          if (receives) {
            core.context->ticks_of_transfer(walk.operation, one);
            continue;
          }
          const Signal sent{walk.first_signal + block, done + index + 1};
          const Signal awaited{lane.first_awaited + block, sent.value};
          if (lane.flow->role == Role::answer) {
            core.context->answer(one, sent, awaited);
            continue;
          }
          latencies.add(lane.flow->awaited ? core.context->ticks_of_round_trip(one, sent, awaited)
                                           : core.context->ticks_of_transfer(walk.operation, one));
          // The next get overwrites this one, so it is checked now.
          if (traits_of(walk.operation).pulls && core.fault.empty())
            core.fault =
                resources_.memory().compare_one(walk.local_range, layout, {home, far, origin_of(*lane.flow)});
        }
      });
  core.context->quiet();
}

Sample LatencyProbe::time_transfers(TransferLoop& loop, const Kernel* kernel, std::uint64_t count) {
  if (by_core_.size() != loop.cores().size()) {
    by_core_.resize(loop.cores().size());
    resources_.workers().run(by_core_.size(),
                             [&](std::size_t core) { by_core_[core] = std::make_unique<Histogram>(); });
  }
  FlowTiming timing =
      loop.time(kernel, count,
                [&](TransferLoop::Core& core, std::size_t worker) { run(core, *by_core_[worker]); })
          .front();
  const Placement& placement = resources_.placement();
  const Timer& timer = resources_.timer();
  TimedTransfers timed{{},
                       timer.hz,
                       timer.step_ticks,
                       measure_timer_cost(timer),
                       placement.flows[timing.flow].awaited.has_value()};
  for (const auto& one : by_core_) {
    timed.ticks.add(*one);
    one->clear();
  }
  if (timed.ticks.count() > 0) timing.figure_seconds = timed.median_seconds();
  Sample sample = resources_.stopwatch().agree(placement, {timing});
  if (timing.flow == placement.profiled_flow) sample.tail = timed.tail();
  return sample;
}

Sample LatencyProbe::time_issue(TransferLoop& loop, const Kernel* kernel, std::uint64_t count) {
  std::vector<std::uint64_t> ticks(loop.cores().size(), 1);
  const auto issue = [&](TransferLoop::Core& core, std::size_t worker) {
    const Walk& walk = core.lanes.front().walk;
    if (core.lanes.front().flow->role == Role::answer) return core.context->stream(walk);
    // A core with several blocks has issued as many times the transfers.
    ticks[worker] = std::max<std::uint64_t>(
        core.context->ticks_of_issue(walk) / divide_up(walk.layout.blocks - walk.core, walk.cores), 1);
  };
  FlowTiming timing = loop.time(kernel, count, issue).front();
  timing.figure_seconds = static_cast<double>(*std::max_element(ticks.begin(), ticks.end())) / timing.hz /
                          static_cast<double>(count);
  return resources_.stopwatch().agree(resources_.placement(), {timing});
}

}  // namespace xferbench
