#pragma once

#include "perftest/commands/survey/check.hpp"
#include "perftest/commands/survey/figures.hpp"
#include "perftest/commands/survey/peak_checks.hpp"
#include "utils/host/dimms.hpp"

// Whether a survey's figures are normal.

namespace xferbench {

// The result and the line follow from the checks, so a check that is added later counts in both.
struct SurveyVerdict {
  std::vector<Check> checks;
  std::vector<Advice> advice;
  std::string excuse;      // why no figure of the machine is judged
  std::string unfinished;  // why it cannot pass, whatever its checks say
  std::string aside;       // a sentence that the line carries

  [[nodiscard]] std::vector<Problem> problems() const;
  [[nodiscard]] CheckResult result() const;
  [[nodiscard]] std::string line() const;
};

// The checks of the machine. Marks the slow parts among `figures`.
SurveyVerdict judge_survey(SurveyFigures& figures, const Background& background, const Machine& machine,
                           const std::optional<Check>& soak = {});

}  // namespace xferbench
