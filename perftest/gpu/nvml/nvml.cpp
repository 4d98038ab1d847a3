// NVML, which comes with the driver and is loaded at run time too. Any of its calls may be missing or fail.

#include <dlfcn.h>
#include <fmt/format.h>
#include <nvml.h>

#include <algorithm>
#include <chrono>
#include <initializer_list>
#include <map>
#include <mutex>
#include <string>
#include <thread>

#include "perftest/engine/gpu_queries.hpp"
#include "utils/text.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

template <class Signature>
class NvmlCall;

template <class... Arguments>
class NvmlCall<nvmlReturn_t(Arguments...)> {
 public:
  // The first of the names that the library has.
  NvmlCall(void* library, std::initializer_list<const char*> names) {
    for (const char* name : names) {
      if (library != nullptr && call_ == nullptr)
        call_ = reinterpret_cast<decltype(call_)>(dlsym(library, name));
    }
  }

  nvmlReturn_t operator()(Arguments... arguments) const {
    return call_ == nullptr ? NVML_ERROR_FUNCTION_NOT_FOUND : call_(arguments...);
  }

 private:
  nvmlReturn_t (*call_)(Arguments...) = nullptr;
};

struct Nvml {
  void* library = dlopen("libnvidia-ml.so.1", RTLD_NOW);
  std::string obstacle =  // why it cannot be used; empty if it can
      library != nullptr
          ? ""
          : fmt::format("NVML is missing ({}); install it with the driver, or give it to the container",
                        printable(dlerror()));  // NOLINT(concurrency-mt-unsafe)

// NOLINTBEGIN(bugprone-macro-parentheses)
#define XFERBENCH_NVML_CALL(member, call) \
  NvmlCall<decltype(::call)> member {     \
    library, {                            \
#call                               \
    }                                     \
  }
  // NOLINTEND(bugprone-macro-parentheses)
  XFERBENCH_NVML_CALL(start, nvmlInit_v2);
  XFERBENCH_NVML_CALL(find, nvmlDeviceGetHandleByUUID);
  XFERBENCH_NVML_CALL(errors, nvmlDeviceGetTotalEccErrors);
  XFERBENCH_NVML_CALL(replays, nvmlDeviceGetPcieReplayCounter);
  XFERBENCH_NVML_CALL(remapped_rows, nvmlDeviceGetRemappedRows);
  XFERBENCH_NVML_CALL(link_state, nvmlDeviceGetNvLinkState);
  XFERBENCH_NVML_CALL(memory, nvmlDeviceGetMemoryInfo);
  XFERBENCH_NVML_CALL(virtualization, nvmlDeviceGetVirtualizationMode);
#undef XFERBENCH_NVML_CALL
  // Older headers lack the first name, and newer ones deprecate the second.
  NvmlCall<nvmlReturn_t(nvmlDevice_t, unsigned long long*)> clock_reasons{
      library, {"nvmlDeviceGetCurrentClocksEventReasons", "nvmlDeviceGetCurrentClocksThrottleReasons"}};
  // The versions differ only in the entries of the list, and none is asked for.
  NvmlCall<decltype(::nvmlDeviceGetComputeRunningProcesses)> processes{
      library,
      {"nvmlDeviceGetComputeRunningProcesses_v3", "nvmlDeviceGetComputeRunningProcesses_v2",
       "nvmlDeviceGetComputeRunningProcesses"}};

  Nvml() {
    if (!obstacle.empty()) return;
    if (const nvmlReturn_t result = start(); result != NVML_SUCCESS)
      obstacle =
          fmt::format("NVML does not start (its error {}); check nvidia-smi", static_cast<int>(result));
  }
};

const Nvml& nvml() {
  static const Nvml loaded;
  return loaded;
}

// By its UUID, since NVML counts the GPUs in its own way, whatever CUDA_VISIBLE_DEVICES says. Handles are
// kept, because the search fails once any GPU is lost, and would not tell which.
nvmlReturn_t find_in_nvml(const Gpu& gpu, nvmlDevice_t& device) {
  if (!nvml().obstacle.empty()) return NVML_ERROR_UNINITIALIZED;
  static std::mutex guard;
  static std::map<std::string, nvmlDevice_t> handles;
  const std::lock_guard lock(guard);
  if (!handles.contains(gpu.uuid)) {
    if (const nvmlReturn_t result = nvml().find(("GPU-" + gpu.uuid).c_str(), &device); result != NVML_SUCCESS)
      return result;
    handles[gpu.uuid] = device;
  }
  device = handles.at(gpu.uuid);
  return NVML_SUCCESS;
}

