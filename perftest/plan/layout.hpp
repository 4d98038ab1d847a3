#pragma once

#include <cstdint>

#include "perftest/plan/axes.hpp"

namespace xferbench {

// Where the bytes of one transfer lie in its slot.
struct Shape {
  std::uint64_t source_offset = 0;
  std::uint64_t destination_offset = 0;
  std::uint64_t run_bytes = 0;   // 0 if it is one piece
  std::uint64_t step_bytes = 0;  // from the start of a run to that of the next

  bool operator==(const Shape&) const = default;
};

// Where the transfers of a point lie in the source arena and in the destination arena. Each block has a
// region of `slots` slots, `stride_bytes` apart, followed by a gap that nothing may write.
struct Layout {
  std::uint64_t size_bytes = 0;
  std::uint64_t stride_bytes = 0;
  std::uint64_t slots = 0;
  std::uint64_t region_bytes = 0;
  std::uint64_t blocks = 0;
  std::uint64_t arena_bytes = 0;
  Shape shape;
  std::uint64_t untouched_bytes = 0;  // of a slot: the whole lines between its runs
  std::uint64_t width = 1;            // the slots of a region that one iteration takes, where blocks share it

  // That go once round.
  [[nodiscard]] std::uint64_t iterations() const { return slots / width; }

  [[nodiscard]] std::uint64_t offset_of(std::uint64_t block, std::uint64_t slot) const {
    return block * region_bytes + slot * stride_bytes;
  }

  // The lines of one arena that the transfers go round.
  [[nodiscard]] std::uint64_t walked_bytes() const {
    return blocks * slots * (stride_bytes - untouched_bytes);
  }
};

// Slots are whole cache lines, and their touched lines cover at least `walk_bytes`; with 0 each block has a
// single slot. Refuses a layout that 64 bits cannot address.
Layout make_layout(std::uint64_t size_bytes, std::uint64_t blocks, std::uint64_t walk_bytes,
                   std::uint64_t line_bytes, const Shape& shape = {});

// On a GPU, all blocks of a flow share one region, so that they can work in one moving window of the memory.
// Each of the `lanes` that take them gets the same number of its slots, and at least those in `lap_bytes`.
Layout shared_by(const Layout& of_one_block, std::uint64_t blocks, std::uint64_t lanes,
                 std::uint64_t lap_bytes);

// A hot thread block goes round at most so much, since the transfers that it has in flight must share no
// line.
inline constexpr std::uint64_t hot_gpu_bytes = 64 << 10;

// How far into its mapping the destination arena starts. With equal offsets in a page, the CPU would take
// each load of a small hot transfer to depend on the store before it.
inline constexpr std::uint64_t destination_skew_bytes = 3072;

}  // namespace xferbench
