#pragma once

#include <atomic>
#include <vector>

#include "kernels/kernel.hpp"
#include "utils/machine/spin.hpp"
#include "utils/units.hpp"

namespace xferbench {

struct Descriptor {
  static constexpr std::uint64_t most_bytes = 256 * mib;

  const Loops* kernel = nullptr;  // for a CPU that drains
  std::byte* destination = nullptr;
  const std::byte* source = nullptr;  // null for a signal, which follows all that is before it in the ring
  std::uint64_t bytes_or_signal = 0;
};

// A descriptor ring with its doorbell and completion count, between one submitter and one drainer. It knows
// nothing of who drains it.
class QueuePair {
 public:
  explicit QueuePair(std::uint64_t depth) : ring_(depth), credits_(depth) {}

  // The submitter's side.

  // Takes a credit, writes the descriptor and rings the doorbell. Returns false if no credit is left.
  bool try_submit(const Descriptor& descriptor) {
    if (credits_ == 0 && collect_credits() == 0) return false;
    --credits_;
    ring_[write_at_] = descriptor;
    if (++write_at_ == ring_.size()) write_at_ = 0;
    doorbell_.store(++submitted_, std::memory_order_release);
    return true;
  }

  // Takes back the credits of completed descriptors, and returns all that it has.
  std::uint64_t collect_credits() {
    credits_ = ring_.size() - (submitted_ - completions_.load(std::memory_order_acquire));
    return credits_;
  }

  [[nodiscard]] std::uint64_t depth() const { return ring_.size(); }
  bool is_drained() { return credits_ == depth() || collect_credits() == depth(); }

  // The drainer's side.

  [[nodiscard]] std::uint64_t rung() const { return doorbell_.load(std::memory_order_acquire); }
  [[nodiscard]] std::uint64_t completed() const { return completions_.load(std::memory_order_relaxed); }
  [[nodiscard]] const Descriptor& descriptor(std::uint64_t number) const {
    return ring_[number % ring_.size()];
  }

  // The first `count` descriptors of all time are complete: their data is visible to all cores.
  void complete(std::uint64_t count) { completions_.store(count, std::memory_order_release); }

 private:
  alignas(unshared_bytes) std::vector<Descriptor> ring_;
  alignas(unshared_bytes) std::atomic<std::uint64_t> doorbell_{0};
  alignas(unshared_bytes) std::atomic<std::uint64_t> completions_{0};
  alignas(unshared_bytes) std::uint64_t credits_;
  std::uint64_t submitted_ = 0;
  std::size_t write_at_ = 0;
};

}  // namespace xferbench
