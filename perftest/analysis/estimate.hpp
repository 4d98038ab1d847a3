#pragma once

#include <vector>

// The statistics of a comparison. They see only numbers: the logarithms of figures, one for each launch.
namespace xferbench {

struct LaunchFigures {
  std::vector<double> base;
  std::vector<double> fresh;
  double sample_noise = 0;  // stands in for the noise between launches where each set has only one
};

struct EstimateRules {
  double error_rate = 0.05;  // of each interval, both ends together
  bool paired = false;       // the n-th launches of base and new ran back to back
  double drift =
      0;  // the variance, over one launch's, by which base and new differ however many launches they have
};

// fresh - base, and the interval that holds it.
struct ChangeEstimate {
  double change = 0;
  double margin = 0;
};

// Estimates a family of like changes, whose members lend each other their experience of noise.
std::vector<ChangeEstimate> estimate_changes(const std::vector<LaunchFigures>& family,
                                             const EstimateRules& rules);

}  // namespace xferbench
