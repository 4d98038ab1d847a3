#include "perftest/engine/atomic_counter.hpp"
#include "perftest/engine/copying_context.hpp"

namespace xferbench {
namespace {

class DirectContext final : public CopyingContext<DirectContext> {
 public:
  explicit DirectContext(const EngineSetup& setup)
      : CopyingContext(setup),
        copier_(setup.datatype.bytes, setup.stage_bytes),
        element_bytes_(setup.datatype.bytes),
        fill_(setup.fill),
        shape_(setup.shape),
        is_real_(setup.datatype.is_real()),
        atomics_(setup) {}

  void use(const Kernel& kernel) override { loops_ = kernel.loops; }

  void load(const PeerTransfers& transfers) { checksum_ += loops_.read(one_end(Arena::source, transfers)); }
  void store(const PeerTransfers& transfers) { loops_.write(one_end(Arena::destination, transfers)); }
  [[nodiscard]] std::uint64_t checksum() const override { return checksum_; }

  void put_nbi(const PeerTransfers& transfers) override {
    copier_.copy(loops_, remote(Arena::destination, transfers), transfers.local, transfers.size_bytes,
                 transfers.stride_bytes, transfers.count);
  }

  void get_nbi(const PeerTransfers& transfers) override {
    copier_.copy(loops_, transfers.local, remote(Arena::source, transfers), transfers.size_bytes,
                 transfers.stride_bytes, transfers.count);
  }

  void iput_nbi(const PeerTransfers& transfers) override {
    loops_.strided(typed(remote(Arena::destination, transfers), transfers.local, transfers));
  }
  void iget_nbi(const PeerTransfers& transfers) override {
    loops_.strided(typed(transfers.local, remote(Arena::source, transfers), transfers));
  }
  void accumulate_nbi(const PeerTransfers& transfers) override {
    loops_.accumulate(typed(remote(Arena::destination, transfers), transfers.local, transfers));
  }

  void triad(const PeerTransfers& transfers) {
    loops_.triad(typed(remote(Arena::destination, transfers), transfers.local, transfers));
  }

  void atomic_nbi(const PeerTransfers& transfers) override {
    Atomics atomics = atomics_.next(transfers);
    atomics.word = remote(Arena::destination, transfers);
    loops_.atomic(atomics, tally_);
  }
  [[nodiscard]] AtomicTally tally() const override { return tally_; }

 private:
  [[nodiscard]] std::byte* remote(Arena arena, const PeerTransfers& transfers) const {
    return arenas_.mapped(transfers.pe, arena) + transfers.remote_offset;
  }

  [[nodiscard]] Transfers typed(std::byte* destination, const std::byte* source,
                                const PeerTransfers& transfers) const {
    return {destination,
            source,
            transfers.size_bytes,
            transfers.stride_bytes,
            transfers.count,
            element_bytes_,
            nullptr,
            0,
            fill_,
            shape_.run_bytes,
            shape_.step_bytes,
            shape_.step_bytes,
            is_real_};
  }

  // The end that is not used stands on the other, so that advancing it stays within an arena.
  [[nodiscard]] Transfers one_end(Arena arena, const PeerTransfers& transfers) const {
    return typed(remote(arena, transfers), remote(arena, transfers), transfers);
  }

  Copier copier_;
  std::size_t element_bytes_;
  std::byte fill_;
  Shape shape_;
  bool is_real_;
  AtomicCounter atomics_;
  AtomicTally tally_;
  Loops loops_;
  std::uint64_t checksum_ = 0;
};

}  // namespace

std::unique_ptr<Engine> make_direct_engine(const EngineSetup& setup) {
  return engine_of_contexts<DirectContext>(setup);
}

}  // namespace xferbench
