#pragma once

#include <cstdlib>
#include <memory>
#include <new>

#include "kernels/kernel.hpp"
#include "utils/checked.hpp"
#include "utils/machine/spin.hpp"

namespace xferbench {

// What one core needs to run a kernel, besides the addresses.
class Copier {
 public:
  // The stage stays untouched here, so that it lands on the node of the core that uses it.
  Copier(std::size_t element_bytes, std::size_t stage_bytes)
      : element_bytes_(element_bytes),
        stage_bytes_(stage_bytes),
        stage_(static_cast<std::byte*>(
            std::aligned_alloc(unshared_bytes, round_up(stage_bytes + 1, unshared_bytes)))) {
    if (!stage_) throw std::bad_alloc();
  }

  void copy(const Loops& kernel, std::byte* destination, const std::byte* source, std::size_t size_bytes,
            std::size_t stride_bytes = 0, std::uint64_t count = 1) const {
    kernel.copy({.destination = destination,
                 .source = source,
                 .size_bytes = size_bytes,
                 .stride_bytes = stride_bytes,
                 .count = count,
                 .element_bytes = element_bytes_,
                 .stage = stage_.get(),
                 .stage_bytes = stage_bytes_,
                 .routine = kernel.routine});
  }

 private:
  struct Free {
    void operator()(std::byte* memory) const { std::free(memory); }
  };

  std::size_t element_bytes_;
  std::size_t stage_bytes_;
  std::unique_ptr<std::byte, Free> stage_;
};

// A release store alone would not hold back non-temporal stores.
inline void raise_signal(std::byte* word, std::uint64_t value) {
  order_stores();
  __atomic_store_n(reinterpret_cast<std::uint64_t*>(word), value, __ATOMIC_RELEASE);
}

inline std::uint64_t read_signal(const std::byte* word) {
  return __atomic_load_n(reinterpret_cast<const std::uint64_t*>(word), __ATOMIC_ACQUIRE);
}

}  // namespace xferbench
