// The ways in which the timed kernel reaches memory.

#pragma once

#include "kernels/gpu/job.hpp"

namespace xferbench {
namespace {

using std::uint64_t;
using Byte = unsigned char;

#ifdef __CUDACC__
// All multiprocessors share this clock, and its rate does not follow theirs.
__device__ uint64_t device_ns() {
  uint64_t now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now) : : "memory");
  return now;
}

__device__ unsigned multiprocessor_id() {
  unsigned id;
  asm volatile("mov.u32 %0, %%smid;" : "=r"(id));
  return id;
}

__device__ Byte* shared_memory() {
  extern __shared__ uint4 shared[];
  return reinterpret_cast<Byte*>(shared);
}

// What the thread block has stored before its last barrier arrives first.
__device__ void raise_signal(uint64_t* signal, uint64_t value, bool leaves_gpu) {
  if (leaves_gpu) {
    asm volatile("st.release.sys.u64 [%0], %1;" : : "l"(signal), "l"(value) : "memory");
  } else {
    asm volatile("st.release.gpu.u64 [%0], %1;" : : "l"(signal), "l"(value) : "memory");
  }
}

__device__ uint64_t read_signal(const uint64_t* signal, bool leaves_gpu) {
  uint64_t value;
  if (leaves_gpu) {
    asm volatile("ld.acquire.sys.u64 %0, [%1];" : "=l"(value) : "l"(signal) : "memory");
  } else {
    asm volatile("ld.acquire.gpu.u64 %0, [%1];" : "=l"(value) : "l"(signal) : "memory");
  }
  return value;
}
#endif

// Passes L1 by, or a hot source would never leave the multiprocessor.
template <class Word>
__device__ Word load(const Byte* at) {
  return __ldcg(reinterpret_cast<const Word*>(at));
}

template <class Word>
__device__ void store(Byte* at, Word word, bool is_non_temporal) {
  if (is_non_temporal) {
    __stcs(reinterpret_cast<Word*>(at), word);
  } else {
    __stcg(reinterpret_cast<Word*>(at), word);
  }
}

// From sm_80 on, a load into shared memory does not hold its thread up. Only one of 16 bytes passes L1 by.
template <class Word>
__device__ void start_staging(Word* place, const Byte* from) {
#if __CUDA_ARCH__ >= 800
  if constexpr (sizeof(Word) == sizeof(uint4)) {
    const auto address = static_cast<unsigned>(__cvta_generic_to_shared(place));
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" : : "r"(address), "l"(from) : "memory");
    return;
  }
#endif
  *place = load<Word>(from);
}

__device__ void end_half_of_stage() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" : : : "memory");
#endif
}

__device__ void await_older_half_of_stage() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group 1;" : : : "memory");
#endif
}

// The three things to do with a word. Each takes it from one offset, and gives it to the same.
struct Copying {
  static constexpr unsigned in_flight = copied_words;
  static constexpr bool stores = true;
  Byte* to;
  const Byte* from;
  bool is_non_temporal;
  template <class Word>
  __device__ Word take(uint64_t at) const {
    return load<Word>(from + at);
  }
  template <class Word>
  __device__ void give(uint64_t at, Word word) {
    store(to + at, word, is_non_temporal);
  }
};

struct Writing {
  static constexpr unsigned in_flight = copied_words;
  static constexpr bool stores = true;
  Byte* to;
  unsigned fill;
  bool is_non_temporal;
  template <class Word>
  __device__ Word take(uint64_t /*at*/) const {
    if constexpr (sizeof(Word) == sizeof(uint4)) {
      return make_uint4(fill, fill, fill, fill);
    } else {
      return static_cast<Word>(uint64_t{fill} << 32 | fill);
    }
  }
  template <class Word>
  __device__ void give(uint64_t at, Word word) {
    store(to + at, word, is_non_temporal);
  }
};

// Each byte counts at its place in an aligned 64-bit word.
struct Reading {
  static constexpr unsigned in_flight = read_words;
  static constexpr bool stores = false;
  const Byte* from;
  uint64_t sum;
  template <class Word>
  __device__ Word take(uint64_t at) const {
    return load<Word>(from + at);
  }
  template <class Word>
  __device__ void give(uint64_t at, Word word) {
    if constexpr (sizeof(Word) == sizeof(uint4)) {
      sum += (uint64_t{word.y} << 32 | word.x) + (uint64_t{word.w} << 32 | word.z);
    } else {
      sum += uint64_t{word} << (reinterpret_cast<uint64_t>(from + at) % 8 * 8);
    }
  }
};

}  // namespace
}  // namespace xferbench
