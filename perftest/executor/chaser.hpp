#pragma once

#include <map>

#include "perftest/executor/cycle.hpp"
#include "perftest/executor/pe_resources.hpp"
#include "perftest/plan/point.hpp"

namespace xferbench {

// The chases of one PE, in its source arena. Each working set has a cycle in another word of the lines, so
// that all fit the arena of the largest.
class Chaser {
 public:
  explicit Chaser(PeResources& resources)
      : resources_(resources), arena_(resources.memory().range(Arena::source, 0)) {}

  // Turns to the point's cycle, and links it if that has not been done. It goes on where it last ended.
  void take_up(const Point& point);

  // Visits the next lines in the cycle's order, but many at a time.
  void warm_up(std::uint64_t lines);
  // Drops from the caches the lines of the next loads, or of all since the last call.
  void flush_ahead(std::uint64_t loads) const;
  void flush_behind();

  void chase(std::uint64_t loads);

  // Collective over the active PEs. Times the point's kernel as it reads the working set, or the next slices
  // of a cold one.
  FlowTiming time_reads(const Point& point, std::uint64_t count);

  // Describes the first chase that did not end where it must, or read that gave a wrong sum, since the last
  // call. Empty if there is none.
  std::string take_fault();

 private:
  struct Course {
    Cycle cycle;
    std::byte* start = nullptr;
    std::uint64_t word = 0;  // of each line
    std::uint64_t position = 0;
    std::uint64_t flushed = 0;   // up to this position
    const void* link = nullptr;  // where the chase has come to
    std::uint64_t next_slice = 0;
  };

  Course lay_out(std::uint64_t bytes);
  [[nodiscard]] const void** link_in(const Course& course, std::uint64_t line) const;
  void flush(std::uint64_t position, std::uint64_t loads) const;
  void check_position();

  PeResources& resources_;
  std::span<std::byte> arena_;
  std::uint64_t line_bytes_ = resources_.placement().line_bytes;
  std::map<std::uint64_t, Course> courses_;  // by size
  Course* course_ = nullptr;
  // What is still free.
  std::uint64_t next_word_ = 0;
  std::uint64_t next_offset_ = 0;
  std::string fault_;
};

}  // namespace xferbench
