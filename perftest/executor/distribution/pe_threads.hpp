#pragma once

#include <atomic>
#include <vector>

#include "perftest/executor/distribution/buffer.hpp"
#include "perftest/executor/pe_resources.hpp"
#include "perftest/plan/point.hpp"

namespace xferbench {

// The cores of one PE during one sample: what they know of the point, and what they tell each other.
class PeThreads {
 public:
  // What one core has consumed.
  struct Tally {
    Reduction reduction;
    std::uint64_t consuming_ticks = 0;
  };

  PeThreads(PeResources& resources, Engine& engine, const Point& point);

  // One core's part in the strategy. If it throws, the others stop waiting.
  void run(std::size_t core);

  [[nodiscard]] const Point& point() const { return point_; }

  [[nodiscard]] const PeResources& resources() const { return resources_; }
  [[nodiscard]] int pe() const { return resources_.pe(); }
  [[nodiscard]] std::size_t cores() const { return members_.size(); }
  [[nodiscard]] ByteRange whole() const { return {0, point_.size_bytes}; }
  [[nodiscard]] const Tally& tally(std::size_t core) const { return members_[core].tally; }
  Context& context(std::size_t core) { return engine_.context(core); }

  // The PEs that this one puts to, by number.
  [[nodiscard]] const std::vector<int>& children() const { return children_; }

  // The source on PE 0, and the destination on the others.
  [[nodiscard]] std::byte* memory() const { return memory_; }

  // Tiles are numbered on through all passes.
  [[nodiscard]] std::uint64_t tile_count() const { return tiles_per_pass_ * point_.distribution.passes; }
  [[nodiscard]] ByteRange tile(std::uint64_t number) const {
    const std::uint64_t start = number % tiles_per_pass_ * point_.distribution.tile_bytes;
    return {start, std::min(point_.distribution.tile_bytes, point_.size_bytes - start)};
  }

  // Where a part of a tile lies in a receiver's destination, and in this PE's memory.
  [[nodiscard]] std::uint64_t buffer_offset(std::uint64_t number, ByteRange part) const {
    return number % point_.distribution.buffers * point_.distribution.buffer_stride_bytes() + part.start -
           tile(number).start;
  }
  [[nodiscard]] std::byte* address(std::uint64_t number, ByteRange part) const {
    return memory_ + (pe() == 0 ? part.start : buffer_offset(number, part));
  }

  // Reduces a part, which lies at `data`.
  void consume(std::size_t core, const std::byte* data, ByteRange part);

  // All passes over a whole copy, one after the other.
  void consume_whole(std::size_t core, const std::byte* data);

  // Each core has a count that only rises.
  void publish(std::size_t core, std::uint64_t count) {
    members_[core].count.store(count, std::memory_order_release);
  }
  [[nodiscard]] std::uint64_t least_count(std::size_t first_core, std::size_t end_core) const;

  // How many tiles have arrived, where the first core finds that out for all.
  std::atomic<std::uint64_t>& arrived() { return arrived_; }

  // Waits until every core has called this as often.
  void meet(std::size_t core);

  template <class Condition>
  void wait(Condition holds) const {
    spin_until([&] { return abandoned_.load(std::memory_order_relaxed) || holds(); });
    if (abandoned_.load(std::memory_order_relaxed)) throw Abandoned{};
  }

 private:
  struct Abandoned {};
  struct Member {
    alignas(unshared_bytes) std::atomic<std::uint64_t> count{0};
    alignas(unshared_bytes) Tally tally;
  };

  PeResources& resources_;
  Engine& engine_;
  const Point& point_;
  ReduceFunction reduce_;

  std::uint64_t tiles_per_pass_;
  std::byte* memory_;
  bool serves_gets_;
  std::vector<int> children_;
  std::vector<Member> members_;
  std::atomic<bool> abandoned_{false};
  alignas(unshared_bytes) std::atomic<std::uint64_t> arrived_{0};
};

// One core's part in each strategy, inside the timed span.
void run_local(PeThreads& threads, std::size_t core);
void run_direct(PeThreads& threads, std::size_t core);
void run_copy(PeThreads& threads, std::size_t core);
void run_bcast(PeThreads& threads, std::size_t core);
void run_tiles(PeThreads& threads, std::size_t core);
void run_ibcast(PeThreads& threads, std::size_t core);
void run_relay(PeThreads& threads, std::size_t core);
void run_queue(PeThreads& threads, std::size_t core);

}  // namespace xferbench
