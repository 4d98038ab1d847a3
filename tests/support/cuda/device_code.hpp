#pragma once

#include <algorithm>
#include <utility>

#include "tests/support/cuda/simulator.hpp"

// What the kernels use of CUDA C++, for the simulator's threads.

#define __global__
#define __device__
#define __launch_bounds__(threads, blocks)

using stand_in::blockDim;
using stand_in::blockIdx;
using stand_in::device_ns;
using stand_in::gridDim;
using stand_in::multiprocessor_id;
using stand_in::raise_signal;
using stand_in::read_signal;
using stand_in::shared_memory;
using stand_in::threadIdx;

struct alignas(16) uint4 {
  unsigned x, y, z, w;
};

inline uint4 make_uint4(unsigned x, unsigned y, unsigned z, unsigned w) {
  return {x, y, z, w};
}

inline void __syncthreads() {
  stand_in::barrier();
}

inline int __syncthreads_or(int vote) {
  return stand_in::barrier(vote != 0) ? 1 : 0;
}

inline void __threadfence() {
  stand_in::fence(false);
}

inline void __threadfence_system() {
  stand_in::fence(true);
}

template <class Word>
Word __ldcg(const Word* at) {
  Word word{};
  stand_in::access(&word, at, sizeof word, false);
  return word;
}

inline unsigned long long __ldca(const unsigned long long* at) {
  return stand_in::load_through_l1(at);
}

template <class Word>
void __stcg(Word* at, Word word) {
  stand_in::access(at, &word, sizeof word, true);
}

template <class Word>
void __stcs(Word* at, Word word) {
  __stcg(at, word);
}

inline unsigned long long atomicAdd(unsigned long long* at, unsigned long long value) {
  return std::exchange(*at, *at + value);
}

inline void atomicMin(unsigned long long* at, unsigned long long value) {
  *at = std::min(*at, value);
}
