#pragma once

#include <csignal>
#include <functional>
#include <mutex>
#include <stdexcept>
#include <string>

#include "perftest/executor/executor.hpp"

namespace xferbench {

// Thrown in a sample whose routine cannot be measured. It ends the run as a crash does.
struct BrokenRoutine : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A user's routine may crash or hang. The thread that it has taken is then lost, so another must say why.
class RoutineGuard {
 public:
  // Takes a sample. If a user's routine crashes in it, this never returns.
  Sample run(const SampleRequest& request, const std::function<Sample()>& sample);

  // The same for calls before anything is measured. `label` names the latest, and any thread may ask it.
  void check(std::function<std::string()> label, const std::function<void()>& calls);

  // For the watchdog, with the time since its last call. Empty while all is well.
  std::string failure(double seconds, double timeout_seconds);

 private:
  void watch(std::string sample, bool is_for_gpu = false);

  std::mutex mutex_;
  std::string sample_;  // that is being taken
  std::string broken_;  // why, after a BrokenRoutine
  bool is_for_gpu_ = false;
  std::function<std::string()> checked_;
  double seconds_ = 0;
};

}  // namespace xferbench
