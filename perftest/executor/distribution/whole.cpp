// The strategies in which a PE has the whole buffer before it.

#include "perftest/executor/distribution/pe_threads.hpp"
#include "utils/units.hpp"

namespace xferbench {

void run_local(PeThreads& threads, std::size_t core) {
  threads.consume_whole(core, threads.memory());
}

void run_direct(PeThreads& threads, std::size_t core) {
  threads.consume_whole(core, threads.pe() == 0
                                  ? threads.memory()
                                  : threads.resources().heap().shared->mapped(0, Arena::source));
}

void run_copy(PeThreads& threads, std::size_t core) {
  if (threads.pe() > 0) {
    const std::size_t copiers = threads.point().placement->is_funneled ? 1 : threads.cores();
    if (core < copiers) {
      const ByteRange mine = threads.whole().slice(core, copiers);
      threads.context(core).get({0, threads.memory() + mine.start, mine.start, mine.bytes});
    }
    threads.meet(core);
  }
  threads.consume_whole(core, threads.memory());
}

void run_bcast(PeThreads& threads, std::size_t core) {
  for (std::uint64_t done = 0; core == 0 && done < threads.whole().bytes; done += gib) {
    const auto elements = static_cast<int>(std::min(gib, threads.whole().bytes - done) / sizeof(double));
    check_mpi(MPI_Bcast(threads.memory() + done, elements, MPI_DOUBLE, 0,
                        threads.resources().active().communicator()),
              "MPI_Bcast");
  }
  // PE 0 has its data, so its other cores need not wait.
  if (threads.pe() > 0) threads.meet(core);
  threads.consume_whole(core, threads.memory());
}

}  // namespace xferbench
