#include "perftest/analysis/estimate.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "utils/statistics.hpp"

namespace xferbench {
namespace {

// A change, and what its own launches say of their noise (after Yuen and Dixon).
struct LaunchScatter {
  double change = 0;
  double squares = 0;
  int degrees = 0;
  double weight = 0;  // the change's variance over one launch's

  void add(std::vector<double> values, double sign) {
    std::sort(values.begin(), values.end());
    const std::size_t cut = values.size() / 5;
    const std::size_t kept = values.size() - 2 * cut;
    change += sign * trimmed_mean(values);
    const double lowest = values[cut];
    const double highest = values[cut + kept - 1];
    for (double& value : values) value = std::clamp(value, lowest, highest);
    const double mean = std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
    for (const double value : values) squares += (value - mean) * (value - mean);
    degrees += static_cast<int>(kept) - 1;
    weight += 1 / static_cast<double>(kept);
  }
};

LaunchScatter scatter_of(const LaunchFigures& figures, bool paired) {
  LaunchScatter scatter;
  if (paired && figures.base.size() == figures.fresh.size() && figures.base.size() >= 3) {
    std::vector<double> differences(figures.base.size());
    std::transform(figures.fresh.begin(), figures.fresh.end(), figures.base.begin(), differences.begin(),
                   std::minus());
    scatter.add(differences, 1);
  } else {
    scatter.add(figures.fresh, 1);
    scatter.add(figures.base, -1);
  }
  return scatter;
}

// The family's typical variance of one launch; 0 if no member has two launches in one set.
double typical_variance(const std::vector<LaunchScatter>& scatters) {
  std::vector<double> variances;
  for (const LaunchScatter& scatter : scatters) {
    if (scatter.degrees == 0) continue;
    // The median of a sample variance lies below the true one, by about this factor.
    const double bias = std::pow(1 - 2.0 / (9 * scatter.degrees), 3);
    variances.push_back(scatter.squares / scatter.degrees / bias);
  }
  return variances.empty() ? 0 : median(variances);
}

// With one launch of each, how much the members' changes differ hints at how much launches do.
double variance_between_members(const std::vector<LaunchScatter>& scatters) {
  if (scatters.size() < 8) return 0;
  std::vector<double> changes(scatters.size());
  std::transform(scatters.begin(), scatters.end(), changes.begin(),
                 [](const LaunchScatter& scatter) { return scatter.change; });
  const double middle = median(changes);
  for (double& change : changes) change = std::abs(change - middle);
  return std::pow(1.4826 * median(changes), 2) / 2;
}

}  // namespace

std::vector<ChangeEstimate> estimate_changes(const std::vector<LaunchFigures>& family,
                                             const EstimateRules& rules) {
  constexpr double least_noise = 0.001;
  constexpr double least_noise_of_a_lone_launch = 0.02;
  constexpr int degrees_of_a_guess = 100;
  std::vector<LaunchScatter> scatters(family.size());
  std::transform(family.begin(), family.end(), scatters.begin(),
                 [&](const LaunchFigures& one) { return scatter_of(one, rules.paired); });
  const double typical = typical_variance(scatters);
  const double between_members = variance_between_members(scatters);
  // The family counts for eight further launches at most, since its members drift together.
  const int borrowed = std::min(static_cast<int>(family.size()) - 1, 8);
  std::map<int, double> critical_values;
  std::vector<ChangeEstimate> estimates;
  for (std::size_t index = 0; index < family.size(); ++index) {
    const LaunchScatter& scatter = scatters[index];
    const int degrees = scatter.degrees == 0 ? degrees_of_a_guess : scatter.degrees + borrowed;
    // A member that looks quiet may have been lucky; one that looks noisy is believed.
    const double variance =
        scatter.degrees == 0
            ? std::max({std::pow(family[index].sample_noise, 2), std::pow(least_noise_of_a_lone_launch, 2),
                        between_members, typical})
            : std::max({scatter.squares / scatter.degrees, (scatter.squares + borrowed * typical) / degrees,
                        least_noise * least_noise});
    double& critical = critical_values[degrees];
    if (critical == 0) critical = student_critical_value(degrees, rules.error_rate);
    estimates.push_back({scatter.change, critical * std::sqrt(variance * (scatter.weight + rules.drift))});
  }
  return estimates;
}

}  // namespace xferbench
