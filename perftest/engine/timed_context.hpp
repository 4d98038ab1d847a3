#pragma once

#include "perftest/engine/engine.hpp"

namespace xferbench {

// Builds the timed spans of a context from its operations. `Concrete` is final, so they are called directly.
template <class Concrete>
class TimedContext : public Context {
 public:
  void stream(const Work& work) final {
    const Point& point = *work.point;
    const std::uint64_t stride = point.cache == CacheMode::hot ? 0 : work.layout.stride_bytes;
    std::uint64_t pending = 0;
    for_each_stretch(work, [&](const Stretch& stretch) {
      for (std::uint64_t done = 0; done < stretch.count;) {
        const std::uint64_t left = stretch.count - done;
        const std::uint64_t count = point.batch == 0 ? left : std::min(left, point.batch - pending);
        const std::uint64_t offset = work.layout.offset_of(stretch.block, stretch.slot) + done * stride;
        start(*point.test,
              {work.peer, work.local_arena + offset, offset, point.size_bytes, stride, count, stretch.block},
              stretch.done + done);
        done += count;
        pending += count;
        if (pending != point.batch) continue;
        self().quiet();
        pending = 0;
      }
    });
    if (pending > 0) self().quiet();
  }

  std::uint64_t ticks_of_transfer(Direction direction, const Run& run) final {
    full_fence();  // or the caller's stores would drain inside the span
    const std::uint64_t begin = read_ticks();
    if (direction == Direction::to_peer) {
      self().put_nbi(run);
    } else {
      self().get_nbi(run);
    }
    self().quiet();
    return read_ticks() - begin;
  }

  std::uint64_t ticks_of_round_trip(const Run& run, Signal signal) final {
    full_fence();
    const std::uint64_t begin = read_ticks();
    self().put_signal_nbi(run, signal);
    spin_until([&] { return self().test(signal); });
    return read_ticks() - begin;
  }

  void answer(const Run& run, Signal signal) final {
    spin_until([&] { return self().test(signal); });
    self().put_signal_nbi(run, signal);
  }

 private:
  Concrete& self() { return static_cast<Concrete&>(*this); }

  // A block's signal counts its transfers.
  void start(const Test& test, Run run, std::uint64_t done) {
    if constexpr (requires { self().load(run); }) {
      if (test.has_one_end())
        return test.operation == Operation::loads ? self().load(run) : self().store(run);
    }
    if (!test.signals())
      return test.direction == Direction::to_peer ? self().put_nbi(run) : self().get_nbi(run);
    const std::uint64_t last = done + run.count;
    for (run.count = 1; done < last; run.local += run.stride_bytes, run.remote_offset += run.stride_bytes) {
      self().put_signal_nbi(run, {run.block, ++done});
    }
  }
};

}  // namespace xferbench
