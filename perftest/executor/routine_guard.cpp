#include "perftest/executor/routine_guard.hpp"

#include <unistd.h>

#include <array>
#include <atomic>
#include <cstring>

#include "perftest/plan/description.hpp"
#include "utils/error.hpp"
#include "utils/signal_stack.hpp"
#include "utils/text.hpp"

namespace xferbench {
namespace {

constexpr std::array crash_signals{SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP};

// A signal handler can reach only globals.
std::atomic<int> crash_signal{0};
std::atomic<void*> crash_address{nullptr};

void park_crashed_thread(int signal, siginfo_t* facts, void* /*context*/) {
  crash_address = signal == SIGSEGV || signal == SIGBUS ? facts->si_addr : nullptr;
  crash_signal = signal;
  for (;;) pause();
}

class CrashHandlers {
 public:
  CrashHandlers() {
    struct sigaction ours {};
    ours.sa_sigaction = park_crashed_thread;
    ours.sa_flags = SA_SIGINFO | SA_ONSTACK;
    for (std::size_t index = 0; index < crash_signals.size(); ++index)
      sigaction(crash_signals.at(index), &ours, &before_.at(index));
  }
  CrashHandlers(const CrashHandlers&) = delete;
  CrashHandlers& operator=(const CrashHandlers&) = delete;
  ~CrashHandlers() {
    for (std::size_t index = 0; index < crash_signals.size(); ++index)
      sigaction(crash_signals.at(index), &before_.at(index), nullptr);
  }

 private:
  SignalStack stack_;
  std::array<struct sigaction, crash_signals.size()> before_{};
};

}  // namespace

void RoutineGuard::watch(std::string sample, bool is_for_gpu) {
  const std::lock_guard lock(mutex_);
  sample_ = std::move(sample);
  is_for_gpu_ = is_for_gpu;
  seconds_ = 0;
}

Sample RoutineGuard::run(const SampleRequest& request, const std::function<Sample()>& sample) {
  if (request.kernel == nullptr || !request.kernel->is_users()) return sample();
  const Shape& shape = request.point->shape;
  const CrashHandlers handlers;
  watch(fmt::format("{}{}, kernel {}", label_of(*request.point),
                    shape == Shape()
                        ? ""
                        : fmt::format(", offsets {} and {}", shape.source_offset, shape.destination_offset),
                    request.kernel->name),
        request.point->engine().uses_gpu());
  try {
    Sample taken = sample();
    watch("");
    return taken;
  } catch (const BrokenRoutine& broken) {
    {
      const std::lock_guard lock(mutex_);
      broken_ = broken.what();
    }
    for (;;) pause();
  } catch (...) {
    watch("");
    throw;
  }
}

void RoutineGuard::check(std::function<std::string()> label, const std::function<void()>& calls) {
  const auto watch_check = [&](std::function<std::string()> checked) {
    const std::lock_guard lock(mutex_);
    checked_ = std::move(checked);
    seconds_ = 0;
  };
  const CrashHandlers handlers;
  watch_check(std::move(label));
  try {
    calls();
  } catch (...) {
    watch_check(nullptr);
    throw;
  }
  watch_check(nullptr);
}

std::string RoutineGuard::failure(double seconds, double timeout_seconds) {
  const std::lock_guard lock(mutex_);
  if (!broken_.empty()) return broken_;
  if (sample_.empty() && !checked_) return "";
  const std::string label = checked_ ? checked_() : sample_;
  const char* kept = checked_ ? "Nothing was measured." : "The points that were measured before are saved.";
  if (const int signal = crash_signal; signal != 0) {
    return fmt::format("{}:\nthe routine crashed: {}{}.\n{}{}", label,
                       to_lower(strsignal(signal)),  // NOLINT(concurrency-mt-unsafe)
                       crash_address == nullptr ? "" : fmt::format(" at address {}", crash_address.load()),
                       is_for_gpu_ ? "It runs on the host, and its pointers are a GPU's: it may only pass "
                                     "them to a kernel or a copy. "
                                   : "",
                       kept);
  }
  if ((seconds_ += seconds) <= timeout_seconds) return "";
  return fmt::format(
      "{}:\nthe routine hangs: {} has taken over {:g} s.\n{} Raise --timeout if it is only slow.", label,
      checked_ ? "the check" : "one sample", timeout_seconds, kept);
}

}  // namespace xferbench
