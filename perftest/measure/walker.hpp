#pragma once

#include <vector>

#include "perftest/measure/rig.hpp"
#include "utils/histogram.hpp"

namespace xferbench {

// One timed run of a walker.
struct Reading {
  Sample sample;
  // By active PE, and the same on all: the seconds of one iteration, or the median latency.
  std::vector<double> pe_figures;
  Offload offload;  // of all this PE's cores

  [[nodiscard]] double slowest_figure() const {
    return *std::max_element(pe_figures.begin(), pe_figures.end());
  }
};

// Takes an active PE's blocks round their arenas, from the first slot on, one timed run after another. Making
// one, and every call that moves data, is collective over the active PEs. `kernel` is null where the engine
// runs none.
class Walker {
 public:
  Walker(Rig& rig, const Point& point);

  // `count` transfers for each block.
  Reading run(const Kernel* kernel, std::uint64_t count);

  // Brings the caches to their steady state, and forgets the latencies so far.
  void warm_up(const Kernel* kernel, std::uint64_t loop_count);

  // Sends single transfers to a peer that is already waiting, and that checks each the moment its signal
  // comes.
  void prove_signals(const Kernel* kernel);

  // Holds each core's sum of all that `read` has loaded against the peer's pattern.
  void check_reads();

  [[nodiscard]] std::uint64_t transfers_done() const { return done_; }

  // Over all runs since the warm-up, less the timer's own cost.
  [[nodiscard]] double p99_seconds() const;
  [[nodiscard]] std::uint64_t timed_transfers() const { return all_latencies_.count(); }

  // Wrong data that was found along the way; empty if there was none.
  [[nodiscard]] std::string fault() const;

 private:
  struct alignas(unshared_bytes) Lane {
    Work work;
    std::unique_ptr<Histogram> latencies;
    std::string fault;
  };

  template <class Job>
  Sample time_lanes(const Kernel* kernel, std::uint64_t count, Job job);
  void await_signals(Context& context, const Work& work) const;
  void time_singly(Context& context, Lane& lane) const;
  double median_latency();
  [[nodiscard]] double latency_seconds(double ticks) const;

  Rig& rig_;
  const Point& point_;
  Layout layout_;
  bool drives_;  // false on the PE that waits for signals
  std::unique_ptr<Engine> engine_;
  std::vector<Lane> lanes_;
  std::uint64_t done_ = 0;
  Histogram all_latencies_;
  double timer_cost_ticks_ = 0;
};

}  // namespace xferbench
