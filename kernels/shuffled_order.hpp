#pragma once

#include <cstdint>
#include <initializer_list>

#ifdef __CUDACC__
#define XFERBENCH_ALSO_ON_GPU __host__ __device__
#else
#define XFERBENCH_ALSO_ON_GPU
#endif

namespace xferbench {

// Visits each of `slots` slots once, in an order with no stride that a prefetcher could learn. It needs
// no table, which would itself fill the caches.
class ShuffledOrder {
 public:
  explicit ShuffledOrder(std::uint64_t slots) : slots_(slots) {
    unsigned bits = 0;
    for (; mask_ < slots - 1; ++bits) mask_ = 2 * mask_ + 1;
    shift_ = bits / 2 + 1;
  }

  // Each block starts elsewhere. In step, the blocks of one core would be a constant stride apart.
  [[nodiscard]] XFERBENCH_ALSO_ON_GPU std::uint64_t slot_at(std::uint64_t position,
                                                            std::uint64_t block = 0) const {
    // Each step is a bijection on a power of two, and repeating them until the result fits is one on the
    // slots.
    std::uint64_t slot = (position + block * 7919) % slots_;
    do {
      for (const std::uint64_t odd : {0x9e3779b97f4a7c15, 0xd1b54a32d192ed03, 0xbf58476d1ce4e5b9}) {
        slot = (slot * odd + (odd >> 32)) & mask_;
        slot ^= slot >> shift_;
      }
    } while (slot >= slots_);
    return slot;
  }

 private:
  std::uint64_t slots_;
  std::uint64_t mask_ = 0;
  unsigned shift_ = 0;
};

}  // namespace xferbench
