#include "perftest/commands/latency/latency.hpp"

#include <random>
#include <set>

#include "machines.hpp"
#include "perftest/analysis/ladder.hpp"
#include "perftest/analysis/load_curve.hpp"
#include "perftest/commands/latency/core_pairs.hpp"
#include "perftest/executor/cycle.hpp"
#include "scripted_executor.hpp"
#include "utils/text.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

Figure within(double value, double margin) {
  return {value, Interval{value * (1 - margin), value * (1 + margin)}};
}

// `caches` has the true size of each level and its latency. Past a cache's size its hits fall off.
Ladder scripted_ladder(const std::vector<std::pair<double, double>>& caches,
                       std::map<int, std::uint64_t> claims, unsigned seed) {
  std::mt19937 random(seed);
  Ladder ladder{.claims = std::move(claims), .cache_bytes = 64 * mib};
  for (std::uint64_t power = 4 * kib; power <= 256 * mib; power *= 2) {
    for (const std::uint64_t bytes : {power, power + power / 2}) {
      double latency = 120;
      for (auto cache = caches.rbegin(); cache != caches.rend(); ++cache)
        latency = std::lerp(latency, cache->second,
                            std::min(std::pow(cache->first / static_cast<double>(bytes), 2), 1.0));
      ladder.rungs.push_back(
          {bytes, within(latency * std::uniform_real_distribution(0.95, 1.1)(random), 0.05)});
    }
  }
  return ladder;
}

std::vector<std::string> level_names(const Ladder& ladder) {
  std::vector<std::string> names;
  for (const Level& level : ladder.levels()) names.push_back(level.name());
  return names;
}

// As on a Xeon guest, whose share of the L3 makes no plateau.
TEST(Ladder, WhatIsFarQuickerThanMemoryIsNotCalledSo) {
  std::vector<RecordedPoint> points;
  for (std::uint64_t bytes = 12 * kib; bytes <= 768 * mib; bytes *= 2) {
    RecordedPoint& point = points.emplace_back(RecordedPoint{.status = Status::ok});
    point.figure = {within(bytes <= 48 * kib  ? 1.6
                           : bytes <= 2 * mib ? 5
                           : bytes == 3 * mib ? 44
                                              : 137,
                           0.02)};
    point.fields = {{key::mode, "ladder"},
                    {key::size_bytes, bytes},
                    {key::read_kernel, "avx2"},
                    {key::cache_bytes, 107 * mib},
                    {key::claimed_caches, {{1, 48 * kib}, {2, 2 * mib}, {3, 105 * mib}}}};
  }
  name_levels(points);
  EXPECT_EQ(points[7].text(key::level), "L2");
  EXPECT_EQ(points[8].text(key::level), "L3");
  EXPECT_EQ(points[9].text(key::level), "memory");
}

// A queue: latency doubles at `knee_gb_per_s`.
LoadCurve scripted_curve(int node, double idle, double knee_gb_per_s, double most_gb_per_s,
                         double margin = 0.02) {
  LoadCurve curve{0, node, {}, 7, {}, within(10, 0.01)};
  for (const double percent : LatencyOptions().loads) {
    const double load = most_gb_per_s * percent / 100;
    curve.steps.push_back({percent, load, within(idle * (1 + std::pow(load / knee_gb_per_s, 4)), margin)});
  }
  return curve;
}

std::string findings_on(const std::vector<LoadCurve>& curves) {
  const Plan plan = plan_latency({}, {}, synthetic_cluster(two_sockets_with_hbm), builtin_kernels());
  return join(messages_of(load_findings(curves, plan.cluster.machine_of(0))), " ");
}

