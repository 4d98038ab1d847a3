#include "perftest/analysis/judge.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <tuple>

#include "perftest/analysis/estimate.hpp"
#include "perftest/analysis/wording.hpp"
#include "utils/statistics.hpp"
#include "utils/text.hpp"

namespace xferbench {
namespace {

using MatchedPoints = std::vector<const MatchedPoint*>;

// For each launch that has all the points, the mean of their logarithms.
std::vector<double> launch_means(const MatchedPoints& points,
                                 std::map<std::string, double> MatchedPoint::*figures) {
  std::map<std::string, std::pair<double, std::size_t>> sums;
  for (const MatchedPoint* point : points) {
    for (const auto& [launch, figure] : point->*figures) {
      sums[launch].first += std::log(figure);
      ++sums[launch].second;
    }
  }
  std::vector<double> means;
  for (const auto& [launch, sum] : sums) {
    if (sum.second == points.size()) means.push_back(sum.first / static_cast<double>(points.size()));
  }
  return means;
}

// One launch against several. Those say how much launches scatter, but not what befell the one.
bool is_lopsided(const LaunchFigures& launches, Design design) {
  return design == Design::stored && (launches.base.size() == 1) != (launches.fresh.size() == 1);
}

// How a point or a series has changed in one respect: its figure, its reference, or their ratio.
struct JudgedChange {
  Change change;
  double margin = 0;        // of the logarithm
  bool stays_slow = false;  // the new launches are worse than the base, and so are two of the last three
  Verdict verdict = Verdict::inconclusive;

  JudgedChange(const LaunchFigures& launches, const ChangeEstimate& estimate, Tolerance tolerance,
               Design design)
      : change{std::expm1(estimate.change), std::expm1(estimate.change - estimate.margin),
               std::expm1(std::min(estimate.change + estimate.margin, 20.0))},
        margin(estimate.margin),
        verdict(judge_ratio(change.ratio(), tolerance)) {
    const Figure base = exact(std::exp(trimmed_mean(launches.base)));
    const std::vector<double> later(
        launches.fresh.end() - std::min<std::ptrdiff_t>(std::ssize(launches.fresh), 3), launches.fresh.end());
    stays_slow = is_worse(exact(std::exp(trimmed_mean(launches.fresh))), base, tolerance) &&
                 is_worse(exact(std::exp(median(later))), base, tolerance);
    const bool lopsided = is_lopsided(launches, design);
    if (verdict == Verdict::regressed && (design == Design::rechecked || lopsided) && !stays_slow)
      verdict = Verdict::inconclusive;
    // --baseline would measure it again, whatever the size of the change.
    if (lopsided && launches.fresh.size() == 1 && verdict != Verdict::unchanged) {
      verdict = Verdict::inconclusive;
      margin = INFINITY;
    }
  }
};

// Whichever of the two is shown to have moved the way of the figure; if both, the one that moved it more.
Cause cause_of(const Change& figure, const Change& ratio, const Change& reference, const Rules& rules) {
  const auto is_shown = [](const Change& change) { return differs_from_one(change.ratio()); };
  const double way = std::copysign(1, rules.relative && is_shown(ratio) ? ratio.value : figure.value);
  const bool ratio_moved = is_shown(ratio) && way * ratio.value > 0;
  const bool ratio_falls_short = is_shown(figure) && differ(exact(1 + figure.value), ratio.ratio());
  const bool reference_moved = way * reference.value > 0 && (is_shown(reference) || ratio_falls_short);
  if (std::max(way * figure.value, rules.relative ? way * ratio.value : 0) <= rules.threshold)
    return Cause::unknown;
  if (ratio_moved && (rules.relative || !reference_moved || way * ratio.value >= way * reference.value))
    return Cause::software;
  if (!reference_moved) return Cause::unknown;
  // Sides that take turns share their machine, so what one does to the reference is its own doing too.
  if (rules.design == Design::paired) return is_shown(figure) ? Cause::software : Cause::unknown;
  return Cause::machine;
}

std::vector<double> log_ratios(std::vector<double> left, const std::vector<double>& right) {
  std::transform(left.begin(), left.end(), right.begin(), left.begin(), std::minus());
  return left;
}

// Points, or whole series, which share their risk of a false alarm.
class ComparedFamily {
 public:
  void add(const MatchedPoints& points) {
    std::vector<double> noises;
    for (const MatchedPoint* point : points) noises.push_back(point->sample_noise);
    LaunchFigures launches{launch_means(points, &MatchedPoint::base),
                           launch_means(points, &MatchedPoint::fresh), median(noises)};
    if (launches.base.empty() || launches.fresh.empty()) return;
    const MatchedPoint& first = *points.front();
    const bool whole = points.size() > 1;
    const auto [least, most] = std::minmax_element(launches.fresh.begin(), launches.fresh.end());
    judgements_.push_back(
        {.name =
             whole ? fmt::format("{}, all {}", first.series, count_of(points.size(), "point")) : first.name(),
         .series = first.series,
         .workload = first.workload,
         .whole_series = whole,
         .base = std::exp(trimmed_mean(launches.base)),
         .fresh = std::exp(trimmed_mean(launches.fresh)),
         .fresh_range = (std::exp(*most) - std::exp(*least)) / 2,
         .base_launches = launches.base.size(),
         .fresh_launches = launches.fresh.size(),
         .reference = whole ? "" : first.reference});

    LaunchFigures reference{launch_means(points, &MatchedPoint::base_reference),
                            launch_means(points, &MatchedPoint::fresh_reference), launches.sample_noise};
    if (!reference.base.empty() && !first.workload.unit.lower_is_better) {
      with_reference_[figures_.size()] = ratios_.size();
      ratios_.push_back({log_ratios(launches.base, reference.base),
                         log_ratios(launches.fresh, reference.fresh), launches.sample_noise});
      references_.push_back(std::move(reference));
    }
    figures_.push_back(std::move(launches));
  }

