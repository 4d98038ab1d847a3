#pragma once

#include <cstddef>

#include "perftest/record/json.hpp"
#include "utils/host/gpu_health.hpp"

namespace xferbench {

// As a survey's record holds it.
Json gpu_status_json(const GpuStatus& status);
// Of a machine with so many GPUs.
GpuStatus gpu_status_from(const Json& json, std::size_t gpus);

}  // namespace xferbench
