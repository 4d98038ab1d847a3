#pragma once

#include <array>
#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "kernels/gpu/job.hpp"
#include "perftest/gpu/cuda/driver.hpp"
#include "utils/machine/machine.hpp"
#include "utils/machine/shared_memory.hpp"

namespace xferbench {

enum class CheckKernel : std::uint8_t { fill, check_and_blank, add_source };

// Behind one hold. A full queue would block, while the hold waits for this thread.
inline constexpr std::uint64_t most_queued_copies = 256;

// A stream for the driver's copies or a user's, with an event for each group of them that may be under way.
struct CopyStream {
  CUstream stream = nullptr;
  std::array<CUevent, 3> ends{};
};

// A GPU with the kernels loaded. Making its context takes a large part of a second, so it lasts as long as
// the process. Each call makes it the calling thread's current one.
class CudaDevice {
 public:
  // Opens it, or refuses.
  static CudaDevice& of(const Gpu& gpu);

  explicit CudaDevice(Gpu gpu);

  [[nodiscard]] const Gpu& gpu() const { return gpu_; }
  [[nodiscard]] unsigned threads() const { return threads_; }  // of a thread block
  void make_current() const;

  // These three refuse what cannot be had. `owner` gives it back.
  [[nodiscard]] std::byte* allocate(std::uint64_t bytes, CudaResources& owner) const;
  // For all GPUs.
  void pin(std::span<std::byte> pages, CudaResources& owner) const;
  void reach(const CudaDevice& peer, CudaResources& owner) const;

  // Where it finds pinned memory.
  [[nodiscard]] std::byte* address_of(std::byte* pinned) const;
  [[nodiscard]] bool holds(const std::byte* address) const;

  // Refuses where a launch waits for its kernel, as under a profiler.
  void require_hold();

  // The steps of a run, in order. Each thread block gets a multiprocessor to itself.
  void load(std::span<const GpuJob> jobs);
  // All that is queued from now on waits for release(). Copies wait for start_event() too.
  void hold();
  void launch_jobs();
  void release();
  // Returns whether the hold has lasted until the release.
  [[nodiscard]] bool finish();
  // With their sums.
  [[nodiscard]] std::vector<GpuJob> finished_jobs() const;
  [[nodiscard]] std::vector<GpuBlockTime> times() const;
  // The same, where a kernel finds them.
  [[nodiscard]] const GpuBlockTime* own_times() const { return board_.times; }

  // Of the thread blocks of a run, which load() empties.
  [[nodiscard]] GpuMailbox* mailboxes() const { return mailboxes_; }
  // The first rows of a run's.
  [[nodiscard]] std::vector<std::uint64_t> readings(std::uint64_t rows) const;
  // Measured at the first call.
  const GpuClock& clock();

  [[nodiscard]] CUevent start_event() const { return start_event_; }
  const CopyStream& copy_stream(std::size_t index);

  // On all that the GPU has. Returns the result, which begins as `initial`.
  unsigned long long run(CheckKernel kernel, GpuCheck check, unsigned long long initial = 0) const;
  // The same in its parts, for checks that take their turn on a stream.
  void set_result(unsigned long long initial) const;
  void queue(CheckKernel kernel, GpuCheck check, CUstream stream) const;
  [[nodiscard]] unsigned long long result() const;

  void link(GpuRing ring) const;
  // On one multiprocessor. One without loads only makes its laps, on all.
  [[nodiscard]] GpuChaseResult run(GpuChase chase) const;

  // Pushes all else out of L2.
  void displace_l2() const;

 private:
  void load_kernels();
  void check(CUresult result, std::string_view doing) const;
  void launch(CUfunction kernel, void* argument, unsigned thread_blocks, unsigned threads,
              unsigned shared_bytes, CUstream stream) const;
  void upload(void* to, const void* from, std::size_t bytes) const;
  template <class Value>
  std::vector<Value> download(const Value* from, std::size_t count) const;
  [[nodiscard]] CUstream new_stream() const;
  [[nodiscard]] CUevent new_event() const;

  Gpu gpu_;
  CUdevice device_ = 0;
  CUcontext context_ = nullptr;
  CUfunction move_flows_ = nullptr;
  CUfunction move_singly_ = nullptr;
  CUfunction hold_stream_ = nullptr;
  CUfunction measure_clock_ = nullptr;
  CUfunction link_ring_ = nullptr;
  CUfunction chase_ring_ = nullptr;
  std::array<CUfunction, 3> check_kernels_{};
  unsigned threads_ = 0;
  unsigned exclusive_shared_bytes_ = 0;

  GpuLaunch board_;
  unsigned long long* result_ = nullptr;
  GpuMailbox* mailboxes_ = nullptr;
  GpuChaseResult* chase_result_ = nullptr;
  std::optional<GpuClock> clock_;
  std::byte* filler_ = nullptr;
  SharedMemory flags_;
  CUstream stream_ = nullptr;
  CUevent start_event_ = nullptr;
  std::deque<CopyStream> copy_streams_;
  std::optional<bool> can_hold_;

  // Of the jobs that are loaded.
  std::size_t jobs_ = 0;
  bool are_single_ = false;
  unsigned thread_blocks_ = 0;
  unsigned shared_bytes_ = 0;
};

inline CUdeviceptr device_address(const void* pointer) {
  return reinterpret_cast<CUdeviceptr>(pointer);
}

}  // namespace xferbench
