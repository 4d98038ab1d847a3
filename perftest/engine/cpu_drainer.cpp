#include "perftest/engine/cpu_drainer.hpp"

#include <future>

#include "utils/thread.hpp"

namespace xferbench {

CpuDrainer::CpuDrainer(std::vector<QueuePair*> pairs, Copier copier, const std::function<void()>& pin)
    : pairs_(std::move(pairs)), copier_(std::move(copier)) {
  std::packaged_task<void()> pinning(pin);
  std::future<void> pinned = pinning.get_future();
  thread_ = start_thread("a helper core", [this, task = std::move(pinning)]() mutable {
    task();
    serve_until_stopped();
  });
  try {
    pinned.get();
  } catch (...) {
    stopping_ = true;
    thread_.join();
    throw;
  }
}

CpuDrainer::~CpuDrainer() {
  stopping_ = true;
  thread_.join();
}

void CpuDrainer::serve_until_stopped() const {
  while (!stopping_.load(std::memory_order_relaxed)) {
    spin_until([&] {
      bool served = false;
      for (QueuePair* pair : pairs_) served = serve(*pair) || served;
      return served || stopping_.load(std::memory_order_relaxed);
    });
  }
}

bool CpuDrainer::serve(QueuePair& pair) const {
  // A completion costs a fence. Small descriptors share one, and after this much the other pairs get their
  // turn.
  constexpr std::uint64_t bytes_per_completion = 256 * kib;
  const std::uint64_t rung = pair.rung();
  std::uint64_t next = pair.completed();
  if (next == rung) return false;
  for (std::uint64_t bytes = 0; next < rung && bytes < bytes_per_completion; ++next) {
    const Descriptor& descriptor = pair.descriptor(next);
    if (descriptor.source == nullptr) {
      raise_signal(descriptor.destination, descriptor.bytes_or_signal);
    } else {
      copier_.copy(*descriptor.kernel, descriptor.destination, descriptor.source, descriptor.bytes_or_signal);
      bytes += descriptor.bytes_or_signal;
    }
  }
  full_fence();
  pair.complete(next);
  return true;
}

}  // namespace xferbench
