#include <sched.h>

#include <deque>

#include "perftest/engine/kinds.hpp"
#include "perftest/engine/queue_context.hpp"
#include "perftest/engine/sdma_device.hpp"

namespace xferbench {
namespace {

struct DrainersByBlock {
  static constexpr bool needs_submitter = true;
  std::deque<DeviceDrainer>* all;

  void start(std::uint64_t block) const { (*all)[block].start(); }
  bool collect(std::uint64_t block) const {
    return (*all)[block].collect();
  }  // NOLINT(modernize-use-nodiscard)
};

// It is made on the PE's first core, which so chooses the device. PEs on other cores get other channels.
class SdmaEngine final : public Engine {
 public:
  explicit SdmaEngine(const EngineSetup& setup) : Engine(setup.heap.memory()) {
    const int number = SdmaDevice::nearest();
    std::shared_ptr<SdmaDevice>& device = setup.heap.shared->sdma_device(number);
    if (!device) device = std::make_shared<SdmaDevice>(number, setup.heap.shared->all_data());
    std::vector<QueuePair*> by_block;
    for (std::uint64_t block = 0; block < setup.blocks; ++block) {
      by_block.push_back(&pairs_.emplace_back(setup.queue_depth));
      drainers_.emplace_back(pairs_.back(), device->open_channel(sched_getcpu() + static_cast<int>(block)));
    }
    for (std::size_t core = 0; core < setup.cores; ++core)
      add(std::make_unique<QueueContext<DrainersByBlock>>(setup, by_block, core,
                                                          DrainersByBlock{&drainers_}));
  }

 private:
  std::deque<QueuePair> pairs_;
  std::deque<DeviceDrainer> drainers_;
};

}  // namespace

std::unique_ptr<Engine> make_sdma_engine(const EngineSetup& setup) {
  return std::make_unique<SdmaEngine>(setup);
}

}  // namespace xferbench
