#pragma once

#include <algorithm>

#include "perftest/plan/plan.hpp"

namespace xferbench {

// What one core moves in one sample: `count` transfers for each of the blocks core, core + cores, ...
struct Work {
  const Point* point = nullptr;
  Layout layout;
  int peer = 0;
  std::byte* local_arena = nullptr;
  std::size_t core = 0;
  std::size_t cores = 0;
  std::uint64_t done = 0;  // the transfers that each block has made before
  std::uint64_t count = 0;
};

// Consecutive transfers of one block, within one lap of its slots.
struct Stretch {
  std::uint64_t block = 0;
  std::uint64_t done = 0;  // the block's transfers before this stretch
  std::uint64_t slot = 0;
  std::uint64_t count = 0;
};

// A core with several blocks moves on at the end of each lap, so that no cold line comes round before all the
// others have.
template <class Visit>
void for_each_stretch(const Work& work, Visit visit) {
  const Layout& layout = work.layout;
  const bool hot = work.point->cache == CacheMode::hot;
  std::uint64_t slot = work.done % layout.slots;
  for (std::uint64_t done = 0; done < work.count; slot = 0) {
    const std::uint64_t count = hot ? work.count : std::min(work.count - done, layout.slots - slot);
    for (std::uint64_t block = work.core; block < layout.blocks; block += work.cores) {
      visit(Stretch{block, work.done + done, slot, count});
    }
    done += count;
  }
}

}  // namespace xferbench
