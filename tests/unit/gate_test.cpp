#include <cmath>
#include <random>

#include "perftest/analysis/estimate.hpp"
#include "perftest/analysis/judge.hpp"
#include "support.hpp"
#include "utils/markup.hpp"
#include "utils/statistics.hpp"
#include "utils/text.hpp"

namespace xferbench {
namespace {

// Launches on a made-up machine. Its speed wanders from launch to launch, each point has heavy-tailed noise
// of its own, and now and then a whole launch is disturbed.
class Simulation {
 public:
  Simulation(unsigned seed, std::size_t points, double noise, double drift)
      : random_(seed), noise_(noise), drift_(drift) {
    for (std::size_t index = 0; index < points; ++index) {
      matching.points.push_back(
          {{.point = std::to_string(index), .unit = bandwidth_unit}, std::to_string(index / 15)});
    }
    level_ = drift * normal_(random_);
  }

  // The first `slowed` points lose `loss`.
  void launch(bool fresh, double loss = 0, std::size_t slowed = 0) {
    level_ = 0.6 * level_ + 0.8 * drift_ * normal_(random_);
    const double common = level_ - (random_() % 20 == 0 ? 10 * noise_ : 0);
    const std::string name = fmt::format("{:06}", ++launches_);
    for (std::size_t index = 0; index < matching.points.size(); ++index) {
      MatchedPoint& point = matching.points[index];
      (fresh ? point.fresh : point.base)[name] =
          20 * std::exp(common + noise_ * tails_(random_)) * (index < slowed ? 1 - loss : 1);
      if (has_reference) (fresh ? point.fresh_reference : point.base_reference)[name] = 15 * std::exp(common);
    }
  }

  Comparison five_of_each(double loss = 0, std::size_t slowed = 0) {
    for (int turn = 0; turn < 10; ++turn) launch(turn >= 5, loss, turn >= 5 ? slowed : 0);
    return judge(matching, {0.05});
  }

  Verdict pairs_until_decided(double loss) {
    for (std::size_t pair = 1;; ++pair) {
      const bool fresh_first = random_() % 2 == 0;
      for (const bool fresh : {fresh_first, !fresh_first})
        launch(fresh, loss, fresh ? matching.points.size() : 0);
      const Comparison comparison = judge(matching, {0.05, Design::paired, false, pair});
      if (comparison.verdict() != Verdict::inconclusive || pair == 50) return comparison.verdict();
    }
  }

  // Five launches, and then one more for as long as there are suspects.
  Comparison against_baseline(double loss, bool relative) {
    has_reference = true;
    for (int turn = 0; turn < 5; ++turn) launch(false);
    for (int rechecks = 0;; ++rechecks) {
      launch(true, loss, matching.points.size());
      Comparison comparison = judge(matching, {0.05, Design::rechecked, relative});
      if (rechecks == 6 || std::none_of(comparison.judgements.begin(), comparison.judgements.end(),
                                        std::mem_fn(&Judgement::is_suspect)))
        return comparison;
    }
  }

  Matching matching;
  bool has_reference = false;

