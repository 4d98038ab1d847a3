#include "perftest/executor/distribution/pe_threads.hpp"

#include "utils/checked.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

auto routine_of(const Strategy& strategy) {
  const bool has_tiles = strategy.holding == Holding::tiles;
  switch (strategy.carrier) {
    case Carrier::nothing:
      return run_local;
    case Carrier::loads:
      return run_direct;
    case Carrier::gets:
      return has_tiles ? run_tiles : run_copy;
    case Carrier::collective:
      return has_tiles ? run_ibcast : run_bcast;
    case Carrier::puts:
      return run_relay;
    case Carrier::queue:
      return run_queue;
  }
  __builtin_unreachable();
}

}  // namespace

PeThreads::PeThreads(PeResources& resources, Engine& engine, const Point& point)
    : resources_(resources),
      engine_(engine),
      point_(point),
      reduce_(resources.plan().reducer->loops.reduce),
      tiles_per_pass_(point_.distribution.tile_bytes == 0
                          ? 0
                          : divide_up(point.size_bytes, point_.distribution.tile_bytes)),
      memory_(resources.memory().own(resources.pe() == 0 ? Arena::source : Arena::destination).data()),

      serves_gets_(resources.pe() == 0 && resources.memory().waiting() == Group::Wait::spinning),
      members_(point.copying_cpus(point.placement->flows[resources.pe()]).size()) {
  for (const Link& link : point.placement->links) {
    if (link.pe == pe() && link.arena == Arena::destination) children_.push_back(link.peer);
  }
}

void PeThreads::run(std::size_t core) {
  try {
    routine_of (*point_.distribution.strategy)(*this, core);
  } catch (const Abandoned&) {
    return;  // the core that failed has the error
  } catch (...) {
    abandoned_ = true;
    throw;
  }
}

void PeThreads::consume(std::size_t core, const std::byte* data, ByteRange part) {
  // Over TCP a get is answered only while its target is inside MPI.
  const bool calls_mpi = serves_gets_ && core == 0;
  const std::uint64_t piece_bytes = calls_mpi ? 256 * kib : part.bytes;
  Tally& tally = members_[core].tally;
  for (std::uint64_t done = 0; done < part.bytes; done += piece_bytes) {
    const std::uint64_t begin = read_ticks();
    const Reduction found = reduce_({data + done, std::min(piece_bytes, part.bytes - done) / sizeof(double),
                                     (part.start + done) / sizeof(double), point_.distribution.work});
    tally.consuming_ticks += read_ticks() - begin;
    tally.reduction.proof += found.proof;
    tally.reduction.worked += found.worked;
    if (calls_mpi) resources_.heap().windows->progress();
  }
}

void PeThreads::consume_whole(std::size_t core, const std::byte* data) {
  const ByteRange mine = whole().slice(core, cores());
  for (std::uint64_t pass = 0; pass < point_.distribution.passes; ++pass) {
    if (pass > 0) meet(core);
    consume(core, data + mine.start, mine);
  }
}

std::uint64_t PeThreads::least_count(std::size_t first_core, std::size_t end_core) const {
  std::uint64_t least = UINT64_MAX;
  for (std::size_t core = first_core; core < end_core; ++core)
    least = std::min(least, members_[core].count.load(std::memory_order_acquire));
  return least;
}

void PeThreads::meet(std::size_t core) {
  const std::uint64_t count = members_[core].count.load(std::memory_order_relaxed) + 1;
  publish(core, count);
  wait([&] { return least_count(0, cores()) >= count; });
}

}  // namespace xferbench
