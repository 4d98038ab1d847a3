#pragma once

#include <string>
#include <vector>

#include "perftest/analysis/judge.hpp"
#include "perftest/analysis/steps.hpp"
#include "perftest/analysis/timelines.hpp"

// The lasting steps of every series, and of single points where their series has none.
namespace xferbench {

struct JudgedTimeline {
  Timeline figures;
  std::vector<double> judged;  // the logarithm of each figure, or of its ratio to the reference
  Levels levels;
  bool is_relative = false;
  double loss = 0;            // of the newest level from the best before it; 0 under the threshold
  bool had_luck = false;      // a better level was passed over, as too short and too long ago
  bool is_unsettled = false;  // its last figure is a loss, and too new to be a level
};

struct LevelStep {
  std::size_t timeline = 0;
  std::size_t run = 0;  // the first of the new level
  Judgement judgement;
  std::vector<std::string> differences;  // in the records
};

struct History {
  std::vector<JudgedTimeline> timelines;
  std::vector<LevelStep> steps;  // oldest first
  std::vector<std::string> too_short;
  std::vector<std::string> retired;  // no longer measured, and so no cause to fail
  std::vector<std::string> failed;   // series whose newest launch has failed points
};

// Puts the runs in the order of a label's values, with the numbers in them taken as numbers. Equal ones stay
// in the order of their start. Refuses a run without that label, and values that have no order.
void order_by_label(Archive& archive, const std::string& key);

// Refuses an archive in which no series is long enough. The result points into it.
History judge_history(const Archive& archive, const Rules& rules);

}  // namespace xferbench
