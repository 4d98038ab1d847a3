#pragma once

#include <vector>

#include "perftest/commands/survey/check.hpp"
#include "utils/host/gpu_health.hpp"

namespace xferbench {

// Adds the GPUs' health, and a check for those that the driver does not show. A fault that explains a problem
// of the earlier checks joins that problem. `loaded` are the GPUs that the run has worked.
void add_health_checks(const GpuStatus& status, const Machine& machine, const std::vector<int>& loaded,
                       std::vector<Check>& checks);

}  // namespace xferbench
