#pragma once

#include "perftest/record/record.hpp"
#include "utils/finding.hpp"

namespace xferbench {

// A survey's problems of the GPUs, from those points of a matrix that fill their routes.
Findings gpu_matrix_findings(const Record& record, const Machine& machine);

}  // namespace xferbench
