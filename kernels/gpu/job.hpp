#pragma once

#include <cstdint>

// What the host and the GPU's kernels share. Every kernel takes one GpuJob.
namespace xferbench {

inline constexpr unsigned most_gpu_threads = 512;  // of a thread block
inline constexpr unsigned most_thread_blocks = 1024;

// In device memory.
struct GpuResults {
  unsigned long long sum;  // of what was loaded, less what should have been
  // The first wrong byte: its offset, what it was and what it should be, from the highest bits down.
  unsigned long long mismatch;
  unsigned long long has_timed_out;
  struct {
    std::uint64_t begin_ns;
    std::uint64_t end_ns;
  } spans[most_thread_blocks];  // NOLINT(modernize-avoid-c-arrays): std::array has no device functions
};

inline constexpr unsigned long long no_mismatch = ~0ULL;

// Each block has a region of slots at both ends, as on the CPU. `to` and `from` are where the regions begin.
struct GpuJob {
  unsigned char* to = nullptr;
  const unsigned char* from = nullptr;
  GpuResults* results = nullptr;

  std::uint64_t size_bytes = 0;
  std::uint64_t stride_bytes = 0;
  std::uint64_t slots = 1;
  std::uint64_t region_bytes = 0;
  std::uint64_t blocks = 1;
  std::uint64_t to_offset = 0;  // of a transfer in its slot
  std::uint64_t from_offset = 0;

  std::uint64_t first_slot = 0;
  std::uint64_t count = 0;  // transfers of each block
  std::uint64_t batch = 0;  // so many are complete before the next starts; 0 for all
  std::uint64_t stage_bytes = 0;
  std::uint64_t checked_bytes = 0;  // of each region, from the first slot on

  // Word n of the source is (first_word + n * word_step) | word_bits.
  std::uint64_t first_word = 0;
  std::uint64_t word_step = 0;
  std::uint64_t word_bits = 0;
  std::uint64_t blank_word = 0;
};

}  // namespace xferbench
