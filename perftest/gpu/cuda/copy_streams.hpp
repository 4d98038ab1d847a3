#pragma once

#include <deque>
#include <vector>

#include "perftest/gpu/cuda/device.hpp"
#include "perftest/gpu/cuda/gpu_routine.hpp"

namespace xferbench {

// One run of a flow by the driver's own copies or a user's, with a stream for each block. Each group of
// copies ends in an event.
class CopyStreams {
 public:
  // It takes the device's streams from `first_stream` on. Without a routine, the driver copies.
  CopyStreams(CudaDevice& device, std::size_t first_stream, const GpuJob& job, GpuRoutine* routine);

  // Whether a run of a count needs a further hold.
  [[nodiscard]] bool has_more() const { return job_.span_ns == 0 && queued_ < each_; }

  // While the device is held.
  void queue_ahead();

  // The hold has ended before its release.
  void note_lost_hold();

  // Notes a group that has ended, and within a span queues the next. False once none is left.
  bool poll();

  // From the first release on, without the time between a last copy and the next release.
  [[nodiscard]] const std::vector<GpuBlockTime>& times() const { return times_; }

 private:
  struct Group {
    std::size_t event = 0;
    std::uint64_t queued = 0;  // on each stream, with this group
  };

  [[nodiscard]] std::uint64_t copies_in_a_group() const;
  void queue_group();

  CudaDevice& device_;
  GpuJob job_;
  GpuRoutine* routine_;
  std::vector<const CopyStream*> streams_;
  std::uint64_t each_;  // the copies of each stream
  std::uint64_t queued_ = 0;
  std::size_t groups_ = 0;
  std::deque<Group> under_way_;
  std::uint64_t earlier_ns_ = 0;  // of the holds before this one
  std::vector<GpuBlockTime> times_;
};

}  // namespace xferbench
