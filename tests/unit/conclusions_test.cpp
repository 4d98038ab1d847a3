#include <random>

#include "machines.hpp"
#include "perftest/commands/sweep/sweep_summary.hpp"
#include "perftest/plan/memory_choice.hpp"
#include "perftest/plan/pacing.hpp"
#include "scripted_executor.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;
using testing::Not;

// The curves of a sweep whose samples come from `gb_per_s(point, round)`, with 3% of noise.
struct ScriptedSweep {
  ScriptedSweep(Options options, const std::function<double(const Point&, std::uint32_t)>& gb_per_s) {
    options.kernels = {"memcpy"};
    record = scripted_record(
        plan_sweep(options, synthetic_cluster(two_sockets_with_hbm), builtin_kernels()),
        [&](const SampleRequest& request, const Flow&, std::uint32_t round) {
          return gb_per_s(*request.point, round);
        },
        0.03);
    curves = curves_of(record);
  }

  Record record;
  Curves curves;
};

Findings findings_of(const ScriptedSweep& sweep) {
  return sweep_findings(sweep.curves, sweep.record);
}

// 20 GB/s from 64 B on. Waiting for a transfer adds 150 ns.
double usual(const Point& point, std::uint32_t /*round*/) {
  const auto bytes = static_cast<double>(point.size_bytes);
  return bytes / (std::max(bytes, 64.0) / 20 + (point.batch == 1 ? 150 : 0));
}

TEST(Conclusions, AFlatCurveHasARangeOfSizesAndNoPeak) {
  const ScriptedSweep sweep({.blocks = {1}}, usual);
  const Curve& curve = sweep.curves.all.front();
  const Plateau plateau = plateau_of(curve);
  EXPECT_EQ(plateau.sizes, Range(64, 128 * kib));
  EXPECT_NEAR(plateau.pooled.figure().value, 20, 0.2);
  const Waiting waiting = waiting_of(curve, plateau).value();
  EXPECT_NEAR(waiting.transfer_ns.value, 153, 4);
  EXPECT_EQ(waiting.half.surely, 4 * kib);
  EXPECT_EQ(waiting.most.perhaps, 32 * kib);
}

TEST(Conclusions, TwoWayCostsOnlyWhereItsRoundsSaySo) {
  const auto findings_with = [](double factor) {
    return messages_of(findings_of(ScriptedSweep(
        {.tests = {test_named("put"), test_named("bi_put")}, .blocks = {1}},
        [=](const Point& point, std::uint32_t round) {
          return usual(point, round) * (round % 2 == 0 ? 1 : 0.5) * (point.test->two_way ? factor : 1);
        })));
  };
  EXPECT_THAT(findings_with(1), Contains(HasSubstr("Two-way traffic has no clear cost")));
  EXPECT_THAT(findings_with(0.9),
              Contains(AllOf(HasSubstr("Two-way traffic costs"), testing::ContainsRegex("by -(9|10|11)%"))));
  EXPECT_THAT(findings_with(1), Contains(testing::ContainsRegex(
                                    "Two levels: put ran at about (9.9|9.8|10.0).* in 47% of its samples")));
}

TEST(Conclusions, SaturationNeedsIntervalsThatSeparate) {
  const auto saturation = [](const std::function<double(std::uint64_t, std::uint32_t)>& rate,
                             std::optional<std::uint64_t> samples = {}) {
    const Options options{.blocks = {1, 2, 4, 8}, .exponents = {20}, .sampling = {.samples = samples}};
    return messages_of(findings_of(ScriptedSweep(
        options, [&](const Point& point, std::uint32_t round) { return rate(point.blocks, round); })));
  };
  const auto linear = [](std::uint64_t blocks, std::uint32_t) { return 10.0 * static_cast<double>(blocks); };
  EXPECT_THAT(saturation(linear), Contains(HasSubstr("is still rising at 8 blocks")));
  EXPECT_THAT(saturation([&](auto blocks, auto round) { return std::min(linear(blocks, round), 40.0); }),
              Contains(HasSubstr("needs 4 blocks")));
  EXPECT_THAT(saturation(linear, 3), Contains(HasSubstr("too noisy to tell")));
  EXPECT_THAT(saturation([&](auto blocks, auto round) { return (30 + blocks) * (1 + round / 5.0); }),
              Not(Contains(HasSubstr("still rising"))));
}

TEST(Stages, TestsShareAHeapOnlyWithinTheMemoryOfTheLargest) {
  const auto heaps_of = [](std::vector<const xferbench::Test*> tests) {
    const Plan plan =
        plan_sweep({.tests = std::move(tests), .datatypes = {all_datatypes.data(), &all_datatypes[1]}},
                   synthetic_cluster(two_sockets_with_hbm), builtin_kernels());
    const Stage stage = make_stage(plan, plan.series);
    EXPECT_EQ(2 * stage.groups.size(), stage.points.size());
    for (const auto& heap : stage.heaps)
      EXPECT_EQ(total_heap_bytes(*heap), total_heap_bytes(*stage.points.back()->placement));
    return std::pair(stage.heaps.size(), stage.passes);
  };
  EXPECT_EQ(heaps_of({test_named("put"), test_named("get"), test_named("bi_get")}),
            std::pair(std::size_t{1}, 1U));
  EXPECT_EQ(heaps_of({test_named("put"), test_named("get")}), std::pair(std::size_t{2}, 5U));
}

}  // namespace

}  // namespace xferbench
