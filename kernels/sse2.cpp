#include <immintrin.h>

#include "functions.hpp"
#include "one_way.hpp"
#include "reduce.hpp"
#include "shaped.hpp"
#include "triad.hpp"

namespace xferbench::kernels {
namespace {

template <bool non_temporal>
struct Sse2 {
  using Words = std::uint64_t __attribute__((vector_size(16)));
  static constexpr std::size_t bytes = sizeof(__m128i);
  static constexpr bool streaming = non_temporal;
  XFERBENCH_INLINE static __m128i repeat(std::uint64_t word) {
    return _mm_set1_epi64x(static_cast<long long>(word));
  }
  XFERBENCH_INLINE static __m128i load(const std::byte* address) {
    return _mm_loadu_si128(reinterpret_cast<const __m128i*>(address));
  }
  XFERBENCH_INLINE static void store(std::byte* address, __m128i value) {
    if constexpr (streaming) {
      _mm_stream_si128(reinterpret_cast<__m128i*>(address), value);
    } else {
      _mm_storeu_si128(reinterpret_cast<__m128i*>(address), value);
    }
  }
};

}  // namespace

void copy_sse2(const Transfers& transfers) {
  copy_with<Sse2<false>>(transfers);
}

void copy_sse2_nt(const Transfers& transfers) {
  copy_with<Sse2<true>>(transfers);
}

void write_sse2(const Transfers& transfers) {
  write_with<Sse2<false>>(transfers);
}

void write_sse2_nt(const Transfers& transfers) {
  write_with<Sse2<true>>(transfers);
}

std::uint64_t read_sse2(const Transfers& transfers) {
  return read_with<Sse2<false>>(transfers);
}

Reduction reduce_sse2(const Elements& elements) {
  using Reals = double __attribute__((vector_size(16)));
  return reduce_with<Sse2<false>::Words, Reals>(elements);
}

void strided_sse2(const Transfers& transfers) {
  strided_with<Sse2<false>>(transfers);
}

void accumulate_sse2(const Transfers& transfers) {
  accumulate_with<16>(transfers);
}

void triad_sse2(const Transfers& transfers) {
  triad_with<Sse2<false>>(transfers);
}

void triad_sse2_nt(const Transfers& transfers) {
  triad_with<Sse2<true>>(transfers);
}

}  // namespace xferbench::kernels
