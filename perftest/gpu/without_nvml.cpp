// What stands for nvml/ in a build without its header.

#include "perftest/engine/gpu_queries.hpp"

namespace xferbench {

GpuReading read_gpu_health(const Gpu& /*gpu*/) {
  return {.why_unknown = "this build found no nvml.h; install CUDA's cuda-nvml-dev, and build again"};
}

std::optional<std::set<Slowdown>> read_gpu_slowdowns(const Gpu& /*gpu*/) {
  return std::nullopt;
}

bool add_users_by_nvml(Gpu& /*gpu*/) {
  return false;
}

}  // namespace xferbench
