#pragma once

#include <vector>

#include "perftest/launch/request.hpp"

// The one verdict of a survey's command, in each of its forms.
namespace xferbench {

// It is that of the worst launch, as its record holds it. That record first gets the comparison's check.
OwnVerdict survey_outcome(const Request& request, const std::vector<fs::path>& folders,
                          const Comparison* comparison, VerdictReport& report);

}  // namespace xferbench
