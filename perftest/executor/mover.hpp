#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "perftest/plan/sample.hpp"

namespace xferbench {

// When a run ends: after `count` transfers of each block, or else after `seconds`.
struct RunLimit {
  std::uint64_t count = 0;
  double seconds = 0;
  std::optional<double> pace;  // with `seconds`: how often a core goes through its lanes in a second, at most
  bool checks_arrivals = false;  // a GPU that gets a signal compares the transfer at once, and blanks it
};

// The transfers that have been made in one region of a flow's layout.
struct RegionProgress {
  std::size_t flow = 0;
  std::uint64_t region = 0;
  std::uint64_t transfers = 0;
};

// What one PE's blocks have done in runs of a count, as signals and atomics have counted it.
struct CountedWork {
  AtomicTally tally;
  std::uint64_t each_block = 0;
};

// Runs those flows of one point that one process runs, and times them: on its cores, or on its host's GPUs.
class Mover {
 public:
  virtual ~Mover() = default;

  // Where the next run begins. Otherwise it goes on where the last one ended.
  virtual void start_at(const std::function<std::uint64_t(const Layout&)>& first_slot) = 0;

  // Collective over the active PEs. In a run of `seconds`, a flow's `figure_seconds` is that span over the
  // transfers that all its blocks made within it.
  virtual Sample run(const Kernel* kernel, const RunLimit& limit) = 0;

  // Holds the sum of all that was loaded against the sources' patterns. Describes that, or any other wrong
  // data that was found on the way; empty if there is none.
  virtual std::string check_reads() = 0;

  [[nodiscard]] virtual std::vector<RegionProgress> progress() const = 0;
  [[nodiscard]] virtual CountedWork counted_work() const { return {}; }
};

}  // namespace xferbench
