#pragma once

#include <utility>
#include <vector>

#include "perftest/engine/copier.hpp"
#include "perftest/engine/queue_pair.hpp"
#include "perftest/engine/timed_context.hpp"

namespace xferbench {

static_assert(sizeof(Descriptor) == descriptor_bytes);

// The submitting side of the engines with rings. `Drainers` is what this core must do for a block's ring:
// `start(block)` after a submission, and `collect(block)`, which says whether anything was complete.
template <class Drainers>
class QueueContext final : public TimedContext<QueueContext<Drainers>> {
 public:
  // `pairs` are by block, and this core's are `core`, `core + cores`, ...
  QueueContext(const EngineSetup& setup, std::vector<QueuePair*> pairs, std::size_t core, Drainers drainers)
      : TimedContext<QueueContext>(setup),
        drainers_(drainers),
        arenas_(*setup.heap.shared),
        pairs_(std::move(pairs)),
        core_(core),
        cores_(setup.cores) {}

  void use(const Kernel& kernel) override { kernel_ = &kernel.loops; }

  void put_nbi(const PeerTransfers& transfers) override {
    submit_copies(arenas_.mapped(transfers.pe, Arena::destination) + transfers.remote_offset, transfers.local,
                  transfers);
  }

  void get_nbi(const PeerTransfers& transfers) override {
    submit_copies(transfers.local, arenas_.mapped(transfers.pe, Arena::source) + transfers.remote_offset,
                  transfers);
  }

  void put_signal_nbi(const PeerTransfers& transfers, Signal signal) override {
    if (transfers.size_bytes > 0) put_nbi(transfers);
    std::byte* word = arenas_.signal_word(transfers.pe, signal.word);
    submit(transfers.block, {nullptr, word, nullptr, signal.value});
    // Nobody else would raise it, and this core may not come back before the peer needs it.
    if (Drainers::needs_submitter && word != arenas_.own_signal_word(signal.word)) drain(transfers.block);
  }

  // Separate pairs keep no order between them.
  void fence() override { quiet(); }

  void quiet() override {
    for (std::size_t block = core_; block < pairs_.size(); block += cores_) drain(block);
  }

  bool test(Signal signal) override {
    for (std::size_t block = core_; Drainers::needs_submitter && block < pairs_.size(); block += cores_)
      drainers_.collect(block);
    return read_signal(arenas_.own_signal_word(signal.word)) >= signal.value;
  }

  Offload take_offload() override { return std::exchange(offload_, {}); }

 private:
  // Collecting a completion is work, and so does not count as waiting.
  template <class Condition>
  void wait(std::uint64_t block, Condition holds) {
    const std::uint64_t begin = read_ticks();
    std::uint64_t working_ticks = 0;
    spin_until([&] {
      if constexpr (Drainers::needs_submitter) {
        const std::uint64_t before = read_ticks();
        if (drainers_.collect(block)) working_ticks += read_ticks() - before;
      }
      return holds();
    });
    offload_.waiting_ticks += read_ticks() - begin - working_ticks;
  }

  void drain(std::uint64_t block) {
    if (!pairs_[block]->is_drained()) wait(block, [&] { return pairs_[block]->is_drained(); });
  }

  void submit(std::uint64_t block, const Descriptor& descriptor) {
    QueuePair& pair = *pairs_[block];
    // Waiting for half the ring keeps the drainer fed, and the reading of the timer rare.
    while (!pair.try_submit(descriptor))
      wait(block, [&] { return 2 * pair.collect_credits() >= pair.depth(); });
    drainers_.start(block);
    ++offload_.submissions;
  }

  void submit_copies(std::byte* destination, const std::byte* source, const PeerTransfers& transfers) {
    for (std::uint64_t index = 0, start = 0; index < transfers.count;
         ++index, start += transfers.stride_bytes) {
      for (std::uint64_t piece = 0; piece < transfers.size_bytes; piece += Descriptor::most_bytes) {
        submit(transfers.block, {kernel_, destination + start + piece, source + start + piece,
                                 std::min(transfers.size_bytes - piece, Descriptor::most_bytes)});
      }
    }
  }

  Drainers drainers_;
  const SharedArenas& arenas_;
  std::vector<QueuePair*> pairs_;
  std::size_t core_;
  std::size_t cores_;
  const Loops* kernel_ = nullptr;
  Offload offload_;
};

}  // namespace xferbench
