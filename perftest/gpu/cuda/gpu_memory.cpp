#include "perftest/gpu/cuda/gpu_memory.hpp"

#include "utils/units.hpp"

namespace xferbench {

GpuSlots slots_of(const Layout& layout) {
  return {.size_bytes = layout.size_bytes,
          .stride_bytes = layout.stride_bytes,
          .count = layout.slots,
          .to_offset = layout.shape.destination_offset,
          .from_offset = layout.shape.source_offset};
}

GpuCheck check_of(const GpuSlots& slots, const PatternWords& words, std::uint64_t source_start) {
  return {.slots = slots,
          .first_word = words.first + source_start / sizeof words.first * words.step,
          .word_step = words.step,
          .word_bits = words.bits,
          .blank_word = words.blank};
}

std::string describe_gpu_mismatch(std::uint64_t result, const Expected& expected, int pe) {
  if (result == no_mismatch) return "";
  return describe_mismatch(
      {result >> 16, static_cast<std::byte>(result), static_cast<std::byte>(result >> 8)}, expected, pe);
}

GpuMemory::GpuMemory(CudaDevice& device, const Placement& placement, int pe, Arena arena)
    : Memory(placement, pe), device_(device), arena_(arena) {
  const std::uint64_t bytes = placement.arena_bytes(pe, arena);
  own_[arena] = {device.allocate(round_up(bytes, 2 * mib), allocation_), bytes};  // in whole pages
}

void GpuMemory::fill(std::span<std::byte> range, std::optional<int> origin) const {
  GpuCheck check = check_of({.to = reinterpret_cast<unsigned char*>(range.data())}, pattern_words(origin));
  check.checked_bytes = range.size();
  device_.run(CheckKernel::fill, check);
  device_.displace_l2();
}

std::string GpuMemory::compare(std::span<std::byte> range, const Expected& expected) const {
  const Layout& layout = expected.layout;
  GpuCheck check =
      check_of(slots_of(layout), pattern_words(expected.origin, expected.is_fill), expected.source_start);
  check.slots.to = reinterpret_cast<unsigned char*>(range.data());
  check.slots.first = expected.first_slot;
  check.transfers = expected.written_slots;
  check.checked_bytes =
      (expected.end_slot == layout.slots ? layout.region_bytes : layout.offset_of(0, expected.end_slot)) -
      layout.offset_of(0, expected.first_slot);
  const std::uint64_t mismatch = device_.run(CheckKernel::check_and_blank, check, no_mismatch);
  device_.displace_l2();
  return describe_gpu_mismatch(mismatch, expected, pe_);
}

std::string GpuMemory::locate() const {
  if (device_.holds(own_[arena_].data())) return "";
  return fmt::format("the driver says that PE {}'s {} arena is not on GPU {}", pe_, name_of(arena_),
                     device_.gpu().index);
}

}  // namespace xferbench
