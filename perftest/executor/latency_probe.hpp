#pragma once

#include <memory>
#include <vector>

#include "perftest/executor/transfer_loop.hpp"
#include "utils/histogram.hpp"

namespace xferbench {

// The times of one flow's transfers, as a timer has read them.
struct TimedTransfers {
  Histogram ticks;
  double hz = 0;
  std::uint64_t step_ticks = 0;
  double cost_ticks = 0;  // of reading the timer
  bool are_round_trips = false;

  // Of one way, less the timer's cost.
  [[nodiscard]] double seconds_of(double read) const {
    return (read - cost_ticks) / (are_round_trips ? 2 : 1) / hz;
  }
  [[nodiscard]] double median_seconds() const { return seconds_of(ticks.median_between_steps(step_ticks)); }
  [[nodiscard]] Tail tail() const;
};

// Times a loop's transfers one by one, or only their starts. Each call is collective over the active PEs.
class LatencyProbe {
 public:
  explicit LatencyProbe(PeResources& resources) : resources_(resources) {}

  // A flow's figure is its median, less the timer's own cost. This PE's side stays in the first slot, and so
  // in the cache; only the peer's side walks.
  Sample time_transfers(TransferLoop& loop, const Kernel* kernel, std::uint64_t count);

  // A flow's figure is the time to start one transfer.
  Sample time_issue(TransferLoop& loop, const Kernel* kernel, std::uint64_t count);

 private:
  void run(TransferLoop::Core& core, Histogram& latencies) const;

  PeResources& resources_;
  std::vector<std::unique_ptr<Histogram>> by_core_;
};

}  // namespace xferbench
