// libnvidia-ml.so.1 for the GPUs of the driver's stand-in, written from the documentation in nvml.h.
//
// STAND_IN_HEALTH lists faults, each with its GPU, as "thermal 1,nvlink 0". With STAND_IN_NVML=0 it does not
// start. OLDER_NVML builds it as older drivers have it: with other names, and without row remaps.

#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>

#include <array>
#include <cstdlib>
#include <string>

struct nvmlDevice_st {
  int gpu = 0;
  unsigned error_readings = 0;
  unsigned replay_readings = 0;
  unsigned clock_readings = 0;
};

namespace {

std::array<nvmlDevice_st, 8> devices;
bool is_started = false;

std::string variable(const std::string& name, const std::string& usual) {
  const char* text = std::getenv(("STAND_IN_" + name).c_str());
  return text == nullptr ? usual : text;
}

bool has(nvmlDevice_t device, const std::string& fault) {
  return ("," + variable("HEALTH", "") + ",").find("," + fault + " " + std::to_string(device->gpu) + ",") !=
         std::string::npos;
}

nvmlReturn_t result_for(nvmlDevice_t device) {
  return has(device, "lost") ? NVML_ERROR_GPU_IS_LOST : NVML_SUCCESS;
}

}  // namespace

extern "C" {

nvmlReturn_t nvmlInit_v2() {
  is_started = variable("NVML", "1") != "0";
  return is_started ? NVML_SUCCESS : NVML_ERROR_DRIVER_NOT_LOADED;
}

nvmlReturn_t nvmlDeviceGetHandleByUUID(const char* uuid, nvmlDevice_t* device) {
  if (!is_started) return NVML_ERROR_UNINITIALIZED;
  for (int gpu = 0; gpu < std::stoi(variable("GPUS", "2")) && variable("SLICES", "0") == "0"; ++gpu) {
    std::string own = "GPU-0#1#2#3#-4#5#-6#7#-8#9#-a#b#c#d#e#f#";
    for (char& letter : own) letter = letter == '#' ? static_cast<char>('0' + gpu) : letter;
    if (own != uuid) continue;
    (*device = &devices.at(gpu))->gpu = gpu;
    return NVML_SUCCESS;
  }
  return NVML_ERROR_NOT_FOUND;
}

nvmlReturn_t nvmlDeviceGetTotalEccErrors(nvmlDevice_t device, nvmlMemoryErrorType_t errorType,
                                         nvmlEccCounterType_t counterType, unsigned long long* eccCounts) {
  if (has(device, "no_ecc")) return NVML_ERROR_NOT_SUPPORTED;
  // A healthy card has had corrected errors, and others in its earlier life.
  *eccCounts = errorType != NVML_MEMORY_ERROR_TYPE_UNCORRECTED || counterType != NVML_VOLATILE_ECC ? 9
               : has(device, "errors")         ? 2 * device->error_readings++
               : has(device, "earlier_errors") ? 3
                                               : 0;
  return result_for(device);
}

nvmlReturn_t nvmlDeviceGetPcieReplayCounter(nvmlDevice_t device, unsigned* value) {
  *value = 7 + (has(device, "replays") ? 40 * device->replay_readings++ : 0);
  return result_for(device);
}

nvmlReturn_t nvmlDeviceGetNvLinkState(nvmlDevice_t device, unsigned link, nvmlEnableState_t* isActive) {
  if (link >= 6) return NVML_ERROR_INVALID_ARGUMENT;
  // No card of this board uses its last link.
  *isActive =
      link == 5 || (link == 2 && has(device, "nvlink")) ? NVML_FEATURE_DISABLED : NVML_FEATURE_ENABLED;
  return result_for(device);
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t* memory) {
  const unsigned long long usable = std::stoull(variable("MIB", "256")) << 20;
  memory->total = usable + (40 << 20);  // with what the driver reserves
  memory->free = has(device, "hidden_process") ? usable / 2 : usable;
  memory->used = memory->total - memory->free;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetVirtualizationMode(nvmlDevice_t device, nvmlGpuVirtualizationMode_t* pVirtualMode) {
  *pVirtualMode =
      has(device, "vgpu") ? NVML_GPU_VIRTUALIZATION_MODE_VGPU : NVML_GPU_VIRTUALIZATION_MODE_PASSTHROUGH;
  return NVML_SUCCESS;
}

#ifdef OLDER_NVML
#define CLOCK_REASONS nvmlDeviceGetCurrentClocksThrottleReasons
#define PROCESSES nvmlDeviceGetComputeRunningProcesses
using ProcessInfo = nvmlProcessInfo_v1_t;
#else
#define CLOCK_REASONS nvmlDeviceGetCurrentClocksEventReasons
#define PROCESSES nvmlDeviceGetComputeRunningProcesses_v3
using ProcessInfo = nvmlProcessInfo_t;

nvmlReturn_t nvmlDeviceGetRemappedRows(nvmlDevice_t device, unsigned* corrRows, unsigned* uncRows,
                                       unsigned* isPending, unsigned* failureOccurred) {
  *corrRows = *uncRows = 1;
  *isPending = has(device, "remap_pending") ? 1 : 0;
  *failureOccurred = has(device, "remap_failed") ? 1 : 0;
  return result_for(device);
}
#endif

nvmlReturn_t CLOCK_REASONS(nvmlDevice_t device, unsigned long long* reasons) {
  const unsigned reading = device->clock_readings++;
  *reasons = nvmlClocksThrottleReasonSwPowerCap;
  if (has(device, "idle"))
    *reasons = nvmlClocksThrottleReasonGpuIdle | nvmlClocksThrottleReasonSwThermalSlowdown;
  if (has(device, "thermal"))
    *reasons = nvmlClocksThrottleReasonHwSlowdown | nvmlClocksThrottleReasonHwThermalSlowdown;
  if (has(device, "brake"))
    *reasons = nvmlClocksThrottleReasonHwSlowdown | nvmlClocksThrottleReasonHwPowerBrakeSlowdown;
  if (has(device, "hardware") || (has(device, "clock_change") && reading == 0))
    *reasons = nvmlClocksThrottleReasonHwSlowdown;
  // Neither the first reading nor the last shows it.
  if (has(device, "passing_heat") && reading == 1) *reasons = nvmlClocksThrottleReasonSwThermalSlowdown;
  return result_for(device);
}

nvmlReturn_t PROCESSES(nvmlDevice_t device, unsigned* infoCount, ProcessInfo* /*infos*/) {
  *infoCount = has(device, "process") ? 1 : 0;
  return *infoCount > 0 ? NVML_ERROR_INSUFFICIENT_SIZE : NVML_SUCCESS;
}
}
