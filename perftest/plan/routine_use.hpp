#pragma once

#include <vector>

#include "perftest/plan/plan.hpp"

// Where a plan calls the user's own routines.
namespace xferbench {

// Refuses a LIBRARY:SYMBOL that no point would call: figures of other code would pass for its own.
void require_routines_run(const Options& options, const Plan& plan);

// Those that cores call, each once.
std::vector<const Kernel*> routines_on_cores(const Plan& plan);

}  // namespace xferbench
