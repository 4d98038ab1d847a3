#include <set>

#include "kernels/shuffled_order.hpp"
#include "machines.hpp"
#include "perftest/commands/sweep/payoffs.hpp"
#include "perftest/mpi/mpi_settings.hpp"
#include "scripted_executor.hpp"
#include "utils/histogram.hpp"
#include "utils/lists.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

using testing::HasSubstr;

Plan plan_of(const Options& options) {
  return plan_sweep(options, synthetic_cluster(two_sockets_with_hbm), builtin_kernels());
}

TEST(Engines, HelpersTakeWholeCoresFromTheSubmitters) {
  const Point point = first_point({.engines = {"queue"}, .queue = {.helpers = 2}});
  const PeLocation& location = point.placement->locations[0];
  EXPECT_EQ(point.blocks, 6);
  EXPECT_EQ(location.helper_cpus, (std::vector{14, 6}));
  for (const int cpu : {6, 7, 14, 15}) EXPECT_FALSE(contains(location.cpus, cpu));
  EXPECT_FALSE(location.shares_cpus);
}

TEST(Engines, APeerThatWaitsForSignalsGetsCoresOfItsOwn) {
  const Point point = first_point({.tests = {test_named("put_signal")}, .placement = {.node_count = 1}});
  EXPECT_EQ(point.blocks, 4);
  for (const int cpu : cpus_of(point, 1)) EXPECT_FALSE(contains(cpus_of(point, 0), cpu));
}

TEST(Engines, WindowsMustFitSharedMemory) {
  Cluster cluster = synthetic_cluster(two_sockets_with_hbm);
  cluster.hosts.front().shared_window_bytes = 64 * mib;
  EXPECT_THAT(refusal_of([&] { plan_sweep({.engines = {"mpi"}}, cluster, builtin_kernels()); }),
              HasSubstr("64 MiB free"));
}

TEST(MpiSettings, ParameterAndTuneFilesAreRead) {
  EXPECT_EQ(parameter_in("# osc = a\nosc_base_verbose = 1\r\nosc=^ucx,pt2pt # why\r\n", "osc"), "^ucx,pt2pt");
  EXPECT_EQ(parameter_in("-x A=osc --mca osc \"ucx\" --mca pml ucx", "osc"), "ucx");
  EXPECT_EQ(parameter_in("pml = osc", "osc"), std::nullopt);
  EXPECT_TRUE(selection_allows("", "pt2pt"));
  EXPECT_TRUE(selection_allows("^ucx", "pt2pt"));
  EXPECT_FALSE(selection_allows("^ucx,pt2pt", "pt2pt"));
  EXPECT_FALSE(selection_allows("sm,rdma", "pt2pt"));
}

TEST(ShuffledOrder, VisitsEverySlotOnceAndSeldomRepeatsAStride) {
  for (const std::uint64_t slots : {1, 2, 3, 1000, 4096, 4097}) {
    const ShuffledOrder order(slots);
    std::set<std::uint64_t> seen;
    std::set<std::uint64_t> strides;
    for (std::uint64_t position = 0; position < slots; ++position) {
      seen.insert(order.slot_at(position));
      if (position > 0) strides.insert(order.slot_at(position) - order.slot_at(position - 1));
    }
    EXPECT_EQ(seen.size(), slots);
    EXPECT_EQ(*seen.rbegin(), slots - 1);
    EXPECT_GE(strides.size(), slots / 2);
    // The same from block to block, which is all that a loop count of 1 leaves.
    strides.clear();
    for (std::uint64_t block = 0; block < slots; ++block)
      strides.insert(order.slot_at(0, block + 1) - order.slot_at(0, block));
    EXPECT_GE(strides.size(), slots / 2);
  }
}

TEST(Histogram, QuantilesAreCloseAtEveryMagnitude) {
  for (const std::uint64_t scale : {1, 1000, 10'000'000}) {
    Histogram histogram;
    for (std::uint64_t value = 1; value <= 1000; ++value) histogram.add(value * scale);
    EXPECT_NEAR(histogram.quantile(0.99) / static_cast<double>(scale), 990, 4);
    EXPECT_NEAR(histogram.median_between_steps(1) / static_cast<double>(scale), 500, 2);
  }
}

TEST(Histogram, TheMedianLiesBetweenTheStepsOfACoarseTimer) {
  Histogram histogram;
  for (std::uint64_t start = 0; start < 400; ++start)
    histogram.add((start + 130) / 40 * 40 - start / 40 * 40);
  histogram.add(1'000'000);
  EXPECT_EQ(histogram.quantile(0.5), 120);
  EXPECT_DOUBLE_EQ(histogram.median_between_steps(40), 130);
}

TEST(Latency, ATimerTooCoarseForTheTailIsFlagged) {
  const auto is_coarse = [](std::uint64_t step_ticks) {
    Plan plan = plan_of({.exponents = {3}, .metric = Metric::latency});
    plan.cluster.hosts.front().timer.hz = 1e9;
    plan.cluster.hosts.front().timer.step_ticks = step_ticks;
    return scripted_record(plan, [](auto&&...) { return 200; }).points.front().has_mark("coarse");
  };
  EXPECT_FALSE(is_coarse(10));
  EXPECT_TRUE(is_coarse(40));
}

TEST(Latency, TheP99IsOverAllSamples) {
  Tail tail;
  for (int sample = 0; sample < 10; ++sample)
    tail.add({{{9e-7F, sample == 3 ? 150 : 0}, {2e-7F, 400}}, 1000});
  EXPECT_NEAR(tail.p99_seconds(), 9e-7, 4e-9);
  tail.add({{{2e-7F, 5000}}, 10'000});
  EXPECT_NEAR(tail.p99_seconds(), 2e-7, 1e-9);
}

TEST(OffloadPayoff, NamesTheSizeFromWhichItAlwaysPays) {
  // Copying takes 1 ns for 10 bytes, but is slow at 8 B; a transfer by helpers takes 200 ns.
  Record record =
      scripted_record(plan_of({.blocks = {1}, .exponents = {3, 6, 9, 12}, .engines = {"direct", "queue"}}),
                      [](const SampleRequest& request, auto&&...) {
                        const auto bytes = static_cast<double>(request.point->size_bytes);
                        return request.point->engine().has_helpers() ? bytes / 200 : bytes == 8 ? 0.008 : 10;
                      });
  for (RecordedPoint& point : record.points) {
    if (point.text(key::engine) == "queue") point.fields["submitter_free_share"] = 0.9;
  }
  EXPECT_THAT(offload_payoffs(record).at(0).notes, testing::ElementsAre(HasSubstr("pays from 512 B")));
}

}  // namespace
}  // namespace xferbench
