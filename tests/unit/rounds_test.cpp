#include "perftest/measure/rounds.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <numeric>
#include <random>
#include <set>

#include "perftest/executor/slot_ledger.hpp"
#include "utils/statistics.hpp"

namespace xferbench {
namespace {

// Ten equivalent points at each of 15 sizes, on a machine whose speed is a function of scripted time.
class ScriptedRun {
 public:
  ScriptedRun(const SamplingOptions& options, const std::function<double(double)>& slowness_at, double noise,
              unsigned seed = 1, std::size_t heaps = 1, double max_seconds = 1e9)
      : points(150), first_seconds(150), last_seconds(150) {
    std::vector<PointGroup> sizes(15);
    for (std::size_t point_id = 0; point_id < points.size(); ++point_id)
      sizes[point_id / 10].points.push_back(point_id);
    for (std::size_t size = 0; size < sizes.size(); ++size)
      std::tie(sizes[size].heap, sizes[size].size_bytes) = std::pair(size % heaps, size);
    std::mt19937 random(seed);
    std::lognormal_distribution<double> scatter(0, noise);
    const auto take = [&](const GroupRound& step) {
      for (const std::size_t point_id : step.points) {
        if (points[point_id].draws.empty()) first_seconds[point_id] = now;
        last_seconds[point_id] = now;
        points[point_id].draws.push_back({slowness_at(now) * scatter(random), step.round, step.pass});
        points[point_id].spent_seconds += 0.001;
        now += 0.001;
        order.push_back(point_id);
      }
    };
    Rounds(options, points, sizes, heaps == 1 ? 1 : 5).run({take, [&] { return now < max_seconds; }});
  }

  [[nodiscard]] double highest_over_lowest() const {
    std::vector<double> figures;
    for (const SampledPoint& point_id : points) figures.push_back(median_of(point_id.draws).value);
    return quantile(figures, 1) / quantile(figures, 0);
  }

  [[nodiscard]] double share_holding(double truth) const {
    return static_cast<double>(std::count_if(points.begin(), points.end(),
                                             [&](const SampledPoint& point_id) {
                                               const Interval interval =
                                                   median_of(point_id.draws).interval.value();
                                               return interval.low <= truth && truth <= interval.high;
                                             })) /
           static_cast<double>(points.size());
  }

