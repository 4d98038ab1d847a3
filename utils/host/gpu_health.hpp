#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "utils/finding.hpp"
#include "utils/host/pci.hpp"
#include "utils/machine/gpu_reading.hpp"
#include "utils/machine/machine.hpp"

// Whether GPUs are healthy and all there, for doctor and for a survey.
namespace xferbench {

struct GpuHealth {
  int gpu = 0;
  GpuReading before;
  std::optional<GpuReading> after = {};  // a run, with every slowdown that was seen during it
};

// An NVIDIA GPU that the PCI bus shows and the driver does not.
struct UnseenGpu {
  std::string address;
  bool is_missing = false;  // nothing excuses it
  std::string reason;
};

struct GpuStatus {
  std::vector<GpuHealth> gpus;
  std::vector<UnseenGpu> unseen;
};

// What this job can see of the GPUs.
struct GpuSight {
  std::vector<Gpu> gpus;
  bool has_driver = false;  // that this build can ask
  std::string obstacle;     // why it shows none
  std::string chosen_by;    // the variable or the option that gives the job only some
};

std::vector<UnseenGpu> find_unseen_gpus(const SystemFiles& files, const PciTree& tree, const GpuSight& sight);

enum class GpuFaultKind : std::uint8_t { lost, errors, earlier_errors, remap, slowdown, replays, nvlink };

struct GpuFault {
  int gpu = 0;
  GpuFaultKind kind = GpuFaultKind::lost;
  std::string text;  // "has a thermal slowdown"
  std::string fix;
};

// `gpus` are the machine's, by index.
std::vector<GpuFault> gpu_faults(const std::vector<GpuHealth>& healths, const std::vector<Gpu>& gpus);

// What is unknown of it, and why; empty if nothing is.
std::string unknown_of(const GpuHealth& health, const Gpu& gpu);

// With the address for its subject.
Finding finding_of(const UnseenGpu& gpu);

Findings gpu_findings(const GpuStatus& status, const std::vector<Gpu>& gpus);

inline constexpr const char* gpu_health_keyword = "gpu_health";

}  // namespace xferbench
