#pragma once

#include "perftest/executor/latency_probe.hpp"
#include "perftest/executor/mover.hpp"
#include "perftest/executor/transfer_loop.hpp"

namespace xferbench {

// A PE's pinned cores, through the point's engine.
class CoreMover final : public Mover {
 public:
  // `done` is what the signals have counted so far.
  CoreMover(PeResources& resources, LatencyProbe& probe, const Point& point, std::uint64_t done)
      : resources_(resources), probe_(probe), point_(point), loop_(resources, point, done) {}

  void start_at(const std::function<std::uint64_t(const Layout&)>& first_slot) override {
    loop_.start_at(first_slot);
  }

  Sample run(const Kernel* kernel, const RunLimit& limit) override {
    if (point_.is_bandwidth())
      return resources_.stopwatch().agree(*point_.placement, loop_.run(kernel, limit));
    return point_.is_latency() ? probe_.time_transfers(loop_, kernel, limit.count)
                               : probe_.time_issue(loop_, kernel, limit.count);
  }

  std::string check_reads() override { return loop_.check_reads(); }

  [[nodiscard]] std::vector<RegionProgress> progress() const override {
    std::vector<RegionProgress> regions;
    for (const TransferLoop::Core& core : loop_.cores()) {
      for (const TransferLoop::Lane& lane : core.lanes)
        regions.push_back({lane.stream->flow, lane.walk.core, lane.walk.done});
    }
    return regions;
  }

  [[nodiscard]] CountedWork counted_work() const override {
    CountedWork work{{}, loop_.transfers_done()};
    for (const TransferLoop::Core& core : loop_.cores()) {
      const AtomicTally tally = core.context == nullptr ? AtomicTally() : core.context->tally();
      work.tally = {work.tally.fetched + tally.fetched, work.tally.left + tally.left};
    }
    return work;
  }

 private:
  PeResources& resources_;
  LatencyProbe& probe_;
  const Point& point_;
  TransferLoop loop_;
};

}  // namespace xferbench
