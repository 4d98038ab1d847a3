// The strategies in which each block moves and consumes its own slice of every tile, so that the cores of a
// PE never wait for each other. A core takes its blocks in order within each tile, which rules out a
// deadlock.

#include "perftest/executor/distribution/pe_threads.hpp"

namespace xferbench {
namespace {

template <class Visit>
void for_each_slice(PeThreads& threads, std::size_t core, std::uint64_t number, Visit visit) {
  // A relay's slices must match between PEs. The queue's go to the cores that its helpers have left.
  const std::uint64_t blocks =
      threads.point().engine().has_helpers() ? threads.cores() : threads.point().blocks;
  // Slices are cut from a full tile, so that a block keeps its part of a buffer in the short last one too.
  const ByteRange tile = threads.tile(number);
  for (std::uint64_t block = core; block < blocks; block += threads.cores()) {
    const ByteRange full =
        ByteRange{tile.start, threads.point().distribution.tile_bytes}.slice(block, blocks);
    const std::uint64_t start = std::min(full.start, tile.start + tile.bytes);
    visit(block, ByteRange{start, std::min(full.bytes, tile.start + tile.bytes - start)});
  }
}

// A PE's signal words: for each block the tiles that have arrived, then those that each child has consumed.
std::uint64_t credit_word(const PeThreads& threads, std::uint64_t child_index, std::uint64_t block) {
  return (1 + child_index) * threads.point().blocks + block;
}

}  // namespace

void run_relay(PeThreads& threads, std::size_t core) {
  Context& context = threads.context(core);
  const std::vector<Link>& links = threads.point().placement->links;
  const std::vector<int>& children = threads.children();
  const int parent = threads.point().placement->flows[threads.pe()].peer;
  const auto birth_order =
      static_cast<std::uint64_t>(std::count_if(links.begin(), links.end(), [&](const Link& link) {
        return link.pe == parent && link.peer < threads.pe();
      }));
  const std::uint64_t buffers = threads.point().distribution.buffers;
  for (std::uint64_t number = 0; number < threads.tile_count(); ++number) {
    for_each_slice(threads, core, number, [&](std::uint64_t block, ByteRange slice) {
      std::byte* data = threads.address(number, slice);
      if (threads.pe() > 0) threads.wait([&] { return context.test({block, number + 1}); });
      for (std::size_t index = 0; index < children.size(); ++index) {
        if (number >= buffers)
          threads.wait([&] {
            return context.test({credit_word(threads, index, block), number + 1 - buffers});
          });
        context.put_signal_nbi(
            {children[index], data, threads.buffer_offset(number, slice), slice.bytes, 0, 1, block},
            {block, number + 1});
      }
      threads.consume(core, data, slice);
      if (threads.pe() == 0) return;
      context.quiet();  // the puts must have left the buffer before it is given back
      context.put_signal_nbi({.pe = parent, .block = block},
                             {credit_word(threads, birth_order, block), number + 1});
    });
  }
  context.quiet();
}

void run_queue(PeThreads& threads, std::size_t core) {
  if (threads.pe() == 0) return threads.consume_whole(core, threads.memory());
  Context& context = threads.context(core);
  for (std::uint64_t number = 0, submitted = 0; number < threads.tile_count(); ++number) {
    for (; submitted < std::min(number + threads.point().distribution.buffers, threads.tile_count());
         ++submitted) {
      for_each_slice(threads, core, submitted, [&](std::uint64_t block, ByteRange slice) {
        context.get_nbi({0, threads.address(submitted, slice), slice.start, slice.bytes, 0, 1, block});
        // A ring keeps its order, so a signal to this PE itself says that the get before it is complete.
        context.put_signal_nbi({.pe = threads.pe(), .block = block}, {block, submitted + 1});
      });
    }
    for_each_slice(threads, core, number, [&](std::uint64_t block, ByteRange slice) {
      threads.wait([&] { return context.test({block, number + 1}); });
      threads.consume(core, threads.address(number, slice), slice);
    });
  }
  context.quiet();
}

}  // namespace xferbench
