#pragma once

#include "perftest/report/view.hpp"

namespace xferbench {

// Of a record whose chases are those of GPUs.
Conclusions conclude_gpu_latency(const Record& record, bool verbose);

}  // namespace xferbench
