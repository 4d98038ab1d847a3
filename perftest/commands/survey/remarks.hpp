#pragma once

#include "perftest/commands/survey/figures.hpp"
#include "utils/finding.hpp"
#include "utils/machine/machine.hpp"

namespace xferbench {

// What a survey shows beside its checks.
Findings survey_remarks(const SurveyFigures& figures, const Machine& machine);

}  // namespace xferbench
