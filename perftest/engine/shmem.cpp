#include <bit>

#include "perftest/engine/atomic_counter.hpp"
#include "perftest/engine/kinds.hpp"
#include "perftest/engine/timed_context.hpp"
#include "perftest/memory/shmem_library.hpp"
#include "perftest/memory/symmetric_heap.hpp"

namespace xferbench {
namespace {

// Each core has a context of the library's, so that its quiet waits for no other core's transfers.
class ShmemContext final : public TimedContext<ShmemContext> {
 public:
  explicit ShmemContext(const EngineSetup& setup)
      : TimedContext(setup),
        shmem_(shmem_library()),
        heap_(*setup.heap.symmetric),
        shape_(setup.shape),
        atomics_(setup) {
    if (shmem_.ctx_create(shmem_.serialized, &handle_) != 0)
      refuse_for("the OpenSHMEM library gave a core no context", "Use fewer blocks.");
    heap_.connect(handle_);
  }
  ShmemContext(const ShmemContext&) = delete;
  ShmemContext& operator=(const ShmemContext&) = delete;
  ~ShmemContext() override { shmem_.ctx_destroy(handle_); }

  void put_nbi(const PeerTransfers& transfers) override {
    for_each(Arena::destination, transfers, [&](std::byte* local, std::byte* remote) {
      shmem_.putmem_nbi(handle_, remote, local, transfers.size_bytes, transfers.pe);
    });
  }

  void get_nbi(const PeerTransfers& transfers) override {
    for_each(Arena::source, transfers, [&](std::byte* local, std::byte* remote) {
      shmem_.getmem_nbi(handle_, local, remote, transfers.size_bytes, transfers.pe);
    });
  }

  void iput_nbi(const PeerTransfers& transfers) override {
    for_each(Arena::destination, transfers, [&](std::byte* local, std::byte* remote) {
      move_runs(shmem_.iput, shmem_.putmem_nbi, remote, local, transfers);
    });
  }

  void iget_nbi(const PeerTransfers& transfers) override {
    for_each(Arena::source, transfers, [&](std::byte* local, std::byte* remote) {
      move_runs(shmem_.iget, shmem_.getmem_nbi, local, remote, transfers);
    });
  }

  void atomic_nbi(const PeerTransfers& transfers) override {
    Atomics atomics = atomics_.next(transfers);
    atomics.word = heap_.symmetric(Arena::destination) + transfers.remote_offset;
    return atomics.word_bytes == 4 ? operate(shmem_.narrow, atomics, transfers.pe)
                                   : operate(shmem_.wide, atomics, transfers.pe);
  }

  [[nodiscard]] AtomicTally tally() const override { return tally_; }

  // OpenSHMEM 1.4 has no put with a signal.
  void put_signal_nbi(const PeerTransfers& transfers, Signal signal) override {
    if (transfers.size_bytes > 0) put_nbi(transfers);
    fence();
    shmem_.wide.plain[static_cast<std::size_t>(Update::set)](handle_, word_of(signal), signal.value,
                                                             transfers.pe);
  }

  void fence() override { shmem_.fence(handle_); }

  void quiet() override {
    shmem_.quiet(handle_);
    full_fence();  // within a host, the library's may be no more than an sfence
  }

  bool test(Signal signal) override {
    return shmem_.test(word_of(signal), shmem_.at_least, signal.value) != 0;
  }

 private:
  [[nodiscard]] std::uint64_t* word_of(Signal signal) const {
    return reinterpret_cast<std::uint64_t*>(heap_.symmetric(Arena::signals) + signal_offset(signal.word));
  }

  template <class Move>
  void for_each(Arena arena, const PeerTransfers& transfers, Move move) const {
    std::byte* const remote = heap_.symmetric(arena) + transfers.remote_offset;
    for (std::uint64_t index = 0, at = 0; index < transfers.count; ++index, at += transfers.stride_bytes)
      move(transfers.local + at, remote + at);
  }

  // The strided calls take single elements of up to 16 bytes. Any other run is a transfer of its own.
  void move_runs(const std::array<ShmemLibrary::Strided, 5>& strided, ShmemLibrary::Contiguous contiguous,
                 std::byte* to, const std::byte* from, const PeerTransfers& transfers) const {
    const std::uint64_t run = shape_.run_bytes;
    const std::uint64_t runs = transfers.size_bytes / run;
    if (run <= 16 && std::has_single_bit(run) && shape_.step_bytes % run == 0) {
      const auto step = static_cast<std::ptrdiff_t>(shape_.step_bytes / run);
      return strided.at(std::countr_zero(run))(handle_, to, from, step, step, runs, transfers.pe);
    }
    for (std::uint64_t at = 0; at < runs * shape_.step_bytes; at += shape_.step_bytes)
      contiguous(handle_, to + at, from + at, run, transfers.pe);
  }

  template <class Word>
  void operate(const ShmemLibrary::Atomics<Word>& calls, const Atomics& atomics, int pe) {
    auto* const word = reinterpret_cast<Word*>(atomics.word);
    const auto kind = static_cast<std::size_t>(atomics.kind.update);
    make_atomics<Word>(
        atomics, tally_, [&](Word operand) { calls.plain[kind](handle_, word, operand, pe); },
        [&](Word operand, Word expected) {
          return atomics.kind.update == Update::compare_swap
                     ? calls.compare_swap(handle_, word, expected, operand, pe)
                     : calls.fetching[kind](handle_, word, operand, pe);
        });
  }

  const ShmemLibrary& shmem_;
  const SymmetricHeap& heap_;
  Shape shape_;
  AtomicCounter atomics_;
  AtomicTally tally_;
  ShmemLibrary::Handle handle_ = nullptr;
};

}  // namespace

std::unique_ptr<Engine> make_shmem_engine(const EngineSetup& setup) {
  std::unique_ptr<Engine> engine = engine_of_contexts<ShmemContext>(setup);
  setup.heap.symmetric->fault_in_peers();
  return engine;
}

}  // namespace xferbench
