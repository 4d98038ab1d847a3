#include "perftest/plan/layout.hpp"

#include <algorithm>

#include "utils/checked.hpp"

namespace xferbench {

namespace {

Layout with_slots(Layout layout, std::uint64_t slots) {
  // Prefetchers run ahead as far as the end of a 4 KiB span. Whole spans keep them out of the next block's
  // lines.
  constexpr std::uint64_t prefetch_span_bytes = 4096;
  constexpr std::uint64_t least_gap_bytes = 512;
  layout.slots = slots;
  const std::uint64_t slots_bytes = checked_multiply(slots, layout.stride_bytes);
  layout.region_bytes = checked_add(round_up(checked_add(slots_bytes, least_gap_bytes), prefetch_span_bytes),
                                    prefetch_span_bytes);
  layout.arena_bytes = checked_multiply(layout.region_bytes, layout.blocks);
  return layout;
}

}  // namespace

Layout make_layout(std::uint64_t size_bytes, std::uint64_t blocks, std::uint64_t walk_bytes,
                   std::uint64_t line_bytes, const Shape& shape) {
  Layout layout;
  layout.size_bytes = size_bytes;
  layout.blocks = blocks;
  // Slots lie edge to edge. Spaced out, small transfers would touch so few lines that these fit in a cache.
  layout.shape = shape;
  const std::uint64_t runs = shape.run_bytes == 0 ? 0 : size_bytes / shape.run_bytes;
  const std::uint64_t span_bytes =
      runs == 0 ? size_bytes : checked_add(checked_multiply(runs - 1, shape.step_bytes), shape.run_bytes);
  layout.stride_bytes =
      round_up(checked_add(span_bytes, std::max(shape.source_offset, shape.destination_offset)), line_bytes);
  const std::uint64_t touched_bytes = std::min(
      layout.stride_bytes, runs == 0 ? round_up(size_bytes, line_bytes)
                                     : checked_multiply(runs, round_up(shape.run_bytes, line_bytes)));
  layout.untouched_bytes = layout.stride_bytes - touched_bytes;
  return with_slots(layout,
                    std::max<std::uint64_t>(1, divide_up(divide_up(walk_bytes, blocks), touched_bytes)));
}

Layout shared_by(const Layout& of_one_block, std::uint64_t blocks, std::uint64_t lanes,
                 std::uint64_t lap_bytes) {
  Layout layout = with_slots(
      of_one_block,
      round_up(std::max({of_one_block.slots, blocks, lap_bytes / of_one_block.stride_bytes * lanes}), lanes));
  layout.width = blocks;
  return layout;
}

}  // namespace xferbench
