#include <unistd.h>

#include <algorithm>

#include "utils/host/gpu_health.hpp"
#include "utils/text.hpp"

namespace xferbench {
namespace {

// A container lacks the files of the other GPUs, and a device cgroup denies them, also to access().
bool is_withheld(const SystemFiles& files, const PciFunction& gpu) {
  if (gpu.driver != "nvidia") return false;
  const auto minor = files.field("proc/driver/nvidia/gpus/" + gpu.address + "/information", "Device Minor");
  return !minor || access(files.path("dev/nvidia" + *minor).c_str(), R_OK | W_OK) != 0;
}

}  // namespace

std::vector<UnseenGpu> find_unseen_gpus(const SystemFiles& files, const PciTree& tree,
                                        const GpuSight& sight) {
  std::vector<const PciFunction*> others = tree.of_kind(DeviceKind::gpu);
  std::erase_if(others, [&](const PciFunction* one) {
    return one->vendor != nvidia_vendor || std::ranges::count(sight.gpus, one->address, &Gpu::address) > 0;
  });
  const auto model_at = [&](const std::string& address) {
    return files.text("sys/bus/pci/devices/" + address + "/device");
  };
  const auto excuse_for = [&](const PciFunction& gpu) -> std::string {
    if (!gpu.driver.empty() && gpu.driver != "nvidia") return "its driver is " + gpu.driver;
    if (!sight.has_driver) return sight.obstacle;
    if (!sight.chosen_by.empty()) return sight.chosen_by + " chooses this job's GPUs";
    if (is_withheld(files, gpu) ||
        (gpu.driver.empty() &&
         std::ranges::any_of(others, [&](const PciFunction* one) { return is_withheld(files, *one); })))
      return "this job was not given it";
    if (std::ranges::count(sight.gpus, gpu_is_slice, &Gpu::shared_because) > 0)
      return "the driver may hide GPUs beside a MIG slice";
    // A card for the display may be too old for the driver of the others.
    constexpr unsigned without_display = 0x0302;
    const bool is_wanted =
        !sight.gpus.empty() &&
        (gpu.class_code == without_display || std::ranges::any_of(sight.gpus, [&](const Gpu& seen) {
           return model_at(gpu.address) && model_at(seen.address) == model_at(gpu.address);
         }));
    return gpu.driver.empty() && !is_wanted ? "it has no driver" : "";
  };
  std::vector<UnseenGpu> unseen;
  for (const PciFunction* gpu : others) {
    const std::string excuse = excuse_for(*gpu);
    unseen.push_back(
        {gpu->address, excuse.empty(), first_filled({excuse, sight.obstacle, "the driver does not"})});
  }
  return unseen;
}

}  // namespace xferbench
