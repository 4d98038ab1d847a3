#include "perftest/measure/workers.hpp"

#include <algorithm>
#include <utility>

#include "utils/error.hpp"

namespace xferbench {
namespace {

// Spins through the gap between two samples, and sleeps through anything longer.
void wait_while(const std::atomic<int>& flag, int value) {
  constexpr std::uint64_t spin_ns = 300'000;
  const std::uint64_t start_ns = monotonic_ns();
  spin_until([&] { return flag != value || monotonic_ns() - start_ns > spin_ns; });
  flag.wait(value);
}

void set_and_wake(std::atomic<int>& flag, int value) {
  flag = value;
  flag.notify_all();
}

}  // namespace

Workers::Workers(const Topology& topology, const std::vector<int>& cpus) : slots_(cpus.size()) {
  try {
    for (std::size_t worker = 1; worker < size(); ++worker) {
      slots_[worker].thread = std::thread(&Workers::serve, this, worker);
    }
    run(size(), [&](std::size_t worker) { topology.pin_this_thread({cpus[worker]}); });
  } catch (const std::system_error& error) {
    stop();
    refuse("cannot start {} threads: {}.\nRaise `ulimit -u`, or name fewer CPUs with --cpus.", size(),
           error.what());
  } catch (...) {
    stop();
    throw;
  }
}

Workers::~Workers() {
  stop();
}

void Workers::stop() {
  job_ = nullptr;
  for (Slot& slot : slots_) {
    if (!slot.thread.joinable()) continue;
    set_and_wake(slot.busy, 1);
    slot.thread.join();
  }
}

void Workers::attempt(std::size_t worker) {
  try {
    (*job_)(worker);
  } catch (...) {
    slots_[worker].failure = std::current_exception();
  }
}

void Workers::serve(std::size_t worker) {
  for (;;) {
    wait_while(slots_[worker].busy, 0);
    if (job_ == nullptr) return;
    attempt(worker);
    set_and_wake(slots_[worker].busy, 0);
  }
}

void Workers::run(std::size_t count, const Job& job) {
  job_ = &job;
  for (std::size_t worker = 1; worker < count; ++worker) set_and_wake(slots_[worker].busy, 1);
  attempt(0);
  std::exception_ptr failure;
  for (std::size_t worker = 0; worker < count; ++worker) {
    wait_while(slots_[worker].busy, 1);
    const std::exception_ptr thrown = std::exchange(slots_[worker].failure, nullptr);
    if (!failure) failure = thrown;
  }
  if (failure) std::rethrow_exception(failure);
}

void Workers::share(std::uint64_t items, const std::function<void(std::uint64_t, std::uint64_t)>& work) {
  const std::size_t count = std::min<std::uint64_t>(size(), items);
  if (count == 0) return;
  run(count, [&](std::size_t worker) {
    const std::uint64_t first = items * worker / count;
    work(first, items * (worker + 1) / count - first);
  });
}

}  // namespace xferbench
