#include "utils/interval.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

#include "utils/lists.hpp"
#include "utils/statistics.hpp"

namespace xferbench {
namespace {

constexpr double confidence = 0.95;

// One draw for each value of `key`.
std::map<std::uint32_t, Draw> medians_by(const std::vector<Draw>& draws, std::uint32_t Draw::*key) {
  std::map<std::uint32_t, std::vector<Draw>> groups;
  for (const Draw& draw : draws) groups[draw.*key].push_back(draw);
  std::map<std::uint32_t, Draw> medians;
  for (const auto& [at, group] : groups)
    medians[at] = {median(values_of(group)), group.front().round, group.front().pass, group.front().launch};
  return medians;
}

std::vector<double> values_by(const std::vector<Draw>& draws, std::uint32_t Draw::*key) {
  std::vector<double> values;
  for (const auto& entry : medians_by(draws, key)) values.push_back(entry.second.value);
  return values;
}

// Student's, on logarithms, for values that are too few for order statistics. `weight` is the variance of
// what it must hold, over that of one value.
Interval student_interval(std::vector<double> values, double middle, double weight) {
  for (double& value : values) value = std::log(value);
  const double factor = std::exp(student_critical_value(static_cast<int>(values.size()) - 1, 1 - confidence) *
                                 standard_deviation(values) * std::sqrt(weight));
  return {middle / factor, middle * factor};
}

// By how much the error of a median grows, if each value follows the one before as these do. By ranks, which
// one disturbed round cannot move.
double widening_for_correlation(const std::vector<double>& values) {
  constexpr double most_correlation = 0.8;
  const std::vector<double> in_order = sorted(values);
  double products = 0;
  double squares = 0;
  double before = 0;
  for (const double value : values) {
    const auto [first, end] = std::equal_range(in_order.begin(), in_order.end(), value);
    const auto rank = static_cast<double>((first - in_order.begin()) - (in_order.end() - end));
    products += rank * std::exchange(before, rank);
    squares += rank * rank;
  }
  const double correlation = squares == 0 ? 0 : std::clamp(products / squares, 0.0, most_correlation);
  return std::sqrt((1 + correlation) / (1 - correlation));
}

}  // namespace

std::optional<double> Figure::margin() const {
  if (!interval) return std::nullopt;
  return std::max(value - interval->low, interval->high - value) / value;
}

// The k-th values from each end hold the median with a binomial probability. Hettmansperger and Sheather's
// interpolation between two such pairs makes that 95% and no more.
std::optional<Interval> median_interval(std::vector<double> values) {
  if (values.size() < fewest_for_an_interval) return std::nullopt;
  std::sort(values.begin(), values.end());
  const auto n = static_cast<double>(values.size());
  const auto both_tails_at = [&](double k) {
    return 2 * std::exp(std::lgamma(n + 1) - std::lgamma(k + 1) - std::lgamma(n - k + 1) - n * std::log(2.0));
  };
  double k = 1;
  double coverage = 1 - both_tails_at(0);
  for (; coverage - both_tails_at(k) >= confidence; ++k) coverage -= both_tails_at(k);
  const double excess = (coverage - confidence) / both_tails_at(k);
  const double inward = (n - k) * excess / (k + (n - 2 * k) * excess);
  const auto outer = static_cast<std::size_t>(k) - 1;
  const std::size_t last = values.size() - 1;
  return Interval{std::lerp(values[outer], values[outer + 1], inward),
                  std::lerp(values[last - outer], values[last - outer - 1], inward)};
}

std::vector<double> values_of(const std::vector<Draw>& draws) {
  std::vector<double> values(draws.size());
  std::transform(draws.begin(), draws.end(), values.begin(), [](const Draw& draw) { return draw.value; });
  return values;
}

std::optional<Interval> interval_over_launches(std::vector<double> figures) {
  constexpr double further_launches = 5;
  constexpr double median_over_mean = 1.5;  // their variances
  if (figures.size() < 3 || quantile(figures, 0) <= 0) return std::nullopt;
  const double weight = median_over_mean * (1 / static_cast<double>(figures.size()) + 1 / further_launches);
  const double middle = median(figures);
  return student_interval(std::move(figures), middle, weight);
}

Figure median_of(const std::vector<Draw>& draws) {
  if (draws.front().launch != draws.back().launch) {
    const std::vector<double> launches = values_by(draws, &Draw::launch);
    return {median(launches), interval_over_launches(launches)};
  }
  const std::vector<double> rounds = values_by(draws, &Draw::round);
  const double middle = median(values_of(draws));
  const std::optional<Interval> of_rounds = median_interval(rounds);
  if (!of_rounds || quantile(rounds, 0) <= 0) return Figure{middle, of_rounds}.around(middle);
  const double widening = widening_for_correlation(rounds);
  Figure figure{middle, Interval{middle * std::pow(of_rounds->low / middle, widening),
                                 middle * std::pow(of_rounds->high / middle, widening)}};
  const std::vector<double> passes = values_by(draws, &Draw::pass);
  if (passes.size() <= 2 || passes.size() == rounds.size()) return figure.around(middle);
  const Interval least = student_interval(passes, middle, 1 / static_cast<double>(passes.size()));
  return figure.around(least.low).around(least.high).around(middle);
}

std::vector<Draw> ratios_by_round(const std::vector<Draw>& above, const std::vector<Draw>& below) {
  const auto divisors = medians_by(below, &Draw::round);
  std::vector<Draw> ratios;
  for (const auto& [round, draw] : medians_by(above, &Draw::round)) {
    if (divisors.contains(round))
      ratios.push_back({draw.value / divisors.at(round).value, round, draw.pass, draw.launch});
  }
  return ratios;
}

std::optional<TwoLevels> two_levels(std::vector<double> values) {
  constexpr double least_step = 1.25;
  // The halves of one wide level are about two of their widths apart, but few samples scatter.
  constexpr double least_step_in_widths = 6.5;
  std::sort(values.begin(), values.end());
  const std::size_t count = values.size();
  const std::size_t fewest = std::max<std::size_t>(count / 5, 4);
  std::optional<TwoLevels> clearest;
  double most_widths = least_step_in_widths;
  for (std::size_t cut = fewest; cut + fewest <= count; ++cut) {
    const auto lower = [&](std::size_t quarters) { return values[(cut - 1) * quarters / 4]; };
    const auto upper = [&](std::size_t quarters) {
      return values[count - 1 - (count - cut - 1) * (4 - quarters) / 4];
    };
    const double widths =
        std::log(upper(2) / lower(2)) / (std::log(lower(3) / lower(1) * upper(3) / upper(1)) + 1e-3) * 2;
    const bool is_parted = std::log(upper(1) / lower(3)) > std::log(upper(2) / lower(2)) / 2;
    if (upper(2) < least_step * lower(2) || widths <= most_widths || !is_parted) continue;
    most_widths = widths;
    const auto low_count =
        std::lower_bound(values.begin(), values.end(), std::sqrt(lower(2) * upper(2))) - values.begin();
    clearest = {lower(2), upper(2), static_cast<double>(low_count) / static_cast<double>(count)};
  }
  return clearest;
}

}  // namespace xferbench
