#pragma once

#include <mpi.h>

#include <array>

#include "kernels/kernel.hpp"
#include "perftest/engine/atomic_counter.hpp"
#include "perftest/mpi/group.hpp"

namespace xferbench {

// One core's atomics through a window. Signed and unsigned words behave alike.
template <class Word>
class MpiAtomics {
 public:
  void make(const Atomics& atomics, int pe, MPI_Aint at, MPI_Win window, AtomicTally& tally) {
    const Update update = atomics.kind.update;
    const std::array<MPI_Op, 6> operations{MPI_SUM, MPI_BAND, MPI_BOR, MPI_BXOR, MPI_REPLACE, MPI_OP_NULL};
    MPI_Op operation = operations.at(static_cast<std::size_t>(update));
    MPI_Datatype type = sizeof(Word) == 4 ? MPI_UINT32_T : MPI_UINT64_T;
    const auto apply = [&](Word operand) {
      Word& kept = operands_[next_] = operand;
      check_mpi(MPI_Accumulate(&kept, 1, type, pe, at, 1, type, operation, window), "MPI_Accumulate");
      next_ = (next_ + 1) % operands_.size();
      if (next_ == 0) check_mpi(MPI_Win_flush_local(pe, window), "MPI_Win_flush_local");
    };
    const auto fetch = [&](Word operand, Word expected) {
      Word found = 0;
      check_mpi(update == Update::compare_swap
                    ? MPI_Compare_and_swap(&operand, &expected, &found, type, pe, at, window)
                    : MPI_Fetch_and_op(&operand, &found, type, pe, at, operation, window),
                "a fetching atomic");
      check_mpi(MPI_Win_flush(pe, window), "MPI_Win_flush");
      return found;
    };
    make_atomics<Word>(atomics, tally, apply, fetch);
  }

 private:
  std::array<Word, 1024> operands_{};  // MPI may read each until it is flushed
  std::size_t next_ = 0;
};

}  // namespace xferbench
