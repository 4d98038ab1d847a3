#pragma once

#include <condition_variable>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "utils/host/gpu_health.hpp"

namespace xferbench {

// The health of `judged`, and the GPUs of this host that are not among `visible`. `option` is the one that
// chose some, if any did.
GpuStatus read_gpu_status(const std::vector<Gpu>& visible, const std::vector<int>& judged,
                          const std::string& option = "");

// A slowdown is gone with its load, so a thread looks for one throughout a run.
class GpuWatch {
 public:
  GpuWatch(std::vector<Gpu> visible, GpuStatus before);
  GpuWatch(const GpuWatch&) = delete;
  GpuWatch& operator=(const GpuWatch&) = delete;
  ~GpuWatch();

  // With a reading of this moment as `after`.
  GpuStatus status();

 private:
  void watch();

  std::vector<Gpu> gpus_;
  GpuStatus before_;
  std::mutex guard_;
  std::condition_variable ended_;
  bool has_ended_ = false;
  std::vector<std::set<Slowdown>> seen_;  // by GPU
  std::thread thread_;
};

}  // namespace xferbench
