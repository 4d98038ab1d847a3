#pragma once

#include <vector>

#include "perftest/gpu/cuda/device.hpp"
#include "utils/machine/shared_memory.hpp"

namespace xferbench {

// A stream of the driver's own copies for each block.
class CopyStreams {
 public:
  explicit CopyStreams(CudaDevice& device);

  // Returns the nanoseconds of each block, from their common start.
  std::vector<double> time(const GpuJob& job);

 private:
  struct Stream {
    CUstream stream = nullptr;
    CUevent event = nullptr;
  };

  Stream open();
  // The same for `count` transfers of each block, after `done`.
  std::vector<double> time_some(const GpuJob& job, std::uint64_t done, std::uint64_t count);

  CudaDevice& device_;
  SharedMemory release_flag_;
  CudaResources resources_;
  const std::byte* flag_for_gpu_;
  Stream gate_;
  std::vector<Stream> streams_;
};

}  // namespace xferbench