TEST(Latency, ACycleVisitsEveryLineOnceAndKeepsToOnePieceAtATime) {
  std::mt19937_64 random(18);
  for (int trial = 0; trial < 60; ++trial) {
    const std::uint64_t lines = Cycle::passes * (2 + random() % 1500);
    const std::uint64_t piece = Cycle::passes << random() % 10;
    const Cycle cycle(lines, piece);
    const std::uint64_t start = random() % (3 * lines);
    std::vector<std::uint64_t> lap;
    cycle.for_each_line(start, lines + 1, [&](std::uint64_t line) { lap.push_back(line); });
    ASSERT_EQ(lap.front(), lap.back());
    ASSERT_EQ(std::set(lap.begin(), lap.end()).size(), lines);
    for (std::uint64_t step = 0; step < lines; step += 13) {
      const Cycle::Stretch stretch = cycle.stretch_at(start + step);
      ASSERT_EQ(cycle.line_at(start + step), lap[step]);
      ASSERT_LT(lap[step] - stretch.first_line, std::min(piece, lines - stretch.first_line));
    }
  }
}

TEST(Latency, ACycleHasNoCommonStride) {
  std::map<std::uint64_t, int> strides;
  std::uint64_t last = 0;
  Cycle(8192, 2048).for_each_line(0, 8192, [&](std::uint64_t line) {
    ++strides[line - std::exchange(last, line)];
  });
  for (const auto& [stride, count] : strides) EXPECT_LT(count, 40) << stride;
}

TEST(Latency, StepsAreFoundWhereTheyAreAndNotWhereTheyAreClaimed) {
  const std::map<int, std::uint64_t> claims{{1, 32 * kib}, {2, mib}, {3, 32 * mib}};
  for (unsigned seed = 0; seed < 50; ++seed) {
    const Ladder honest = scripted_ladder({{32 * kib, 1.2}, {mib, 4}, {32 * mib, 14}}, claims, seed);
    ASSERT_THAT(level_names(honest), ElementsAre("L1", "L2", "L3", "memory")) << seed;
    EXPECT_EQ(honest.findings().size(), 1U);
    EXPECT_EQ(honest.levels()[2].last_bytes, 32 * mib);

    const Ladder guest = scripted_ladder({{32 * kib, 1.2}, {mib, 4}, {6 * mib, 14}}, claims, seed);
    ASSERT_THAT(level_names(guest), ElementsAre("L1", "L2", "L3", "memory")) << seed;
    EXPECT_EQ(guest.findings().at(1).message.find(
                  "L3 ends between 6 MiB and 8 MiB, though the machine claims 32 MiB"),
              0U);

    const Ladder two = scripted_ladder({{32 * kib, 1.2}, {mib, 4}}, claims, seed);
    EXPECT_THAT(two.findings().back().message, HasSubstr("claims 32 MiB of L3, but the ladder has no level"))
        << seed;

    const Ladder unlisted =
        scripted_ladder({{32 * kib, 1.2}, {mib, 4}, {16 * mib, 25}}, {{1, 32 * kib}, {2, mib}}, seed);
    EXPECT_THAT(unlisted.findings().back().message, HasSubstr("lists no L3, but the ladder shows one"))
        << seed;
  }
}

TEST(Latency, AFewSizesAreNamedByTheirLatency) {
  Ladder ladder{{{16 * kib, {1.2}}, {512 * kib, {4.6}}, {8 * mib, {139}}, {256 * mib, {145}}},
                {{1, 32 * kib}, {2, mib}, {3, 32 * mib}},
                33 * mib};
  EXPECT_THAT(level_names(ladder), ElementsAre("L1", "L2", "memory"));
  ladder.rungs.pop_back();
  EXPECT_THAT(ladder.findings().back().message, HasSubstr("No working set is past the caches"));
}

