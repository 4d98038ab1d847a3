#include "perftest/measure/walker.hpp"

#include "perftest/measure/arenas.hpp"
#include "perftest/measure/shuffled_order.hpp"
#include "utils/checked.hpp"
#include "utils/text.hpp"
#include "utils/units.hpp"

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

Walker::Walker(Rig& rig, const Point& point)
    : rig_(rig),
      point_(point),
      layout_(point.layout()),
      drives_(!point.test->signals() || rig.pe() == rig.placement().profiled().pe),
      engine_(rig.make_engine(point)),
      lanes_(point.core_count(rig.pe())) {
  const std::optional<Route> route = rig.own_route();
  const std::span<std::byte> local =
      rig.heap().own(point.test->direction == Direction::to_peer ? Arena::source : Arena::destination);
  rig.workers().run(lanes_.size(), [&](std::size_t core) {
    lanes_[core].work = {&point, layout_, route ? route->peer : 0, local.data(), core, lanes_.size()};
    if (point.is_latency()) lanes_[core].latencies = std::make_unique<Histogram>();
  });
  rig.heap().clear_signals();
  engine_->barrier(rig.active());
}

template <class Job>
Sample Walker::time_lanes(const Kernel* kernel, std::uint64_t count, Job job) {
  for (Lane& lane : lanes_) {
    lane.work.done = done_;
    lane.work.count = count;
    if (kernel != nullptr) engine_->context(lane.work.core).use(*kernel);
  }
  done_ += count;
  return rig_.stopwatch().time(lanes_.size(),
                               [&](std::size_t core) { job(engine_->context(core), lanes_[core]); });
}

Reading Walker::run(const Kernel* kernel, std::uint64_t count) {
  Reading reading{time_lanes(kernel, count, [&](Context& context, Lane& lane) {
    if (point_.is_latency()) return time_singly(context, lane);
    return drives_ ? context.stream(lane.work) : await_signals(context, lane.work);
  })};
  for (const Lane& lane : lanes_) {
    const Offload offload = engine_->context(lane.work.core).take_offload();
    reading.offload.submissions += offload.submissions;
    reading.offload.waiting_ticks += offload.waiting_ticks;
  }
  if (point_.is_latency()) {
    reading.pe_figures = rig_.active().all_gather(drives_ ? median_latency() : 0.0, rig_.heap().waiting());
  } else {
    for (const double seconds : reading.sample.pe_seconds)
      reading.pe_figures.push_back(seconds / static_cast<double>(count));
  }
  return reading;
}

void Walker::warm_up(const Kernel* kernel, std::uint64_t loop_count) {
  // A cold kernel must first fill the caches with its own dirty lines, or its write-backs would fall outside
  // the timed span. A quarter of both arenas, or half of one, is twice the caches.
  const bool fills_caches = point_.cache == CacheMode::cold && !point_.is_latency();
  const std::uint64_t count =
      divide_up(fills_caches ? layout_.slots : loop_count, point_.test->has_one_end() ? 2 : 4);
  const std::uint64_t first = point_.runs_at_memory_speed() ? count : std::min(count, loop_count);
  const double seconds_each = run(kernel, first).slowest_figure();
  // Under 1 GB/s, write-backs hold nothing up, and the rest would take seconds.
  const bool is_fast = static_cast<double>(layout_.stride_bytes) / seconds_each > gb;
  if (is_fast && first < count) run(kernel, count - first);
  all_latencies_.clear();
}

void Walker::await_signals(Context& context, const Work& work) const {
  for (std::uint64_t block = work.core; block < layout_.blocks; block += work.cores) {
    context.wait_until({block, work.done + work.count});
  }
}