 private:
  std::mt19937 random_;
  std::normal_distribution<double> normal_;
  std::student_t_distribution<double> tails_{3};
  double noise_;
  double drift_;
  double level_ = 0;
  int launches_ = 0;
};

template <class Trial>
int alarms_in(unsigned trials, Trial trial) {
  int alarms = 0;
  for (unsigned seed = 0; seed < trials; ++seed) alarms += trial(seed) == Verdict::regressed ? 1 : 0;
  return alarms;
}

TEST(Student, MatchesThePublishedTable) {
  EXPECT_NEAR(student_critical_value(1, 0.05), 12.706, 0.001);
  EXPECT_NEAR(student_critical_value(4, 0.05), 2.776, 0.001);
  EXPECT_NEAR(student_critical_value(9, 0.001), 4.781, 0.001);
  EXPECT_NEAR(student_critical_value(100, 0.01), 2.626, 0.001);
}

TEST(Compare, SixHundredPointsSeldomRaiseAFalseAlarm) {
  EXPECT_LE(
      alarms_in(60, [](unsigned seed) { return Simulation(seed, 600, 0.04, 0.02).five_of_each().verdict(); }),
      3);
}

TEST(Compare, FindsOneSlowPointAmongSixHundred) {
  const auto trial = [](unsigned seed) {
    const Judgement worst = Simulation(seed, 600, 0.01, 0.005).five_of_each(0.2, 1).judgements.front();
    return worst.workload.point == "0" && worst.change.low < -0.2 && -0.2 < worst.change.high
               ? worst.verdict
               : Verdict::inconclusive;
  };
  EXPECT_GE(alarms_in(20, trial), 17);
}

TEST(Compare, SeesASmallLossAcrossASeriesThatNoPointShows) {
  int by_series = 0;
  int by_points = 0;
  for (unsigned seed = 0; seed < 40; ++seed) {
    const Comparison comparison = Simulation(seed, 60, 0.03, 0).five_of_each(0.08, 15);
    by_series += static_cast<int>(comparison.count(Verdict::regressed, true));
    by_points += static_cast<int>(comparison.count(Verdict::regressed, false));
  }
  EXPECT_GE(by_series, 34);
  EXPECT_LT(by_points, 40 * 15 / 10);
}

TEST(Compare, ALossUnderTheThresholdIsNoRegression) {
  EXPECT_EQ(Simulation(1, 15, 0.001, 0).five_of_each(0.03, 15).verdict(), Verdict::unchanged);
  EXPECT_EQ(Simulation(1, 15, 0.001, 0).five_of_each(-0.1, 1).verdict(), Verdict::improved);
}

TEST(Ab, HoldsItsRatesUnderDriftAndHeavyTails) {
  EXPECT_LE(
      alarms_in(100, [](unsigned seed) { return Simulation(seed, 3, 0.04, 0.1).pairs_until_decided(0); }), 5);
  EXPECT_GE(
      alarms_in(100, [](unsigned seed) { return Simulation(seed, 3, 0.04, 0.1).pairs_until_decided(0.2); }),
      95);
}

TEST(Baseline, FailsOnlyOnWhatStaysSlow) {
  Simulation simulation(1, 1, 0.002, 0);
  for (int turn = 0; turn < 11; ++turn) simulation.launch(turn >= 5, 0.5, turn >= 5 ? 1 : 0);
  EXPECT_EQ(judge(simulation.matching, {0.05, Design::rechecked}).verdict(), Verdict::regressed);
  simulation.launch(true);
  EXPECT_EQ(judge(simulation.matching, {0.05, Design::rechecked}).verdict(), Verdict::regressed);
  simulation.launch(true);
  EXPECT_EQ(judge(simulation.matching, {0.05, Design::rechecked}).verdict(), Verdict::inconclusive);
}

TEST(Baseline, SeesThroughDriftByTheReference) {
  const auto alarms = [](double loss, bool relative) {
    return alarms_in(100, [=](unsigned seed) {
      return Simulation(seed, 3, 0.02, 0.09).against_baseline(loss, relative).verdict();
    });
  };
  EXPECT_LE(alarms(0, true), 3);
  EXPECT_LE(alarms(0, false), 5);
  EXPECT_GE(alarms(0.2, true), 95);
  EXPECT_GE(alarms(0.2, false), 85);
}

TEST(Baseline, AFasterReferenceAloneIsNoRegression) {
  Simulation simulation(1, 1, 0.002, 0);
  simulation.against_baseline(0, false);
  for (auto& launch : simulation.matching.points[0].fresh_reference) launch.second *= 2;
  EXPECT_EQ(judge(simulation.matching, {0.05, Design::rechecked}).verdict(), Verdict::unchanged);
}

TEST(Words, AreSplitAsAShellWouldButNeverExpanded) {
  EXPECT_THAT(split_words(R"( a 'b  c'"d\"" e\ f '' $HOME;* )"),
              testing::ElementsAre("a", "b  cd\"", "e f", "", "$HOME;*"));
  EXPECT_THAT(refusal_of([] { split_words("a 'b"); }), testing::HasSubstr("quote"));
}

TEST(Markup, KeepsTextText) {
  EXPECT_EQ(xml_text("<a b=\"&\">\x01"), "&#60;a b=&#34;&#38;&#34;&#62;?");
  EXPECT_EQ(markdown_text("[a](b)|<i>\n"), "\\[a\\](b)\\|&#60;i&#62;?");
}

}  // namespace
}  // namespace xferbench
