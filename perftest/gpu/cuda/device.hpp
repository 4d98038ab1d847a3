#pragma once

#include <map>
#include <span>
#include <string>

#include "kernels/gpu/job.hpp"
#include "perftest/gpu/cuda/driver.hpp"
#include "utils/machine/machine.hpp"

namespace xferbench {

// A GPU with the kernels loaded. Making its context takes a large part of a second, so it lasts as long as
// the process.
class CudaDevice {
 public:
  // Makes it the one that this thread uses, or refuses.
  static CudaDevice& use(const Gpu& gpu);

  explicit CudaDevice(Gpu gpu);

  [[nodiscard]] const Gpu& gpu() const { return gpu_; }

  // These two refuse what cannot be had. `owner` gives it back.
  [[nodiscard]] std::byte* allocate(std::uint64_t bytes, CudaResources& owner) const;
  // Returns its address for the GPU.
  [[nodiscard]] static std::byte* pin(std::span<std::byte> pages, CudaResources& owner);

  [[nodiscard]] bool holds(const std::byte* address) const;

  // Each thread block gets a multiprocessor to itself. Returns once they are done, with their spans.
  const GpuResults& run_timed(const std::string& kernel, GpuJob job, unsigned thread_blocks);
  // On all that the GPU has. It goes on from the sum of the kernel before, if asked to.
  const GpuResults& run(const std::string& kernel, GpuJob job, bool keeps_sum = false);
  // Holds the stream until the byte, which the GPU reads at that address, is set.
  void hold(CUstream stream, const std::byte* released);
  // Whether a hold has given up since the last call.
  bool has_given_up();

  // Pushes all else out of L2.
  void displace_l2() const;

 private:
  void launch(const std::string& kernel, GpuJob job, unsigned thread_blocks, unsigned threads,
              unsigned shared_bytes, CUstream stream);
  void reset_results();
  const GpuResults& read_results(unsigned thread_blocks);

  Gpu gpu_;
  CUdevice device_ = 0;
  CUcontext context_ = nullptr;
  CUmodule module_ = nullptr;
  std::map<std::string, CUfunction> functions_;
  unsigned threads_ = 0;
  unsigned exclusive_shared_bytes_ = 0;
  std::byte* results_ = nullptr;
  std::byte* filler_ = nullptr;
  GpuResults read_{};
};

inline CUdeviceptr device_address(const void* pointer) {
  return reinterpret_cast<CUdeviceptr>(pointer);
}

inline std::byte* device_pointer(CUdeviceptr address) {
  return reinterpret_cast<std::byte*>(address);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace xferbench