void Walker::prove_signals(const Kernel* kernel) {
  const int rounds = layout_.size_bytes <= mib ? 32 : 2;
  const std::span<std::byte> destination = rig_.heap().own(Arena::destination);
  for (int round = 0; round < rounds; ++round) {
    time_lanes(kernel, 1, [&](Context& context, Lane& lane) {
      if (drives_) return context.stream(lane.work);
      for_each_stretch(lane.work, [&](const Stretch& stretch) {
        const std::uint64_t offset = layout_.offset_of(stretch.block, stretch.slot);
        context.wait_until({stretch.block, stretch.done + 1});
        const std::string wrong = check_and_blank_one(
            destination, layout_, {offset, offset, rig_.placement().profiled().pe}, rig_.pe());
        flush_from_caches(&destination[offset], layout_.size_bytes);
        if (!wrong.empty() && lane.fault.empty()) lane.fault = "when the signal came there was " + wrong;
      });
    });
    rig_.heap().synchronise();
  }
}

void Walker::check_reads() {
  rig_.workers().run(lanes_.size(), [&](std::size_t core) {
    const int peer = lanes_[core].work.peer;
    std::uint64_t expected = 0;
    for (std::uint64_t block = core; block < layout_.blocks; block += lanes_.size()) {
      for (std::uint64_t slot = 0; slot < std::min(done_, layout_.slots); ++slot) {
        const std::uint64_t visits = divide_up(done_ - slot, layout_.slots);
        expected += visits * pattern_sum(layout_.offset_of(block, slot), layout_.size_bytes, peer);
      }
    }
    const std::uint64_t found = engine_->context(core).checksum();
    if (found == expected) return;
    lanes_[core].fault =
        fmt::format("wrong data on PE {}, block {}: its loads from PE {} add up to {:#x}, expected {:#x}",
                    rig_.pe(), core, peer, found, expected);
  });
}

// This PE's side stays in the first slot, and so in the cache. Only the peer's side walks.
void Walker::time_singly(Context& context, Lane& lane) const {
  const Test& test = *point_.test;
  const ShuffledOrder order(layout_.slots);
  for_each_stretch(lane.work, [&](const Stretch& stretch) {
    const std::uint64_t home = layout_.offset_of(stretch.block, 0);
    for (std::uint64_t index = 0; index < stretch.count; ++index) {
      const std::uint64_t far =
          layout_.offset_of(stretch.block, order.slot_at((stretch.slot + index) % layout_.slots));
      const Run run{lane.work.peer, lane.work.local_arena + home, far, layout_.size_bytes, 0, 1,
                    stretch.block};
      const Signal signal{stretch.block, stretch.done + index + 1};
      if (!drives_) {
        context.answer(run, signal);
        continue;
      }
      lane.latencies->add(test.signals() ? context.ticks_of_round_trip(run, signal)
                                         : context.ticks_of_transfer(test.direction, run));
      // The next get overwrites this one, so it is checked now.
      if (test.direction == Direction::from_peer && lane.fault.empty()) {
        lane.fault =
            check_and_blank_one(rig_.heap().own(Arena::destination), layout_, {home, far, run.pe}, rig_.pe());
      }
    }
  });
  context.quiet();
}

double Walker::latency_seconds(double ticks) const {
  return (ticks - timer_cost_ticks_) / (point_.test->signals() ? 2 : 1) / rig_.timer().hz;
}

double Walker::median_latency() {
  timer_cost_ticks_ = measure_timer_cost(rig_.timer());
  Histogram latencies;
  for (Lane& lane : lanes_) {
    latencies.add(*lane.latencies);
    lane.latencies->clear();
  }
  all_latencies_.add(latencies);
  return latency_seconds(latencies.median_between_steps(rig_.timer().step_ticks));
}

double Walker::p99_seconds() const {
  return all_latencies_.count() == 0 ? 0 : latency_seconds(all_latencies_.quantile(0.99));
}

std::string Walker::fault() const {
  std::vector<std::string> faults;
  faults.reserve(lanes_.size());
  for (const Lane& lane : lanes_) faults.push_back(lane.fault);
  return first_filled(faults);
}

}  // namespace xferbench
