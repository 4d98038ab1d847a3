#pragma once

#include <atomic>
#include <barrier>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <cstring>

// What the kernels use of CUDA C++, for threads of the host.

#define __global__
#define __device__
#define __launch_bounds__(threads, blocks)

struct alignas(16) uint4 {
  unsigned x, y, z, w;
};

inline uint4 make_uint4(unsigned x, unsigned y, unsigned z, unsigned w) {
  return {x, y, z, w};
}

struct Coordinate {
  unsigned x = 0;
};

inline thread_local Coordinate threadIdx, blockIdx, blockDim, gridDim;
inline thread_local std::barrier<>* block_barrier = nullptr;
inline thread_local unsigned char* block_stage = nullptr;

inline void __syncthreads() {
  block_barrier->arrive_and_wait();
}

inline void __threadfence_system() {
  std::atomic_thread_fence(std::memory_order_seq_cst);
}

// A GPU faults on an address that is no multiple of the word.
template <class Word>
Word* aligned(Word* at) {
  if (reinterpret_cast<std::uintptr_t>(at) % sizeof(Word) != 0) std::abort();
  return at;
}

template <class Word>
Word __ldcg(const Word* at) {
  asm volatile("" ::: "memory");
  return *aligned(at);
}

template <class Word>
void __stcg(Word* at, Word word) {
  *aligned(at) = word;
}

template <class Word>
void __stcs(Word* at, Word word) {
  __stcg(at, word);
}

inline void atomicAdd(unsigned long long* at, unsigned long long value) {
  std::atomic_ref(*at) += value;
}

inline void atomicMin(unsigned long long* at, unsigned long long value) {
  unsigned long long held = std::atomic_ref(*at);
  while (value < held && !std::atomic_ref(*at).compare_exchange_weak(held, value)) {
  }
}

inline std::uint64_t device_ns() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

inline unsigned char* stage_of_thread_block() {
  return block_stage;
}
