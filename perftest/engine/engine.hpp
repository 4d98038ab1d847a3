#pragma once

#include <memory>
#include <vector>

#include "perftest/engine/walk.hpp"
#include "perftest/memory/heap.hpp"
#include "perftest/memory/memory.hpp"
#include "utils/error.hpp"
#include "utils/machine/spin.hpp"
#include "utils/machine/topology.hpp"

namespace xferbench {

// `count` transfers between this PE's memory and the heap of `pe`: a put goes to its destination arena, and a
// get comes from its source arena. Both ends advance by `stride_bytes` after each transfer.
struct PeerTransfers {
  int pe = 0;
  std::byte* local = nullptr;
  std::uint64_t remote_offset = 0;
  std::uint64_t size_bytes = 0;
  std::uint64_t stride_bytes = 0;
  std::uint64_t count = 1;
  std::uint64_t block = 0;  // one of the calling core's
};

// A new value for one of a PE's signal words.
struct Signal {
  std::uint64_t word = 0;
  std::uint64_t value = 0;
};

// What a core has handed to helpers, and how long it has had nothing to do but wait for them.
struct Offload {
  std::uint64_t submissions = 0;
  std::uint64_t waiting_ticks = 0;
};

// SHMEM's operations, for one core. An `_nbi` operation has only started on return: its local memory must be
// left alone until quiet().
class alignas(unshared_bytes) Context {
 public:
  virtual ~Context() = default;

  virtual void put_nbi(const PeerTransfers& transfers) = 0;
  virtual void get_nbi(const PeerTransfers& transfers) = 0;

  // Whoever sees the signal finds this put's data whole. With a size of 0 there is only the signal.
  virtual void put_signal_nbi(const PeerTransfers& transfers, Signal signal) = 0;

  // Earlier puts arrive before later ones.
  virtual void fence() = 0;

  // Every earlier operation of this context is complete: visible to all cores.
  virtual void quiet() = 0;

  // Whether this PE's own word is at least the value.
  virtual bool test(Signal signal) = 0;

  // Not every engine has these. The runs and the kind of atomic are those of its setup.
  virtual void iput_nbi(const PeerTransfers& /*transfers*/) { lacks("iput"); }
  virtual void iget_nbi(const PeerTransfers& /*transfers*/) { lacks("iget"); }
  virtual void accumulate_nbi(const PeerTransfers& /*transfers*/) { lacks("accumulate"); }
  // One that fetches is complete on return.
  virtual void atomic_nbi(const PeerTransfers& /*transfers*/) { lacks("atomics"); }
  // A block's messages arrive in order, at the `local` of its receives.
  virtual void send_nbi(const PeerTransfers& /*transfers*/) { lacks("send"); }
  virtual void receive_nbi(const PeerTransfers& /*transfers*/) { lacks("receive"); }
  // The receiver tells the sender, who waits for that, that the block's messages so far have arrived.
  virtual void confirm(int /*pe*/, std::uint64_t /*block*/, bool /*is_receiver*/) { lacks("send"); }

  void put(const PeerTransfers& transfers) {
    put_nbi(transfers);
    quiet();
  }
  void get(const PeerTransfers& transfers) {
    get_nbi(transfers);
    quiet();
  }
  void wait_until(Signal signal) {
    spin_until([&] { return test(signal); });
  }

  // The timed spans. They are built from the operations above, with no virtual call inside.
  virtual void stream(const Walk& walk) = 0;
  // The same transfers. Returns the ticks of starting them, without those of completing them.
  virtual std::uint64_t ticks_of_issue(const Walk& walk) = 0;
  virtual std::uint64_t ticks_of_transfer(Operation operation, const PeerTransfers& transfers) = 0;
  virtual std::uint64_t ticks_of_round_trip(const PeerTransfers& transfers, Signal sent, Signal awaited) = 0;
  virtual void answer(const PeerTransfers& transfers, Signal sent, Signal awaited) = 0;

  // The kernel of later transfers, for an engine that runs kernels.
  virtual void use(const Kernel& /*kernel*/) {}

  // The sum of all words that the `read` test has loaded.
  [[nodiscard]] virtual std::uint64_t checksum() const { return 0; }

  // Since the last call.
  virtual Offload take_offload() { return {}; }
  [[nodiscard]] virtual AtomicTally tally() const { return {}; }

 protected:
  // The planner asks no engine for what it lacks.
  [[noreturn]] static void lacks(std::string_view operation) { fail("this engine has no {}.", operation); }
};

// What every engine is made from. Block b belongs to core b modulo `cores`.
struct EngineSetup {
  const Heap& heap;
  const Topology& topology;
  const DataType& datatype;
  std::size_t cores = 1;
  std::uint64_t blocks = 1;
  std::uint64_t stage_bytes = 0;  // for the `staged` kernel, or for packing
  std::uint64_t queue_depth = 1;
  std::vector<int> helper_cpus;
  std::byte fill{};  // what the `write` test stores
  Shape shape;
  CopyFunction packer = nullptr;  // set where strided transfers are to be packed, into the stage
  Atomic atomic;
  std::uint64_t first_user = 0;  // the number of this PE's block 0 among all that make atomics
};

// A way of moving data between heaps: a context for each core, and whatever serves them. Helper threads spin
// for as long as it lives.
class Engine {
 public:
  explicit Engine(const HostMemory& memory) : memory_(memory) {}
  virtual ~Engine() = default;

  Context& context(std::size_t core) { return *contexts_[core]; }
  void add(std::unique_ptr<Context> context) { contexts_.push_back(std::move(context)); }

  // Collective, and called while no core uses its context. All that any PE of the group has started is
  // complete.
  void barrier(const Group& group) {
    for (const auto& one : contexts_) one->quiet();
    memory_.barrier(group);
  }

 private:
  const HostMemory& memory_;
  std::vector<std::unique_ptr<Context>> contexts_;
};

// An engine that is no more than its contexts.
template <class Concrete>
std::unique_ptr<Engine> engine_of_contexts(const EngineSetup& setup) {
  auto engine = std::make_unique<Engine>(setup.heap.memory());
  for (std::size_t core = 0; core < setup.cores; ++core) engine->add(std::make_unique<Concrete>(setup));
  return engine;
}

}  // namespace xferbench
