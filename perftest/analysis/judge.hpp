#pragma once

#include <optional>
#include <string>
#include <vector>

#include "perftest/analysis/compare.hpp"
#include "perftest/analysis/matching.hpp"
#include "utils/names.hpp"

namespace xferbench {

// Whose doing a change is.
enum class Cause : std::uint8_t { software, machine, unknown };
template <>
inline constexpr auto names_of<Cause> = std::to_array<std::string_view>({"software", "machine", "unknown"});

// Under `ab`, fewer decide nothing.
inline constexpr std::size_t fewest_pairs = 6;

// The variance, over one launch's, by which the machine moves between a baseline and its gate. In a ratio to
// the reference most of that cancels.
inline constexpr double drift_of_a_figure = 1;
inline constexpr double drift_of_a_ratio = 0.25;

// How the launches came about.
enum class Design {
  recorded,   // history: each level on its own
  stored,     // compare: the same, but one launch against several counts as under --baseline
  rechecked,  // --baseline: suspects are measured again, and must stay slow
  paired,     // ab: turn by turn, and judged after every pair
};

// As shares of the base value, so a rise in latency is positive.
struct Change {
  double value = 0;
  double low = 0;
  double high = 0;

  // New over base.
  [[nodiscard]] Figure ratio() const { return {1 + value, Interval{1 + low, 1 + high}}; }
};

// Of one point, or of a whole series.
struct Judgement {
  std::string name;
  std::string series;
  Workload workload;
  bool whole_series = false;
  double base = 0;  // of a series, the geometric mean
  double fresh = 0;
  double fresh_range = 0;  // half the distance between the extremes of the new launches
  Change change;           // of the figure; under --relative, of its ratio to the reference if it has one
  std::optional<Change> relative_change;
  std::optional<Change> reference_change;
  double least_visible_loss = 0;
  std::size_t base_launches = 0;
  std::size_t fresh_launches = 0;
  std::string reference;
  bool is_suspect = false;  // slow by more than the threshold, in the later new launches too
  Verdict verdict = Verdict::inconclusive;
  Cause cause = Cause::unknown;

  [[nodiscard]] double loss() const { return workload.unit.lower_is_better ? change.value : -change.value; }
};

struct Rules {
  double threshold = 0;
  Design design = Design::recorded;
  bool relative = false;  // judge ratios to the reference alone
  std::size_t pairs = 0;  // under `ab`
};

struct Comparison {
  Rules rules;
  std::vector<Judgement> judgements;  // worst first
  std::vector<std::string> differences;
  std::vector<UnmatchedPoint> gaps;
  double seconds_a_pair = 0;

  // The worst of its judgements; `improved` only if something improved and all else is unchanged.
  [[nodiscard]] Verdict verdict() const;
  [[nodiscard]] std::size_t count(Verdict wanted, bool whole_series) const;
  [[nodiscard]] bool rests_on_lone_launches() const;
  [[nodiscard]] bool lacks_pairs() const {
    return rules.design == Design::paired && rules.pairs < fewest_pairs;
  }
};

// All intervals hold together with 95% confidence.
Comparison judge(const Matching& matching, const Rules& rules);

}  // namespace xferbench