std::optional<std::set<Slowdown>> slowdowns_of(nvmlDevice_t device) {
  unsigned long long reasons = 0;
  if (nvml().clock_reasons(device, &reasons) != NVML_SUCCESS) return std::nullopt;
  const auto has = [&](unsigned long long reason) { return (reasons & reason) != 0; };
  std::set<Slowdown> found;
  // Some cards give the driver's thermal reason whenever they are idle.
  if (has(nvmlClocksThrottleReasonHwThermalSlowdown) ||
      (has(nvmlClocksThrottleReasonSwThermalSlowdown) && !has(nvmlClocksThrottleReasonGpuIdle)))
    found.insert(Slowdown::thermal);
  if (has(nvmlClocksThrottleReasonHwPowerBrakeSlowdown)) found.insert(Slowdown::power_brake);
  if (found.empty() && has(nvmlClocksThrottleReasonHwSlowdown)) {
    // It may also show while the clock changes, so it has to last.
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    if (nvml().clock_reasons(device, &reasons) != NVML_SUCCESS) return std::nullopt;
    if (has(nvmlClocksThrottleReasonHwSlowdown)) found.insert(Slowdown::hardware);
  }
  return found;
}

std::optional<std::set<int>> nvlinks_up_of(nvmlDevice_t device) {
  std::optional<std::set<int>> up;
  for (int link = 0; link < NVML_NVLINK_MAX_LINKS; ++link) {
    nvmlEnableState_t state{};
    if (nvml().link_state(device, link, &state) != NVML_SUCCESS) continue;
    if (!up) up.emplace();
    if (state == NVML_FEATURE_ENABLED) up->insert(link);
  }
  return up;
}

}  // namespace

GpuReading read_gpu_health(const Gpu& gpu) {
  nvmlDevice_t device{};
  if (const nvmlReturn_t result = find_in_nvml(gpu, device); result != NVML_SUCCESS)
    return {.why_unknown = first_filled(
                {nvml().obstacle, fmt::format("NVML finds no whole GPU by that UUID (its error {})",
                                              static_cast<int>(result))})};
  GpuReading reading{.slowdowns = slowdowns_of(device), .nvlinks_up = nvlinks_up_of(device)};
  const auto answers = [&](nvmlReturn_t result) {
    reading.is_lost = reading.is_lost || result == NVML_ERROR_GPU_IS_LOST;
    return result == NVML_SUCCESS;
  };
  if (unsigned long long count = 0;
      answers(nvml().errors(device, NVML_MEMORY_ERROR_TYPE_UNCORRECTED, NVML_VOLATILE_ECC, &count)))
    reading.uncorrected = count;
  if (unsigned count = 0; answers(nvml().replays(device, &count))) reading.replays = count;
  unsigned corrected_rows = 0;
  unsigned uncorrected_rows = 0;
  unsigned is_pending = 0;
  unsigned has_failed = 0;
  if (answers(nvml().remapped_rows(device, &corrected_rows, &uncorrected_rows, &is_pending, &has_failed)))
    reading.remap = has_failed != 0 ? RowRemap::failed : is_pending != 0 ? RowRemap::pending : RowRemap::none;
  return reading;
}

std::optional<std::set<Slowdown>> read_gpu_slowdowns(const Gpu& gpu) {
  nvmlDevice_t device{};
  return find_in_nvml(gpu, device) == NVML_SUCCESS ? slowdowns_of(device) : std::nullopt;
}

bool add_users_by_nvml(Gpu& gpu) {
  nvmlDevice_t device{};
  if (find_in_nvml(gpu, device) != NVML_SUCCESS) return false;
  if (nvmlGpuVirtualizationMode_t mode{};
      nvml().virtualization(device, &mode) == NVML_SUCCESS && mode == NVML_GPU_VIRTUALIZATION_MODE_VGPU) {
    gpu.shared_because = "it is a vGPU";
    return true;
  }
  nvmlMemory_t memory{};
  const bool knows_memory = nvml().memory(device, &memory) == NVML_SUCCESS;
  if (knows_memory) gpu.taken_bytes = gpu.bytes - std::min<std::uint64_t>(gpu.bytes, memory.free);
  unsigned count = 0;
  // A container may not see the processes of others, but it sees their memory. Where that memory is a node of
  // the host, the kernel's caches lie in it too.
  if (nvml().processes(device, &count, nullptr) == NVML_ERROR_INSUFFICIENT_SIZE ||
      (!gpu.is_linked_to_host && gpu.taken_bytes > std::min(gpu.bytes / 8, 256 * mib)))
    gpu.shared_because = gpu_is_used;
  return knows_memory || !gpu.shared_because.empty();
}

}  // namespace xferbench
