#pragma once

#include <algorithm>
#include <vector>

#include "perftest/plan/layout.hpp"

namespace xferbench {

// Consecutive slots of every block that one request has written, and the slots after them that must stay
// blank. They may go round the end of the slots.
struct WrittenSlots {
  std::size_t request = 0;
  std::uint64_t first = 0;
  std::uint64_t written = 0;
  std::uint64_t gap = 0;
  std::uint64_t transfers = 0;  // of each block, which may go round many times
  bool is_packed = false;

  // Calls `visit(first, written, end)` for the part before the end of the slots, and for any after it.
  template <class Visit>
  void for_each_part(std::uint64_t slots, Visit visit) const {
    const std::uint64_t end = first + written + gap;
    const std::uint64_t before_end = std::min(written, slots - first);
    visit(first, before_end, std::min(end, slots));
    if (end > slots) visit(0, written - before_end, end - slots);
  }
};

// A prefetcher that follows one run must not reach the next. The gap also shows a write past a run's end.
inline constexpr std::uint64_t gap_bytes = 16384;

// Hands out the slots of one batch, so that what one request writes never covers for another, and no line
// comes round before all the others have.
class SlotLedger {
 public:
  SlotLedger() = default;
  // `start_bytes` is how far into each block's region the batch before it came. In a shuffled walk a
  // slot's neighbours are not the next to come, so it needs no gaps.
  SlotLedger(const Layout& layout, std::uint64_t start_bytes, bool is_shuffled);

  // Whether `runs` runs of one request, with `count` iterations in all, can be told from those so far.
  [[nodiscard]] bool has_room(std::size_t request, std::uint64_t count, std::uint64_t runs) const;
  // Says that they are about to come. Where they cannot fit the slots, they follow each other with no gap.
  void announce(std::uint64_t count, std::uint64_t runs);
  // Returns the first slot of one run.
  std::uint64_t claim(std::size_t request, std::uint64_t iterations, bool is_packed = false);

  [[nodiscard]] const std::vector<WrittenSlots>& written() const { return written_; }
  [[nodiscard]] std::uint64_t end_bytes() const { return next_ * stride_bytes_; }

 private:
  std::uint64_t slots_ = 1;
  std::uint64_t width_ = 1;
  std::uint64_t stride_bytes_ = 0;
  std::uint64_t gap_ = 0;
  std::uint64_t next_ = 0;
  std::uint64_t used_ = 0;
  bool is_unbroken_ = false;
  std::vector<WrittenSlots> written_;
};

}  // namespace xferbench
