#pragma once

#include "perftest/commands/survey/check.hpp"
#include "perftest/commands/survey/figures.hpp"
#include "utils/host/dimms.hpp"

// Whether a survey's figures are normal.

namespace xferbench {

// What is known of the machine without measuring it.
struct Background {
  DimmPeak dimms;
  Findings findings;
  std::optional<double> given_peak;
  bool is_guest = false;
  bool is_confined = false;  // some of its cores or nodes are not allowed
};

struct RatedPeak {
  double gb_per_s = 0;  // 0 if it is unknown
  bool is_bound = false;
  std::string source;            // or why it is unknown
  bool may_be_exceeded = false;  // by healthy nodes
};

// Of all memory of one kind. `is_first` is set for the kind that --peak means.
RatedPeak rated_peak(const Background& background, const Machine& machine, MemoryKind kind, bool is_first);

struct SurveyVerdict {
  CheckResult result = CheckResult::not_judged;
  std::string line;
  std::vector<Check> checks;
  std::vector<Advice> advice;

  [[nodiscard]] std::vector<Problem> problems() const;
};

// Marks the slow parts among `figures`. `others` are the checks that hold on a disturbed host too.
SurveyVerdict judge_survey(SurveyFigures& figures, const Background& background, const Machine& machine,
                           const std::vector<Check>& others = {});

}  // namespace xferbench
