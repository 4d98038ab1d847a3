
#include "perftest/commands/distribute/distribute.hpp"

#include "machines.hpp"
#include "perftest/commands/distribute/distribute.hpp"
#include "perftest/commands/distribute/ranking.hpp"
#include "scripted_executor.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

TEST(RelayTree, CrossesToTheOtherSocketOnceAndKeepsItsFanout) {
  const auto distance = [](int from, int to) { return from % 2 == to % 2 ? 12 : 32; };
  for (const std::uint64_t fanout : {1, 2, 3}) {
    const std::vector<int> parents = grow_relay_tree(16, fanout, distance);
    int crossings = 0;
    for (int pe = 1; pe < 16; ++pe) {
      crossings += distance(pe, parents[pe]) == 32 ? 1 : 0;
      EXPECT_LE(std::count(parents.begin() + 1, parents.end(), parents[pe]), fanout);
      int ancestor = pe;
      for (int step = 0; step < 16; ++step) ancestor = parents[ancestor];
      EXPECT_EQ(ancestor, 0);
    }
    EXPECT_EQ(crossings, 1);
  }
  EXPECT_EQ(grow_relay_tree(7, 2, [](int, int) { return 10; }), (std::vector{0, 0, 0, 1, 1, 2, 2}));
}

TEST(DistributePlan, WhatDoesNotFitIsSkippedWithTheNumbers) {
  // PEs 0 and 2 share an HBM node of 4 GiB.
  const Plan plan = plan_distribute({}, {.sizes = {3 * gib}, .tile_bytes = {mib, gib}, .buffers = {2}},
                                    synthetic_cluster(two_sockets_with_hbm, 3), builtin_kernels());
  for (const auto& point : plan.series.front().points) {
    if (point->distribution.memory_bytes(point->size_bytes) >= gib) {
      EXPECT_THAT(skip_reason(*point), HasSubstr("on node 2, which has 4 GiB free"));
    } else {
      EXPECT_EQ(skip_reason(*point), "");
      EXPECT_LE(point->placement->range_bytes[Arena::destination], 2 * mib);
    }
  }
}

TEST(Ranking, AdvisesOnlyWhereTheLeadIsClear) {
  Plan plan = plan_distribute({}, {.tile_bytes = {mib}, .buffers = {3}},
                              synthetic_cluster(two_sockets_with_hbm), builtin_kernels());
  // `copy` takes 3 s, and `tiles` what it is given, more or less a share of that.
  const auto advice = [&](double tiles, double scatter, std::uint64_t samples = 15) {
    plan.sampling.samples = samples;
    const Record record =
        scripted_record(plan, [&](const SampleRequest& request, const Flow&, std::uint32_t round) {
          const std::string_view name = request.point->distribution.strategy->name;
          return name == "tiles"   ? tiles * (1 + scatter * (round % 3 - 1.0))
                 : name == "local" ? 1
                 : name == "copy"  ? 3
                                   : 9;
        });
    return rank(record).front().advice().at(0);
  };
  EXPECT_THAT(advice(2, 0.05).message, testing::AllOf(StartsWith("Use tiles, tile 1 MiB, 3 buffers"),
                                                      testing::HasSubstr("2.00 times")));
  EXPECT_EQ(advice(2, 0.05, 3).keyword, "few_samples");
  EXPECT_EQ(advice(2, 0.7).keyword, "level");
  EXPECT_EQ(advice(2.88, 0).keyword, "level");
}

}  // namespace
}  // namespace xferbench
