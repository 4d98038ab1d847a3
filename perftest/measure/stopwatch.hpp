#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "perftest/engine/group.hpp"
#include "perftest/measure/workers.hpp"
#include "perftest/plan/cluster.hpp"

namespace xferbench {

struct Sample {
  std::vector<std::uint64_t> core_ticks;  // this PE's, from the deadline to each core's completion
  std::vector<double> pe_seconds;         // the slowest core of each timed PE; the same on all of them
  double wall_seconds = 0;                // with the coordination; the same on all of them

  [[nodiscard]] double slowest_seconds() const {
    return *std::max_element(pe_seconds.begin(), pe_seconds.end());
  }
};

// Thrown on all timed PEs at once, when any of them has been asked to stop.
struct StopRequest {
  ExitStatus status;
};

// Starts all cores of the timed PEs of a host at one deadline. A core that is late lowers the figure, and
// none can raise it.
class Stopwatch {
 public:
  // `timed` are the PEs that call time(); `pe` is this one's number in the cluster, and `waiting` is how it
  // waits for slower ones.
  Stopwatch(const Group& timed, Workers& workers, const Cluster& cluster, int pe, Group::Wait waiting);

  // Collective. Runs `job` on the first `cores` workers.
  Sample time(std::size_t cores, const Workers::Job& job);

 private:
  [[nodiscard]] std::uint64_t agree_on_deadline() const;

  const Group& timed_;
  Workers& workers_;
  int host_;
  double hz_;
  Group::Wait waiting_;
};

}  // namespace xferbench
