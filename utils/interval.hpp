#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

namespace xferbench {

inline constexpr std::size_t fewest_for_an_interval = 6;

struct Interval {
  double low = 0;
  double high = 0;
};

// A value, and when it was taken. Values of one round may be alike for that reason alone, and so may those of
// one pass: rounds that follow each other while other points have to wait.
struct Draw {
  double value = 0;
  std::uint32_t round = 0;
  std::uint32_t pass = 0;
  std::uint32_t launch = 0;  // where several are pooled
};

// A figure, with its 95% interval if there were enough rounds for one.
struct Figure {
  double value = 0;
  std::optional<Interval> interval;

  // The longer side of the interval, as a share of the value.
  [[nodiscard]] std::optional<double> margin() const;
  // Another estimate of the same thing, with this interval widened to hold it.
  [[nodiscard]] Figure around(double other) const {
    if (!interval) return {other};
    return {other, Interval{std::min(interval->low, other), std::max(interval->high, other)}};
  }
  [[nodiscard]] Figure times(double factor) const {
    if (!interval) return {value * factor};
    return {value * factor, Interval{interval->low * factor, interval->high * factor}};
  }
};

// 95% for the median of independent values, whatever their distribution.
std::optional<Interval> median_interval(std::vector<double> values);

// Holds the median of five further launches with 95% confidence. It needs three.
std::optional<Interval> interval_over_launches(std::vector<double> figures);

std::vector<double> values_of(const std::vector<Draw>& draws);

// The median of the draws. Its interval counts each round once, and less where neighbouring rounds are alike.
// It is never surer than the passes agree. Of several launches it is the median of theirs, with
// interval_over_launches().
Figure median_of(const std::vector<Draw>& draws);

// One over the other, in each round that both have. Drift that they share cancels.
std::vector<Draw> ratios_by_round(const std::vector<Draw>& above, const std::vector<Draw>& below);

struct TwoLevels {
  double low = 0;
  double high = 0;
  double low_share = 0;
};

// Where the values gather at two levels far apart, each with a fifth of them or more.
std::optional<TwoLevels> two_levels(std::vector<double> values);

}  // namespace xferbench