  [[nodiscard]] bool empty() const { return figures_.empty(); }

  void judge_into(Comparison& comparison, double error_rate) {
    const Rules& rules = comparison.rules;
    const auto changes_of = [&](const std::vector<LaunchFigures>& launches) {
      EstimateRules estimating{error_rate / static_cast<double>(figures_.size()),
                               rules.design == Design::paired};
      const auto drifts = [&](const LaunchFigures& one) {
        return rules.design == Design::rechecked || is_lopsided(one, rules.design);
      };
      std::vector<ChangeEstimate> estimates(launches.size());
      if (!std::ranges::all_of(launches, drifts)) estimates = estimate_changes(launches, estimating);
      if (std::ranges::any_of(launches, drifts)) {
        estimating.drift = &launches == &ratios_ ? drift_of_a_ratio : drift_of_a_figure;
        const std::vector<ChangeEstimate> drifting = estimate_changes(launches, estimating);
        for (std::size_t index = 0; index < launches.size(); ++index) {
          if (drifts(launches[index])) estimates[index] = drifting[index];
        }
      }
      std::vector<JudgedChange> changes;
      for (std::size_t index = 0; index < estimates.size(); ++index) {
        const bool lower_is_better =
            &launches == &figures_ && judgements_[index].workload.unit.lower_is_better;
        changes.emplace_back(
            launches[index],
            comparison.lacks_pairs() ? ChangeEstimate{estimates[index].change, INFINITY} : estimates[index],
            Tolerance{rules.threshold, lower_is_better}, rules.design);
      }
      return changes;
    };
    const std::vector<JudgedChange> figures = changes_of(figures_);
    const std::vector<JudgedChange> ratios = changes_of(ratios_);
    const std::vector<JudgedChange> references = changes_of(references_);

    for (std::size_t index = 0; index < figures.size(); ++index) {
      Judgement& judgement = comparison.judgements.emplace_back(std::move(judgements_[index]));
      const JudgedChange& figure = figures[index];
      const JudgedChange* ratio = with_reference_.contains(index) ? &ratios[with_reference_[index]] : nullptr;
      const JudgedChange& judged = ratio != nullptr && rules.relative ? *ratio : figure;
      judgement.change = judged.change;
      judgement.verdict = judged.verdict;
      judgement.is_suspect = judged.stays_slow;
      double margin = judged.margin;
      if (ratio != nullptr) {
        const JudgedChange& reference = references[with_reference_[index]];
        judgement.relative_change = ratio->change;
        judgement.reference_change = reference.change;
        judgement.cause = cause_of(figure.change, ratio->change, reference.change, rules);
        margin = std::min(margin, ratio->margin);
        // The ratio also falls where only the reference got faster, so the figure must bear it out.
        if (is_worse(exact(1 + figure.change.value), exact(1), {rules.threshold})) {
          judgement.is_suspect = judgement.is_suspect || ratio->stays_slow;
          if (ratio->verdict == Verdict::regressed) judgement.verdict = Verdict::regressed;
        }
      }
      judgement.least_visible_loss = std::max(rules.threshold, judgement.workload.unit.lower_is_better
                                                                   ? std::expm1(std::min(margin, 20.0))
                                                                   : -std::expm1(-margin));
    }
  }

 private:
  std::vector<Judgement> judgements_;
  std::vector<LaunchFigures> figures_;
  std::map<std::size_t, std::size_t> with_reference_;  // places among the two below
  std::vector<LaunchFigures> ratios_;
  std::vector<LaunchFigures> references_;
};

}  // namespace

Verdict Comparison::verdict() const {
  const Verdict worst = judgements.front().verdict;
  return worst == Verdict::unchanged ? judgements.back().verdict : worst;
}

std::size_t Comparison::count(Verdict wanted, bool whole_series) const {
  return static_cast<std::size_t>(std::count_if(
      judgements.begin(), judgements.end(),
      [&](const Judgement& one) { return one.verdict == wanted && one.whole_series == whole_series; }));
}

bool Comparison::rests_on_lone_launches() const {
  return std::any_of(judgements.begin(), judgements.end(),
                     [](const Judgement& one) { return one.base_launches == 1 && one.fresh_launches == 1; });
}

Comparison judge(const Matching& matching, const Rules& rules) {
  ComparedFamily points;
  ComparedFamily series;
  std::map<std::string, MatchedPoints> by_series;
  for (const MatchedPoint& point : matching.points) {
    points.add({&point});
    by_series[point.series].push_back(&point);
  }
  for (const auto& entry : by_series) {
    if (entry.second.size() > 1) series.add(entry.second);
  }
  Comparison comparison{rules, {}, matching.differences, matching.gaps};
  // Points and series get half of the 5% each, shared among their members. Looking again after every pair is
  // many more chances to be wrong.
  const double error_rate = 0.05 / (series.empty() ? 1 : 2) / (rules.design == Design::paired ? 20 : 1);
  for (ComparedFamily* family : {&points, &series}) family->judge_into(comparison, error_rate);

  std::stable_sort(comparison.judgements.begin(), comparison.judgements.end(),
                   [](const Judgement& left, const Judgement& right) {
                     return std::tuple(left.verdict, -left.loss()) < std::tuple(right.verdict, -right.loss());
                   });
  return comparison;
}

}  // namespace xferbench
