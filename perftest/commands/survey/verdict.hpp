#pragma once

#include "perftest/commands/survey/check.hpp"
#include "perftest/commands/survey/figures.hpp"
#include "perftest/commands/survey/peak_checks.hpp"
#include "utils/host/dimms.hpp"

// Whether a survey's figures are normal.

namespace xferbench {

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
