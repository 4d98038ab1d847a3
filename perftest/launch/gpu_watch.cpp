#include "perftest/launch/gpu_watch.hpp"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <string_view>

#include "perftest/engine/gpu_queries.hpp"
#include "perftest/engine/kinds.hpp"
#include "utils/thread.hpp"

namespace xferbench {

GpuStatus read_gpu_status(const std::vector<Gpu>& visible, const std::vector<int>& judged,
                          const std::string& option) {
  GpuSight sight{visible, has_gpu_driver(), visible.empty() ? gpu_obstacle() : "", option};
  for (const char* variable : {"NVIDIA_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"}) {
    // Container runtimes leave "void" in the first where they hand over the devices in another way.
    const char* value = std::getenv(variable);
    if (value != nullptr && std::string_view(value) != "all" && std::string_view(value) != "void")
      sight.chosen_by = variable;
  }
  const SystemFiles files = SystemFiles::of_this_host();
  GpuStatus status{.unseen = find_unseen_gpus(files, PciTree(read_pci_sysfs(files)), sight)};
  for (const int index : judged) status.gpus.push_back({index, read_gpu_health(visible.at(index))});
  return status;
}

GpuWatch::GpuWatch(std::vector<Gpu> visible, GpuStatus before)
    : gpus_(std::move(visible)), before_(std::move(before)), seen_(gpus_.size()) {
  if (std::ranges::any_of(before_.gpus,
                          [](const GpuHealth& one) { return one.before.slowdowns.has_value(); }))
    thread_ = start_thread("the GPUs' health", [this] { watch(); });
}

GpuWatch::~GpuWatch() {
  {
    const std::lock_guard lock(guard_);
    has_ended_ = true;
  }
  ended_.notify_one();
  if (thread_.joinable()) thread_.join();
}

void GpuWatch::watch() {
  // Seldom enough to touch few samples of the core that it shares.
  constexpr std::chrono::milliseconds pause(250);
  std::unique_lock lock(guard_);
  do {
    for (const GpuHealth& health : before_.gpus) {
      if (auto slowdowns = read_gpu_slowdowns(gpus_[health.gpu])) seen_[health.gpu].merge(*slowdowns);
    }
  } while (!ended_.wait_for(lock, pause, [this] { return has_ended_; }));
}

GpuStatus GpuWatch::status() {
  const std::lock_guard lock(guard_);
  GpuStatus status = before_;
  for (GpuHealth& health : status.gpus) {
    GpuReading& after = health.after.emplace(read_gpu_health(gpus_[health.gpu]));
    std::set<Slowdown>& seen = seen_[health.gpu];
    if (after.slowdowns) seen.merge(*after.slowdowns);
    if (!seen.empty()) after.slowdowns = seen;
  }
  return status;
}

}  // namespace xferbench
