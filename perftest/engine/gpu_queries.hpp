#pragma once

#include <optional>
#include <set>

#include "utils/machine/gpu_reading.hpp"
#include "utils/machine/machine.hpp"

// What the driver and NVML say of a GPU's health and users. These are defined in gpu/, and load the
// libraries.
namespace xferbench {

// Whether this build has a driver that it can ask. That may still fail to start, or show no GPU.
bool has_gpu_driver();

GpuReading read_gpu_health(const Gpu& gpu);
// The part of it that leaves no trace, and is quick to read.
std::optional<std::set<Slowdown>> read_gpu_slowdowns(const Gpu& gpu);

// Both set `shared_because` and `taken_bytes`, and must be called before this job has a context on the GPU.
// The first returns whether NVML could tell. The second opens the GPU for a moment.
bool add_users_by_nvml(Gpu& gpu);
void add_users_by_driver(Gpu& gpu);

inline constexpr const char* gpu_is_used = "another process uses it";

}  // namespace xferbench
