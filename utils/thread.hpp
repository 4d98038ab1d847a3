#pragma once

#include <sys/resource.h>

#include <cerrno>
#include <string>
#include <system_error>
#include <thread>
#include <utility>

#include "utils/error.hpp"
#include "utils/signal_stack.hpp"

namespace xferbench {

// The kernel says only "Resource temporarily unavailable", whichever of these has run out.
inline std::string limits_on_tasks() {
  std::string limits;
  rlimit limit{};
  if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
    limits += fmt::format("address space for stacks (`ulimit -v` is {}), ", limit.rlim_cur / 1024);
  if (getrlimit(RLIMIT_NPROC, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
    limits += fmt::format("the user's processes and threads (`ulimit -u` is {}), ", limit.rlim_cur);
  return limits + (limits.empty() ? "" : "or ") +
         "the tasks of the cgroup (pids.max, `docker run --pids-limit`)";
}

[[noreturn]] inline void refuse_failed_fork(int error) {
  if (error == EAGAIN)
    refuse("cannot start a process: there is no more of {}.\nRaise that limit.", limits_on_tasks());
  fail("cannot start a process: {}.", errno_text(error));
}

// `purpose` goes into the refusal, if there can be no further thread.
template <class Work>
std::thread start_thread(std::string_view purpose, Work work) {
  try {
    return std::thread([own = std::move(work)]() mutable {
      const SignalStack stack;
      own();
    });
  } catch (const std::system_error&) {
    refuse_for(
        fmt::format("cannot start a thread for {}: there is no more of {}", purpose, limits_on_tasks()),
        "Raise that limit, or use fewer PEs, blocks or CPUs.");
  }
}

}  // namespace xferbench
