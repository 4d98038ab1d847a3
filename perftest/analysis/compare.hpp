#pragma once

#include <algorithm>
#include <cstdint>

#include "utils/interval.hpp"
#include "utils/names.hpp"

namespace xferbench {

// The one rule for "A is worse than B".

// Worst first.
enum class Verdict : std::uint8_t { regressed, inconclusive, unchanged, improved };
template <>
inline constexpr auto names_of<Verdict> = std::to_array<std::string_view>({"regressed", "inconclusive",
                                                                           "unchanged", "improved"});

// What counts as worse: which way, and by more than what share.
struct Tolerance {
  double share = 0;
  bool lower_is_better = false;
};

// Judges A over B. It has regressed or improved if its interval excludes 1, and its value lies beyond the
// tolerance. It is unchanged if the interval rules a loss beyond the tolerance out.
Verdict judge_ratio(const Figure& ratio, Tolerance tolerance = {});

// Of figures that were not taken in turns. The interval is the widest that theirs allow.
Figure ratio_of(const Figure& above, const Figure& below);

inline bool is_worse(const Figure& figure, const Figure& other, Tolerance tolerance = {}) {
  return judge_ratio(ratio_of(figure, other), tolerance) == Verdict::regressed;
}

// The same rule, where lower is not worse.
inline bool is_below(const Figure& figure, const Figure& other) {
  return is_worse(figure, other);
}

// Whether one of the two is shown to be worse.
inline bool differ(const Figure& one, const Figure& other) {
  return is_worse(one, other) || is_worse(other, one);
}

// Of parts that should be equal, the one to hold the others against: a fault makes a part slower, and may hit
// most of them. It goes by what their intervals assure, so that no stroke of luck sets the mark.
inline bool is_surely_better(const Figure& figure, const Figure& other, bool lower_is_better = false) {
  const auto assured = [&](const Figure& one) {
    const Interval interval = one.interval.value_or(Interval{one.value, one.value});
    return lower_is_better ? -interval.high : interval.low;
  };
  return assured(figure) > assured(other);
}

// Dies and chiplets of one processor may have a core more or less.
inline bool are_alike_counts(std::size_t cores, std::size_t other) {
  return 8 * std::min(cores, other) >= 7 * std::max(cores, other);
}

// A figure that is given, and not measured.
inline Figure exact(double value) {
  return {value, Interval{value, value}};
}

}  // namespace xferbench
