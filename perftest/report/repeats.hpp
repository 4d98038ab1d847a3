#pragma once

#include <string>

#include "perftest/record/stored.hpp"
#include "perftest/report/view.hpp"

// What the launches of one --repeat say together.
namespace xferbench {

// It is JSON. Under that suffix, a script that gathers records would count it as one more launch.
inline constexpr const char* repeats_file = "repeats.pooled";

struct RepeatSummary {
  std::string text;
  std::string document;  // for the pictures: a record without samples
};

RepeatSummary summarise_repeats(const ResultSet& results, const View& view, bool verbose);

// The smallest loss that a gate would show four times in five, at the median point, with these launches for
// its baseline.
struct VisibleLoss {
  double plain = 1;
  std::optional<double> relative;
  bool could_shrink = true;  // with more launches

  [[nodiscard]] double least() const { return std::min(plain, relative.value_or(1)); }
  [[nodiscard]] std::string text(double threshold) const;
};

// Absent for launches that are too few to know their own noise.
std::optional<VisibleLoss> visible_loss(const ResultSet& results);

}  // namespace xferbench
