#pragma once

#include <optional>

#include "utils/finding.hpp"
#include "utils/host/dimms.hpp"
#include "utils/host/gpu_health.hpp"

namespace xferbench {

// What is known of the machine without measuring it.
struct Background {
  DimmPeak dimms;
  Findings findings;
  std::optional<double> given_peak;
  bool is_guest = false;
  bool is_confined = false;  // some of its cores or nodes are not allowed
  bool checks_every_gpu = false;
  std::optional<double> tolerance;  // the share by which any part may lie below its like
  GpuStatus gpus = {};
};

}  // namespace xferbench
