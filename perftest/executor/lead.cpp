#include "perftest/executor/lead.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

namespace xferbench {

Lead::Lead(int pes) : least_seconds_(30e-6 + 10e-6 * std::pow(std::log2(pes), 2) + 2e-6 * pes) {}

// One slow agreement widens the next start, in case it recurs. Two widen all while they are recent.
double Lead::seconds() const {
  constexpr double most_seconds = 0.5;
  auto longest = recent_;
  std::sort(longest.begin(), longest.end(), std::greater());
  return std::clamp(1.5 * std::max(longest[1], recent_[0]), least_seconds_, most_seconds);
}

void Lead::observe(double agreeing_seconds) {
  std::rotate(recent_.begin(), recent_.end() - 1, recent_.end());
  recent_[0] = agreeing_seconds;
}

}  // namespace xferbench
