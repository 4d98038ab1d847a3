#include <map>

#include "perftest/executor/distribution/pe_threads.hpp"
#include "perftest/executor/runner.hpp"
#include "perftest/memory/memory.hpp"
#include "perftest/plan/cold_walk.hpp"

namespace xferbench {
namespace {

class DistributionRunner final : public Runner {
 public:
  explicit DistributionRunner(PeResources& resources) : resources_(resources) {}

  // `local` finds the buffer in every destination, where any other strategy may have been at work.
  void prepare(const Point& point) override {
    faults_.clear();
    // An element depends only on its place, so one buffer serves all sizes.
    if (!proof_of_a_pass_.contains(point.size_bytes)) {
      const std::uint64_t proof = resources_.pe() == 0 ? generate(point, Arena::source) : 0;
      proof_of_a_pass_[point.size_bytes] = resources_.world().all_gather(proof).front();
    }
    if (resources_.pe() >= point.placement->pes()) return;
    const std::uint64_t own_bytes = point.distribution.strategy->is_local() ? point.size_bytes : 0;
    if (std::exchange(own_copy_bytes_, own_bytes) < own_bytes && resources_.pe() > 0)
      generate(point, Arena::destination);
  }

  Faults check(const SampleRequest& /*first*/, bool /*is_first*/) override { return faults_; }

  Sample sample(const SampleRequest& request) override {
    const Point& point = *request.point;
    start_afresh(point);
    // Made anew each time, since its helpers would spin on cores that the blanking uses.
    const std::unique_ptr<Engine> engine =
        resources_.make_engine(point, point.placement->flows[resources_.pe()]);
    PeThreads threads(resources_, *engine, point);
    for (std::size_t core = 0; core < threads.cores() && request.kernel != nullptr; ++core)
      engine->context(core).use(*request.kernel);
    engine->barrier(resources_.active());
    FlowTiming timing{.core_ticks = resources_.stopwatch().time(threads.cores(),
                                                                [&](std::size_t core) { threads.run(core); }),
                      .hz = resources_.timer().hz,
                      .flow = static_cast<std::size_t>(resources_.pe())};
    timing.figure_seconds = timing.slowest_seconds();
    std::uint64_t proof = 0;
    double consumers = 0;
    for (std::size_t core = 0; core < threads.cores(); ++core) {
      const PeThreads::Tally& tally = threads.tally(core);
      proof += tally.reduction.proof;
      if (tally.consuming_ticks == 0) continue;
      timing.waiting_seconds +=
          static_cast<double>(timing.core_ticks[core] - tally.consuming_ticks) / timing.hz;
      ++consumers;
    }
    timing.waiting_seconds /= std::max(consumers, 1.0);
    if (const std::uint64_t expected = proof_of_a_pass_.at(point.size_bytes) * point.distribution.passes;
        proof != expected) {
      faults_[request.id] = fmt::format(
          "wrong data on PE {}: it did not see every element in its place (its proof is {:#x}, expected "
          "{:#x})",
          resources_.pe(), proof, expected);
    }
    return resources_.stopwatch().agree(*point.placement, {timing});
  }

 private:
  std::uint64_t generate(const Point& point, Arena arena) {
    return generate_buffer(resources_.workers(), point.size_bytes, resources_.memory().own(arena).data());
  }

  // No sample may find the data of the one before it: neither in a destination, nor in a cache.
  void start_afresh(const Point& point) {
    const auto evict = [&](std::span<std::byte> range) {
      resources_.memory().evict(range, Slots::whole(range.size()));
    };
    const bool may_be_cached =
        point.size_bytes <= 2 * cold_walk_bytes(resources_.plan().cluster, *point.placement, point.blocks);
    if (may_be_cached) evict(resources_.memory().range(Arena::source, 0, point.size_bytes));
    const std::span<std::byte> destination =
        resources_.memory().range(Arena::destination, 0, point.distribution.memory_bytes(point.size_bytes));
    if (!point.distribution.strategy->is_local()) {
      resources_.memory().fill(destination, std::nullopt);
    } else if (may_be_cached) {
      evict(destination);
    }
    resources_.memory().clear_signals();
  }

  PeResources& resources_;
  std::map<std::uint64_t, std::uint64_t> proof_of_a_pass_;  // by size
  std::uint64_t own_copy_bytes_ = 0;
  Faults faults_;
};

}  // namespace

std::unique_ptr<Runner> make_distribution_runner(PeResources& resources) {
  return std::make_unique<DistributionRunner>(resources);
}

}  // namespace xferbench
