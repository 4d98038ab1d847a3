#include "perftest/executor/slot_ledger.hpp"

#include <algorithm>

#include "utils/checked.hpp"

namespace xferbench {

SlotLedger::SlotLedger(const Layout& layout, std::uint64_t start_bytes, bool is_shuffled)
    : slots_(layout.slots),
      width_(layout.width),
      stride_bytes_(layout.stride_bytes),
      gap_(is_shuffled ? 0 : divide_up(gap_bytes, stride_bytes_)),
      next_(divide_up(start_bytes, stride_bytes_) % slots_) {}

bool SlotLedger::has_room(std::size_t request, std::uint64_t count, std::uint64_t runs) const {
  if (written_.empty()) return true;
  return is_unbroken_ ? request == written_.front().request : used_ + count * width_ + runs * gap_ <= slots_;
}

void SlotLedger::announce(std::uint64_t count, std::uint64_t runs) {
  if (written_.empty()) is_unbroken_ = count * width_ + runs * gap_ > slots_;
}

std::uint64_t SlotLedger::claim(std::size_t request, std::uint64_t iterations, bool is_packed) {
  const std::uint64_t count = iterations * width_;
  const std::uint64_t first = next_;
  if (is_unbroken_) {
    if (written_.empty()) written_.push_back({request, first});
    WrittenSlots& only = written_.front();
    only.written = std::min(only.written + count, slots_);
    only.gap = std::min(gap_, slots_ - only.written);
    next_ = (first + count) % slots_;
  } else {
    written_.push_back({request, first, count, gap_});
    used_ += count + gap_;
    next_ = (first + count + gap_) % slots_;
  }
  written_.back().transfers += count;
  written_.back().is_packed = is_packed;
  return first;
}

}  // namespace xferbench
