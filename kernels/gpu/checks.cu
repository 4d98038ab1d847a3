// The kernels that fill and check. They share no loop with the timed ones, and go word by word.

#include "kernels/gpu/job.hpp"

namespace xferbench {
namespace {

template <class Visit>
__device__ void for_each_item(std::uint64_t items, Visit visit) {
  const std::uint64_t threads = std::uint64_t{gridDim.x} * blockDim.x;
  for (std::uint64_t item = std::uint64_t{blockIdx.x} * blockDim.x + threadIdx.x; item < items;
       item += threads)
    visit(item);
}

// At any alignment, and also from just before the start.
__device__ std::uint64_t source_word_at(const GpuJob& job, std::uint64_t offset) {
  const std::uint64_t word =
      job.first_word + static_cast<std::uint64_t>(static_cast<std::int64_t>(offset) >> 3) * job.word_step;
  const unsigned shift = offset % 8 * 8;
  return (shift == 0 ? word : word >> shift | (word + job.word_step) << (64 - shift)) | job.word_bits;
}

// Of the word at `at` in a slot, the bytes that belong to a transfer which starts at `lead`.
__device__ std::uint64_t moved_bytes_of(const GpuJob& job, std::uint64_t at, std::uint64_t lead) {
  const auto bytes_before = [&](std::uint64_t end) -> std::uint64_t {
    return end <= at ? 0 : end - at >= 8 ? ~0ULL : (1ULL << (end - at) * 8) - 1;
  };
  return bytes_before(lead + job.size_bytes) & ~bytes_before(lead);
}

}  // namespace

extern "C" __global__ void fill_words(const GpuJob job) {
  for_each_item(job.size_bytes / 8, [&](std::uint64_t word) {
    reinterpret_cast<std::uint64_t*>(job.to)[word] = source_word_at(job, word * 8);
  });
}

// `count` slots from the first must hold their transfers, and all else be blank. It leaves everything blank.
extern "C" __global__ void check_and_blank_words(const GpuJob job) {
  const std::uint64_t words = job.checked_bytes / 8;
  for_each_item(job.blocks * words, [&](std::uint64_t item) {
    const std::uint64_t past_first = item % words * 8;
    const std::uint64_t offset =
        item / words * job.region_bytes + job.first_slot * job.stride_bytes + past_first;
    const std::uint64_t moved = past_first < job.count * job.stride_bytes
                                    ? moved_bytes_of(job, past_first % job.stride_bytes, job.to_offset)
                                    : 0;
    const std::uint64_t expected =
        (source_word_at(job, offset + job.from_offset - job.to_offset) & moved) | (job.blank_word & ~moved);
    std::uint64_t& word = *reinterpret_cast<std::uint64_t*>(job.to + offset);
    const std::uint64_t found = word;
    for (unsigned byte = 0; found != expected && byte < 8; ++byte) {
      const std::uint64_t is = found >> byte * 8 & 0xff;
      const std::uint64_t wanted = expected >> byte * 8 & 0xff;
      if (is != wanted) atomicMin(&job.results->mismatch, (offset + byte) << 16 | is << 8 | wanted);
    }
    if (found != job.blank_word) word = job.blank_word;
  });
}

// Takes from the sum what a read must have added to it. It touches no source.
extern "C" __global__ void subtract_source_words(const GpuJob job) {
  const std::uint64_t words = job.stride_bytes / 8;
  const std::uint64_t used_slots = job.count < job.slots ? job.count : job.slots;
  std::uint64_t sum = 0;
  for_each_item(job.blocks * used_slots * words, [&](std::uint64_t item) {
    const std::uint64_t at = item % words * 8;
    const std::uint64_t turn = item / words % used_slots;
    const std::uint64_t slot_offset =
        item / words / used_slots * job.region_bytes + (job.first_slot + turn) % job.slots * job.stride_bytes;
    const std::uint64_t times_read = (job.count - turn + job.slots - 1) / job.slots;
    sum += times_read * (source_word_at(job, slot_offset + at) & moved_bytes_of(job, at, job.from_offset));
  });
  atomicAdd(&job.results->sum, -sum);
}

}  // namespace xferbench
