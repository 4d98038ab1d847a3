#pragma once

#include <vector>

#include "perftest/commands/survey/background.hpp"
#include "perftest/commands/survey/check.hpp"
#include "perftest/commands/survey/figures.hpp"
#include "utils/machine/machine.hpp"

namespace xferbench {

// Holds each core, last-level cache, node and direction of a socket link against its like, and marks those
// that are slow. A part that is slow only because another is gets no problem of its own.
std::vector<Check> check_parts(SurveyFigures& figures, const Background& background, const Machine& machine);

}  // namespace xferbench