TEST(Latency, AKneeIsNamedOnlyWhereIntervalsShowIt) {
  const LoadCurve saturated = scripted_curve(0, 100, 50, 70);
  const Knee knee = saturated.knee().value_or(Knee{});
  EXPECT_NEAR(knee.gb_per_s, 50, 0.5);
  EXPECT_EQ(saturated.lines_in_flight(64), 10.0 * 100 / 64);
  EXPECT_TRUE(knee.range.low <= 50 && knee.range.high >= 50 && knee.range.high - knee.range.low < 12);
  EXPECT_THAT(findings_on({saturated}), AllOf(HasSubstr("doubled at 49.9 GB/s"), HasSubstr("the memory")));
  EXPECT_THAT(findings_on({scripted_curve(0, 100, 200, 70)}),
              AllOf(HasSubstr("7 cores cannot saturate"), HasSubstr("the cores are the limit")));
  LoadCurve level = scripted_curve(0, 100, 200, 70);
  level.core_read_gb_per_s = Figure{30};
  EXPECT_THAT(findings_on({level}), AllOf(HasSubstr("unknown"), Not(HasSubstr("cannot saturate"))));
  EXPECT_THAT(findings_on({scripted_curve(0, 100, 65, 70, 0.3)}),
              AllOf(HasSubstr("Too noisy to tell whether"), HasSubstr("unknown")));
}

TEST(Latency, DramLeadsHbmUntilTheirCurvesCross) {
  const LoadCurve hbm = scripted_curve(2, 130, 400, 300);
  EXPECT_THAT(
      findings_on({scripted_curve(0, 100, 50, 70), hbm}),
      HasSubstr("DRAM answers sooner than HBM up to 35.0 GB/s, and HBM answers sooner from 42.0 GB/s"));
  EXPECT_THAT(findings_on({scripted_curve(0, 100, 200, 70), hbm}),
              HasSubstr("with any traffic that it can carry"));
}

TEST(Latency, ThePlanHasEveryIdleRouteAndACurveForEachKind) {
  const Plan plan = plan_latency({}, {}, synthetic_cluster(two_sockets_with_hbm), builtin_kernels());
  std::set<std::pair<int, int>> idle;
  std::set<int> loaded;
  std::map<std::string, int> relations;
  for (const auto& point : plan.series.front().points) {
    EXPECT_EQ(skip_reason(*point), "");
    if (point->kind == PointKind::pairs) {
      ++relations[point->relation];
      continue;
    }
    const Placement& placement = *point->placement;
    const int memory_node = placement.source_node(placement.flows.front());
    if (point->kind == PointKind::ladder && point->chase.is_cold)
      idle.emplace(placement.locations.front().cpu_node, memory_node);
    if (point->kind != PointKind::load) continue;
    loaded.insert(memory_node);
    EXPECT_THAT(cpus_of(*point, 0), ElementsAre(0));
    EXPECT_THAT(cpus_of(*point, 1), ElementsAre(2, 4, 6, 8, 10, 12, 14));
    placement.for_each_arena([&](int, int node, std::uint64_t) { EXPECT_EQ(node, memory_node); });
  }
  EXPECT_EQ(idle.size(), 8U);
  EXPECT_THAT(loaded, ElementsAre(0, 1, 2));
  EXPECT_EQ(relations, (std::map<std::string, int>{
                           {"one core", 1}, {"one L3", 24}, {"one node", 32}, {"two sockets", 64}}));
}

TEST(Latency, ASampleOfPairsCoversEveryCacheGroupAndRelation) {
  const Cluster cluster =
      synthetic_cluster("pack:2 group:20 [numa(memory=8GiB)] l3:2(size=32MiB) l2:4(size=1MiB) core:1 pu:1");
  const Machine& machine = cluster.machine_of(0);
  const auto pairs = core_pairs(machine, machine.cpu_ids());
  std::set<int> inside;
  std::set<std::string> relations;
  for (const auto& [cpu, other] : pairs) {
    relations.insert(relation_of(machine, cpu, other));
    if (cpu / 4 == other / 4) inside.insert(cpu / 4);
  }
  EXPECT_EQ(inside.size(), 80U);
  EXPECT_THAT(relations, ElementsAre("one L3", "one node", "one socket", "two sockets"));
  EXPECT_LE(pairs.size(), 496U + 2 * 80);
}

}  // namespace
}  // namespace xferbench
