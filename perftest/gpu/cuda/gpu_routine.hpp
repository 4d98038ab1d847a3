#pragma once

#include "kernels/kernel.hpp"
#include "perftest/gpu/cuda/device.hpp"
#include "perftest/plan/placement.hpp"

namespace xferbench {

// A user's host function that queues a copy on a stream, as it is used for one size and route.
class GpuRoutine {
 public:
  // It is called on so many of the device's streams, from `first_stream` on.
  struct Use {
    std::size_t first_stream = 0;
    std::size_t streams = 1;
    GpuCheck arrival;  // of the run that follows, whose first slot a rehearsal may write to
    Place source;
    Place destination;
  };

  // Checks and rehearses it, the first time in this process. Fails if it cannot be timed.
  static GpuRoutine& ready_for(const Kernel& kernel, CudaDevice& device, const Use& use);

  GpuRoutine(const Kernel& kernel, CudaDevice& device) : kernel_(kernel), device_(device) {}

  void queue(unsigned char* to, const unsigned char* from, std::size_t bytes, CUstream stream) const;

  // So many calls fit behind one hold. Each may queue any number of launches, and a full queue blocks.
  [[nodiscard]] std::uint64_t most_queued() const { return most_queued_; }
  // After a hold has run out. Fails where not even one call has fitted.
  void queue_fewer();

 private:
  void check_small_copies() const;
  void rehearse(const Use& use) const;
  void wait_for_gpu() const;
  [[noreturn]] void fail_for_waiting() const;

  const Kernel& kernel_;
  CudaDevice& device_;
  std::uint64_t most_queued_ = most_queued_copies;
};

// After any error in a run that has called it: fails with the better message if the GPU has faulted.
void blame_routine_for_fault(const Kernel& kernel, CudaDevice& device, std::uint64_t size_bytes);

}  // namespace xferbench
