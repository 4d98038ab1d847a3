#include "perftest/measure/stopwatch.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "utils/stop_signal.hpp"

namespace xferbench {
namespace {

struct ClockReading {
  std::int64_t host;
  std::uint64_t ticks;
};

struct Outcome {
  double seconds;
  double wall_seconds;
  ExitStatus stop;
};

struct Gate {
  alignas(unshared_bytes) std::atomic<std::size_t> arrived{0};
  alignas(unshared_bytes) std::atomic<std::uint64_t> deadline{0};
};

}  // namespace

Stopwatch::Stopwatch(const Group& timed, Workers& workers, const Cluster& cluster, int pe,
                     Group::Wait waiting)
    : timed_(timed),
      workers_(workers),
      host_(cluster.host_of_pe[pe]),
      hz_(cluster.host_of(pe).timer.hz),
      waiting_(waiting) {}

std::uint64_t Stopwatch::agree_on_deadline() const {
  // After the barrier every PE is awake, so the exchange of clocks takes well under the lead.
  timed_.barrier(Group::Wait::spinning);
  std::uint64_t latest = 0;
  for (const ClockReading& reading :
       timed_.all_gather(ClockReading{host_, read_ticks()}, Group::Wait::spinning)) {
    if (reading.host == host_) latest = std::max(latest, reading.ticks);
  }
  const double lead_seconds = 30e-6 + 60e-6 * std::log2(timed_.size()) + 2e-6 * timed_.size();
  return latest + static_cast<std::uint64_t>(lead_seconds * hz_);
}

Sample Stopwatch::time(std::size_t cores, const Workers::Job& job) {
  const std::uint64_t start_ns = monotonic_ns();
  Sample sample;
  sample.core_ticks.resize(cores);
  Gate gate;
  workers_.run(cores, [&](std::size_t core) {
    ++gate.arrived;
    if (core == 0) {
      spin_until([&] { return gate.arrived == cores; });
      try {
        gate.deadline = agree_on_deadline();
      } catch (...) {
        gate.deadline = 1;  // lets the other cores go
        throw;
      }
    }
    spin_until([&] { return gate.deadline != 0; });
    const std::uint64_t deadline = gate.deadline;
    while (read_ticks() < deadline) {
    }
    job(core);
    // A coarse timer may not have moved, and no transfer takes no time.
    sample.core_ticks[core] = std::max<std::uint64_t>(read_ticks() - deadline, 1);
  });
  const std::uint64_t slowest_ticks = *std::max_element(sample.core_ticks.begin(), sample.core_ticks.end());
  const Outcome mine{static_cast<double>(slowest_ticks) / hz_, seconds_since(start_ns),
                     stop_requested().value_or(ExitStatus::done)};
  for (const Outcome& outcome : timed_.all_gather(mine, waiting_)) {
    if (outcome.stop != ExitStatus::done) throw StopRequest{outcome.stop};
    sample.pe_seconds.push_back(outcome.seconds);
    sample.wall_seconds = std::max(sample.wall_seconds, outcome.wall_seconds);
  }
  return sample;
}

}  // namespace xferbench
