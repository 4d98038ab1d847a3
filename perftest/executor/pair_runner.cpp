#include <fmt/format.h>

#include <utility>

#include "kernels/probes.hpp"
#include "perftest/executor/runner.hpp"
#include "perftest/plan/point.hpp"

namespace xferbench {
namespace {

// PEs 0 and 1 count up words of PE 0's destination in turn.
class PairRunner final : public Runner {
 public:
  explicit PairRunner(PeResources& resources) : resources_(resources) { restart(0); }

  void prepare(const Point& /*point*/) override {}

  Sample sample(const SampleRequest& request) override {
    FlowTiming timing{.hz = resources_.timer().hz, .flow = static_cast<std::size_t>(resources_.pe())};
    timing.core_ticks = resources_.stopwatch().time(1, [&](std::size_t) {
      for (std::uint64_t line = 0; line < bounced_lines; ++line)
        surprises_ += xferbench_bounce(word(line), timing.flow, request.count);
    });
    timing.figure_seconds = timing.slowest_seconds() / static_cast<double>(2 * request.count * bounced_lines);
    Sample sample = resources_.stopwatch().agree(resources_.placement(), {timing});
    restart(2 * request.count);
    return sample;
  }

  Faults check(const SampleRequest& first, bool /*is_first*/) override {
    const std::uint64_t found = std::exchange(surprises_, 0);
    return faults_of(
        first, found == 0 ? ""
                          : fmt::format("PE {} found a count that the other core had not left, {} times",
                                        resources_.pe(), found));
  }

 private:
  [[nodiscard]] std::uint64_t* word(std::uint64_t line) const {
    std::byte* arena = resources_.pe() == 0 ? resources_.memory().own(Arena::destination).data()
                                            : resources_.heap().shared->mapped(0, Arena::destination);
    return reinterpret_cast<std::uint64_t*>(arena + line * bounced_line_distance_bytes);
  }

  // A sample begins with a barrier, so PE 1 finds this done.
  void restart(std::uint64_t moves) {
    for (std::uint64_t line = 0; resources_.pe() == 0 && line < bounced_lines; ++line)
      surprises_ += std::exchange(*word(line), 0) == moves || moves == 0 ? 0 : 1;
  }

  PeResources& resources_;
  std::uint64_t surprises_ = 0;
};

}  // namespace

std::unique_ptr<Runner> make_pair_runner(PeResources& resources) {
  return std::make_unique<PairRunner>(resources);
}

}  // namespace xferbench