  std::vector<SampledPoint> points;
  std::vector<double> first_seconds;
  std::vector<double> last_seconds;
  std::vector<std::size_t> order;
  double now = 0;
};

double constant(double /*seconds*/) {
  return 1;
}

TEST(InRounds, ADriftingMachineGivesAFlatCurve) {
  // It halves its speed in the course of the run, which points measured one by one would draw as a slope.
  const ScriptedRun run(
      {}, [](double seconds) { return 1 + seconds / 2.25; }, 0.001);
  EXPECT_LT(run.highest_over_lowest(), 1.06);
}

TEST(InRounds, EveryPointSpansTheRunBesideItsEquivalents) {
  for (const std::uint64_t samples : {3, 15, 101}) {
    const ScriptedRun run({.samples = samples}, constant, 0.1);
    for (std::size_t point_id = 0; point_id < run.points.size(); ++point_id) {
      ASSERT_EQ(run.points[point_id].draws.size(), samples);
      ASSERT_GT(run.last_seconds[point_id] - run.first_seconds[point_id],
                run.now * (samples == 3 ? 0.33 : 0.85));
    }
  }
  const std::vector<std::size_t> order = ScriptedRun({}, constant, 0.1).order;
  std::set<std::size_t> openers;
  for (std::size_t at = 0; at < order.size(); ++at) {
    ASSERT_EQ(order[at] / 10, order[at - at % 10] / 10);
    if (at % 150 == 0) openers.insert(order[at] / 10);
  }
  EXPECT_GT(openers.size(), 5U);
}

TEST(InRounds, IntervalsCoverAtTheirStatedRate) {
  for (const std::uint64_t samples : {7, 15, 101}) {
    double held = 0;
    for (unsigned seed = 0; seed < 12; ++seed)
      held += ScriptedRun({.samples = samples}, constant, 0.2, seed).share_holding(1) / 12;
    EXPECT_NEAR(held, 0.95, 0.02) << samples;
  }
}

TEST(InRounds, IntervalsCoverWhereHeapsTakeTurnsOnADriftingMachine) {
  double held = 0;
  for (unsigned seed = 0; seed < 60; ++seed) {
    // Each level lasts as long as one heap's turn, so three rounds in a row are alike.
    const auto level_at = [&](double seconds) {
      std::mt19937 random(seed * 1000 + static_cast<unsigned>((seconds + 1e-6) / 0.15));
      return std::lognormal_distribution<double>(0, 0.2)(random);
    };
    held += ScriptedRun({}, level_at, 0.01, seed, 3).share_holding(1) / 60;
  }
  EXPECT_GT(held, 0.9);
}

TEST(InRounds, PrecisionAddsRoundsUntilItIsReachedOrTheTimeIsSpent) {
  for (const SampledPoint& point_id : ScriptedRun({.precision = 0.03}, constant, 0.06).points) {
    EXPECT_LE(median_of(point_id.draws).margin().value(), 0.03);
    EXPECT_GT(point_id.draws.size(), planned_rounds);
    EXPECT_EQ(point_id.draws.size() % 2, 1U);
  }
  EXPECT_NEAR(ScriptedRun({.precision = 0.5}, constant, 0.06).now, 2.25, 1e-6);
  EXPECT_NEAR(ScriptedRun({.precision = 1e-4}, constant, 0.06, 1, 1, 4).now, 4.15, 0.16);
}

TEST(Intervals, NeedSixRoundsHoweverManySamplesThoseHave) {
  std::vector<Draw> draws;
  for (std::uint32_t sample = 0; sample < 50; ++sample) draws.push_back({1.0 + sample, sample / 10});
  EXPECT_FALSE(median_of(draws).interval);
  draws.push_back({60, 5});
  EXPECT_TRUE(median_of(draws).interval);
}

TEST(Intervals, TwoLevelsAreToldFromOneWideOne) {
  std::mt19937 random(1);
  int false_alarms = 0;
  int found = 0;
  for (int trial = 0; trial < 500; ++trial) {
    std::vector<double> wide;
    std::vector<double> flipping;
    for (int sample = 0; sample < 15; ++sample) {
      wide.push_back(std::lognormal_distribution<double>(3, 0.15)(random));
      flipping.push_back((sample % 3 == 0 ? 12 : 24) * std::lognormal_distribution<double>(0, 0.05)(random));
    }
    false_alarms += two_levels(wide) ? 1 : 0;
    const TwoLevels levels = two_levels(flipping).value_or(TwoLevels{});
    found += std::abs(levels.low - 12) < 1.5 && std::abs(levels.high - 24) < 2 ? 1 : 0;
  }
  EXPECT_LE(false_alarms, 15);
  EXPECT_GE(found, 485);
}

TEST(Slots, NoTurnWritesWhereAnotherHasOrWhatMustStayBlank) {
  std::mt19937_64 random(4);
  for (int trial = 0; trial < 300; ++trial) {
    const Layout layout = make_layout(64ULL << random() % 12, 1, random() % 4'000'000, 64);
    const std::uint64_t start = random() % layout.slots;
    SlotLedger ledger(layout, start * layout.stride_bytes, false);
    std::vector<std::size_t> writer(layout.slots);
    for (std::size_t turn = 1, count = 0;
         ledger.has_room(turn, count = random() % (layout.slots / 3 + 2) + 1, 1); ++turn) {
      ledger.announce(count, 1);
      const std::uint64_t first = ledger.claim(turn, count);
      ASSERT_TRUE(turn > 1 || first == start);
      for (std::uint64_t step = 0; step < std::min(count, layout.slots); ++step)
        ASSERT_EQ(std::exchange(writer[(first + step) % layout.slots], turn), 0U);
    }
    for (const WrittenSlots& span : ledger.written()) {
      ASSERT_TRUE(span.gap > 0 || span.written == layout.slots);
      for (std::uint64_t step = 0; step < span.written + span.gap; ++step)
        ASSERT_EQ(std::exchange(writer[(span.first + step) % layout.slots], 0),
                  step < span.written ? span.request : 0);
    }
    ASSERT_EQ(std::reduce(writer.begin(), writer.end()), 0U);
  }
}

}  // namespace

TEST(Intervals, WidenWhereNeighbouringRoundsAreAlike) {
  std::vector<Draw> drifting;
  std::vector<Draw> shuffled;
  for (std::uint32_t round = 0; round < 15; ++round) {
    drifting.push_back({100.0 + round, round});
    shuffled.push_back({100.0 + round * 7 % 15, round});
  }
  EXPECT_NEAR(median_of(drifting).margin().value() / median_of(shuffled).margin().value(), 3, 0.2);
}

TEST(Intervals, OverLaunchesHoldTheMedianOfFiveMore) {
  std::mt19937 random(1);
  std::lognormal_distribution<double> launch(0, 0.1);
  const auto five = [&] {
    return std::vector{launch(random), launch(random), launch(random), launch(random), launch(random)};
  };
  int held = 0;
  for (int trial = 0; trial < 1000; ++trial) {
    const Interval interval = interval_over_launches(five()).value();
    const double later = median(five());
    held += interval.low <= later && later <= interval.high ? 1 : 0;
  }
  EXPECT_NEAR(held, 950, 25);
}

}  // namespace xferbench
