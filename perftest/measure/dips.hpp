#pragma once

#include <array>
#include <optional>
#include <vector>

#include "perftest/plan/stage.hpp"

// A trial is short, and a burst of other work can decide it. The wrong kernel then draws a dip that looks
// like hardware.
namespace xferbench {

// The rounds before which a dip is looked for. After the last, enough are left for an interval.
inline constexpr std::array challenging_rounds{2U, 4U, 7U};

// For each group that `auto` serves, those that differ from it only in the next smaller and the next larger
// size.
using Neighbours = std::array<std::size_t, 2>;
std::vector<std::optional<Neighbours>> neighbours_by_size(const Plan& plan, const Stage& stage);

inline bool is_dip(double speed, double smaller, double larger) {
  return speed < 0.95 * std::min(smaller, larger);
}

}  // namespace xferbench
