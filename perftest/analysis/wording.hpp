#pragma once

#include <map>
#include <string>

#include "perftest/analysis/compare.hpp"
#include "perftest/analysis/limits.hpp"
#include "utils/interval.hpp"

namespace xferbench {

// What intervals bear out, and how that is put. Every command's text comes through here.

// "±1.2%": the longer side of the interval. Empty if there is none.
std::string format_margin(const Figure& figure);

// "22.4 GB/s ±1.2%".
std::string format_estimate(const Figure& figure, std::string_view unit);

// So uncertain that a survey's first page withholds it.
inline bool is_too_noisy(const Figure& figure) {
  return figure.margin().value_or(0) > 0.5;
}

// "-12% (-15% to -9%)", for a ratio of 0.88.
std::string format_change(const Figure& ratio);

inline bool differs_from_one(const Figure& ratio) {
  return differ(ratio, exact(1));
}

// Where a rising curve reaches a level: it may from `perhaps` on, and is shown to from `surely` on.
struct Crossing {
  std::optional<std::uint64_t> perhaps;
  std::optional<std::uint64_t> surely;
};

Crossing crossing_of(const std::map<std::uint64_t, Figure>& curve, double level);

// How many blocks give 90% of the peak.
struct Saturation {
  Figure peak;
  std::uint64_t most_blocks = 0;
  bool is_rising = false;  // only the last count has it, and lies clear above the one before
  Crossing enough;         // `surely` is set only below the last count

  // "needs 4 cores to reach 90% of its peak of 80.0 GB/s; the limit is the memory", with `noun` as "core".
  [[nodiscard]] std::string text(std::string_view noun, std::string_view unit,
                                 std::string_view limit = unknown_limit) const;
};

// Needs two block counts or more.
Saturation saturation_of(const std::map<std::uint64_t, Figure>& by_blocks);

}  // namespace xferbench
