#pragma once

#include "perftest/engine/engine.hpp"
#include "perftest/engine/packer.hpp"

namespace xferbench {

// Builds the timed spans of a context from its operations. `Concrete` is final, so they are called directly.
template <class Concrete>
class TimedContext : public Context {
 public:
  explicit TimedContext(const EngineSetup& setup)
      : packer_(setup), issued_at_once_(std::min<std::uint64_t>(setup.queue_depth, 64)) {}

  void stream(const Walk& walk) final {
    if (walk.operation == Operation::send || walk.operation == Operation::receive) return exchange(walk);
    std::uint64_t pending = 0;
    walk.for_each_stretch(
        [&](std::uint64_t block, std::uint64_t slot, std::uint64_t in_stretch, std::uint64_t before) {
          for (std::uint64_t done = 0; done < in_stretch;) {
            const std::uint64_t count =
                walk.batch == 0 ? in_stretch - done : std::min(in_stretch - done, walk.batch - pending);
            start(walk.operation, part_of(walk, block, slot, done, count),
                  {walk.first_signal + block, before + done});
            done += count;
            pending += count;
            if (pending != walk.batch) continue;
            self().quiet();
            pending = 0;
          }
        });
    if (pending > 0) self().quiet();
  }

  std::uint64_t ticks_of_issue(const Walk& walk) final {
    std::uint64_t ticks = 0;
    walk.for_each_stretch(
        [&](std::uint64_t block, std::uint64_t slot, std::uint64_t in_stretch, std::uint64_t before) {
          for (std::uint64_t done = 0; done < in_stretch; done += issued_at_once_) {
            const PeerTransfers some =
                part_of(walk, block, slot, done, std::min(in_stretch - done, issued_at_once_));
            const std::uint64_t begin = read_ticks();
            start(walk.operation, some, {walk.first_signal + block, before + done});
            ticks += read_ticks() - begin;
            self().quiet();
          }
        });
    if (walk.operation == Operation::send) confirm_all(walk);
    return ticks;
  }

  std::uint64_t ticks_of_transfer(Operation operation, const PeerTransfers& transfers) final {
    full_fence();  // or the caller's stores would drain inside the span
    const std::uint64_t begin = read_ticks();
    start(operation, transfers, {});
    self().quiet();
    if (operation == Operation::send || operation == Operation::receive)
      self().confirm(transfers.pe, transfers.block, operation == Operation::receive);
    return read_ticks() - begin;
  }

  std::uint64_t ticks_of_round_trip(const PeerTransfers& transfers, Signal sent, Signal awaited) final {
    full_fence();
    const std::uint64_t begin = read_ticks();
    self().put_signal_nbi(transfers, sent);
    spin_until([&] { return self().test(awaited); });
    return read_ticks() - begin;
  }

  void answer(const PeerTransfers& transfers, Signal sent, Signal awaited) final {
    spin_until([&] { return self().test(awaited); });
    self().put_signal_nbi(transfers, sent);
  }

 protected:
  static void load(const PeerTransfers& /*transfers*/) { lacks("read"); }
  static void store(const PeerTransfers& /*transfers*/) { lacks("write"); }
  static void triad(const PeerTransfers& /*transfers*/) { lacks("triad"); }

 private:
  Concrete& self() { return static_cast<Concrete&>(*this); }

  // `count` transfers, after `done` of a stretch that began at `slot`.
  [[gnu::always_inline]] static PeerTransfers part_of(const Walk& walk, std::uint64_t block,
                                                      std::uint64_t slot, std::uint64_t done,
                                                      std::uint64_t count) {
    const std::uint64_t stride = walk.is_hot ? 0 : walk.layout.stride_bytes;
    const std::uint64_t offset = walk.layout.offset_of(block, slot) + done * stride;
    // A core that only waits for signals has no range.
    std::byte* local = walk.local_range == nullptr ? nullptr : walk.local_range + offset + walk.local_lead();
    return {walk.peer,
            local,
            walk.remote_range + offset + walk.remote_lead(),
            walk.layout.size_bytes,
            stride,
            count,
            block + walk.block_shift};
  }

  void confirm_all(const Walk& walk) {
    for (std::uint64_t block = walk.core; block < walk.layout.blocks; block += walk.cores)
      self().confirm(walk.peer, block, walk.operation == Operation::receive);
  }

  // A batch counts one block's messages, since the two sides may share their blocks out differently.
  void exchange(const Walk& walk) {
    walk.for_each_stretch(
        [&](std::uint64_t block, std::uint64_t slot, std::uint64_t in_stretch, std::uint64_t before) {
          for (std::uint64_t done = 0; done < in_stretch;) {
            const std::uint64_t in_batch =
                walk.batch == 0 ? UINT64_MAX : walk.batch - (before + done - walk.done) % walk.batch;
            const std::uint64_t count = std::min(in_stretch - done, in_batch);
            start(walk.operation, part_of(walk, block, slot, done, count), {});
            done += count;
            if (count < in_batch) continue;
            self().quiet();
            self().confirm(walk.peer, block, walk.operation == Operation::receive);
          }
        });
    self().quiet();
    confirm_all(walk);
  }

  // `last` is the block's signal so far, which counts its transfers.
  [[gnu::always_inline]] void start(Operation operation, const PeerTransfers& transfers, Signal last) {
    switch (operation) {
      case Operation::put:
        return self().put_nbi(transfers);
      case Operation::get:
        return self().get_nbi(transfers);
      case Operation::read:
        return self().load(transfers);
      case Operation::write:
        return self().store(transfers);
      case Operation::await_signal:
        return wait_until({last.word, last.value + transfers.count});
      case Operation::put_signal:
        return put_each_with_signal(transfers, last);
      case Operation::iput:
        return packer_.is_wanted() ? packer_.move(*this, transfers, false) : self().iput_nbi(transfers);
      case Operation::iget:
        return packer_.is_wanted() ? packer_.move(*this, transfers, true) : self().iget_nbi(transfers);
      case Operation::accumulate:
        return self().accumulate_nbi(transfers);
      case Operation::triad:
        return self().triad(transfers);
      case Operation::atomic:
        return self().atomic_nbi(transfers);
      case Operation::send:
        return self().send_nbi(transfers);
      case Operation::receive:
        return self().receive_nbi(transfers);
      case Operation::chase:
        lacks("chase");
    }
  }

  void put_each_with_signal(PeerTransfers each, Signal last) {
    const std::uint64_t end = last.value + std::exchange(each.count, 1);
    for (; last.value < end; each.local += each.stride_bytes, each.remote_offset += each.stride_bytes) {
      ++last.value;
      self().put_signal_nbi(each, last);
    }
  }

  Packer packer_;
  std::uint64_t issued_at_once_;  // more would wait for range in a ring
};

}  // namespace xferbench
