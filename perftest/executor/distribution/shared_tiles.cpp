// The strategies in which some cores of a PE bring each tile in, and others consume it.

#include "perftest/executor/distribution/pe_threads.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

void fetch(PeThreads& threads, std::size_t core, std::uint64_t number, ByteRange part) {
  threads.context(core).get({0, threads.address(number, part), part.start, part.bytes});
}

// Takes each tile once `allowed()` is above its number, and publishes how many it has taken. It asks again
// only when it has caught up, since asking reads other cores' lines.
template <class Allowed, class Take>
void follow(PeThreads& threads, std::size_t core, Allowed allowed, Take take) {
  for (std::uint64_t number = 0, limit = 0; number < threads.tile_count(); ++number) {
    if (number >= limit) threads.wait([&] { return (limit = allowed()) > number; });
    take(number);
    threads.publish(core, number + 1);
  }
}

// The broadcasts of the first core, at most one for each buffer.
class Broadcasts {
 public:
  explicit Broadcasts(PeThreads& threads) : threads_(threads) {}

  // Starts those whose buffer is free, and returns how many have finished.
  std::uint64_t advance() {
    const std::uint64_t buffers = threads_.point().distribution.buffers;
    if (finished_ < started_) {
      int done = 0;
      check_mpi(MPI_Test(&requests_[finished_ % buffers], &done, MPI_STATUS_IGNORE), "MPI_Test");
      if (done != 0) threads_.arrived().store(++finished_, std::memory_order_release);
    }
    const std::uint64_t freed = threads_.pe() == 0 ? finished_ : threads_.least_count(0, threads_.cores());
    for (; started_ < std::min(freed + buffers, threads_.tile_count()); ++started_) {
      const ByteRange tile = threads_.tile(started_);
      check_mpi(MPI_Ibcast(threads_.address(started_, tile), static_cast<int>(tile.bytes / sizeof(double)),
                           MPI_DOUBLE, 0, threads_.resources().active().communicator(),
                           &requests_[started_ % buffers]),
                "MPI_Ibcast");
    }
    return finished_;
  }

 private:
  PeThreads& threads_;
  std::array<MPI_Request, most_buffers> requests_{};
  std::uint64_t started_ = 0;
  std::uint64_t finished_ = 0;
};

}  // namespace

void run_tiles(PeThreads& threads, std::size_t core) {
  if (threads.pe() == 0) return threads.consume_whole(core, threads.memory());
  const std::size_t cores = threads.cores();
  const std::size_t copiers =
      std::min<std::size_t>(std::max<std::uint64_t>(threads.point().distribution.copy_threads, 1), cores - 1);
  if (copiers == 0) {
    for (std::uint64_t number = 0; number < threads.tile_count(); ++number) {
      const ByteRange tile = threads.tile(number);
      fetch(threads, core, number, tile);
      threads.consume(core, threads.address(number, tile), tile);
    }
  } else if (core < copiers) {
    follow(
        threads, core,
        [&] { return threads.least_count(copiers, cores) + threads.point().distribution.buffers; },
        [&](std::uint64_t number) {
          fetch(threads, core, number, threads.tile(number).slice(core, copiers));
        });
  } else {
    follow(
        threads, core, [&] { return threads.least_count(0, copiers); },
        [&](std::uint64_t number) {
          const ByteRange mine = threads.tile(number).slice(core - copiers, cores - copiers);
          threads.consume(core, threads.address(number, mine), mine);
        });
  }
}

// PE 0 too consumes a tile after its broadcast, which keeps its cores in step and the tile in its caches.
void run_ibcast(PeThreads& threads, std::size_t core) {
  // MPI moves data only while it is called, so the first core calls it between pieces of its slice.
  constexpr std::uint64_t piece_bytes = 128 * kib;
  Broadcasts broadcasts(threads);
  follow(
      threads, core,
      [&] { return core == 0 ? broadcasts.advance() : threads.arrived().load(std::memory_order_acquire); },
      [&](std::uint64_t number) {
        const ByteRange mine = threads.tile(number).slice(core, threads.cores());
        for (std::uint64_t done = 0; done < mine.bytes; done += piece_bytes) {
          if (core == 0) broadcasts.advance();
          const ByteRange piece{mine.start + done, std::min(piece_bytes, mine.bytes - done)};
          threads.consume(core, threads.address(number, piece), piece);
        }
      });
}

}  // namespace xferbench
