#include <deque>

#include "perftest/engine/cpu_drainer.hpp"
#include "perftest/engine/queue_context.hpp"

namespace xferbench {
namespace {

// The helpers watch the rings, so the submitter has nothing to do for them.
struct Unattended {
  static constexpr bool needs_submitter = false;
  static void start(std::uint64_t /*block*/) {}
  static bool collect(std::uint64_t /*block*/) { return false; }
};

class QueueEngine final : public Engine {
 public:
  explicit QueueEngine(const EngineSetup& setup) : Engine(setup.heap.memory()) {
    std::vector<QueuePair*> by_block;
    std::vector<std::vector<QueuePair*>> by_helper(setup.helper_cpus.size());
    for (std::uint64_t block = 0; block < setup.blocks; ++block) {
      by_block.push_back(&pairs_.emplace_back(setup.queue_depth));
      // A PE that only waits for signals has no helper.
      if (!by_helper.empty()) by_helper[block % by_helper.size()].push_back(by_block.back());
    }
    for (std::size_t core = 0; core < setup.cores; ++core)
      add(std::make_unique<QueueContext<Unattended>>(setup, by_block, core, Unattended()));
    for (std::size_t helper = 0; helper < by_helper.size(); ++helper) {
      drainers_.emplace_back(by_helper[helper], Copier(setup.datatype.bytes, setup.stage_bytes),
                             [&] { setup.topology.pin_this_thread({setup.helper_cpus[helper]}); });
    }
  }

 private:
  std::deque<QueuePair> pairs_;
  std::deque<CpuDrainer> drainers_;  // after the pairs, so that they stop first
};

}  // namespace

std::unique_ptr<Engine> make_queue_engine(const EngineSetup& setup) {
  return std::make_unique<QueueEngine>(setup);
}

}  // namespace xferbench
