// The kernels that fill and check. They share no loop with the timed one, and go word by word.

#pragma once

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
__device__ std::uint64_t source_word_at(const GpuCheck& check, std::uint64_t offset) {
  const std::uint64_t word =
      check.first_word + static_cast<std::uint64_t>(static_cast<std::int64_t>(offset) >> 3) * check.word_step;
  const unsigned shift = offset % 8 * 8;
  return (shift == 0 ? word : word >> shift | (word + check.word_step) << (64 - shift)) | check.word_bits;
}

// Of the word at `at` in a slot, the bytes that belong to a transfer which starts at `lead`.
__device__ std::uint64_t moved_bytes_of(const GpuSlots& slots, std::uint64_t at, std::uint64_t lead) {
  const auto bytes_before = [&](std::uint64_t end) -> std::uint64_t {
    return end <= at ? 0 : end - at >= 8 ? ~0ULL : (1ULL << (end - at) * 8) - 1;
  };
  return bytes_before(lead + slots.size_bytes) & ~bytes_before(lead);
}

// How often a run has come by the slot that lies `turn` past its first.
__device__ std::uint64_t visits_of(const GpuCheck& check, std::uint64_t turn) {
  const std::uint64_t lanes = check.times == nullptr ? 1 : check.thread_blocks;
  const std::uint64_t made = check.times == nullptr ? check.transfers : check.times[turn % lanes].transfers;
  const std::uint64_t lap = check.slots.count / lanes;
  return (made + lap - 1 - turn / lanes) / lap;
}

// Lowers the result to the word's first wrong byte: its offset, what it was and what it should be, from the
// highest bits down.
__device__ void compare_word(const GpuCheck& check, std::uint64_t offset, std::uint64_t moved,
                             std::uint64_t found) {
  const GpuSlots& slots = check.slots;
  const std::uint64_t expected =
      (source_word_at(check, offset + slots.from_offset - slots.to_offset) & moved) |
      (check.blank_word & ~moved);
  for (unsigned byte = 0; found != expected && byte < 8; ++byte) {
    const std::uint64_t is = found >> byte * 8 & 0xff;
    const std::uint64_t wanted = expected >> byte * 8 & 0xff;
    if (is != wanted) atomicMin(check.result, (offset + byte) << 16 | is << 8 | wanted);
  }
}

}  // namespace

extern "C" __global__ void fill_words(const GpuCheck check) {
  for_each_item(check.checked_bytes / 8, [&](std::uint64_t word) {
    reinterpret_cast<std::uint64_t*>(check.slots.to)[word] = source_word_at(check, word * 8);
  });
}

// The run's slots must hold their transfers, and all else be blank. It leaves everything blank.
extern "C" __global__ void check_and_blank_words(const GpuCheck check) {
  const GpuSlots& slots = check.slots;
  for_each_item(check.checked_bytes / 8, [&](std::uint64_t item) {
    const std::uint64_t past_first = item * 8;
    const std::uint64_t offset = slots.first * slots.stride_bytes + past_first;
    const std::uint64_t moved = past_first < check.transfers * slots.stride_bytes
                                    ? moved_bytes_of(slots, past_first % slots.stride_bytes, slots.to_offset)
                                    : 0;
    std::uint64_t& word = *reinterpret_cast<std::uint64_t*>(slots.to + offset);
    const std::uint64_t found = word;
    compare_word(check, offset, moved, found);
    if (found != check.blank_word) word = check.blank_word;
  });
}

// The result is what the loads of a read must add up to. It touches no source.
extern "C" __global__ void add_source_words(const GpuCheck check) {
  const GpuSlots& slots = check.slots;
  const std::uint64_t words = slots.stride_bytes / 8;
  unsigned long long sum = 0;
  for_each_item(
      (check.transfers < slots.count ? check.transfers : slots.count) * words, [&](std::uint64_t item) {
        const std::uint64_t at = item % words * 8;
        const std::uint64_t turn = item / words;
        sum += visits_of(check, turn) *
               (source_word_at(check, (slots.first + turn) % slots.count * slots.stride_bytes + at) &
                moved_bytes_of(slots, at, slots.from_offset));
      });
  atomicAdd(check.result, sum);
}

}  // namespace xferbench
