#include <immintrin.h>

#include "functions.hpp"
#include "one_way.hpp"
#include "reduce.hpp"

namespace xferbench::kernels {
namespace {

template <bool non_temporal>
struct Avx512 {
  using Words = std::uint64_t __attribute__((vector_size(64)));
  static constexpr std::size_t bytes = sizeof(__m512i);
  static constexpr bool streaming = non_temporal;
  XFERBENCH_INLINE static __m512i repeat(std::uint64_t word) {
    return _mm512_set1_epi64(static_cast<long long>(word));
  }
  XFERBENCH_INLINE static __m512i load(const std::byte* address) {
    return _mm512_loadu_si512(reinterpret_cast<const __m512i*>(address));
  }
  XFERBENCH_INLINE static void store(std::byte* address, __m512i value) {
    if constexpr (streaming) {
      _mm512_stream_si512(reinterpret_cast<__m512i*>(address), value);
    } else {
      _mm512_storeu_si512(reinterpret_cast<__m512i*>(address), value);
    }
  }
};

}  // namespace

void copy_avx512(const Transfers& transfers) {
  copy_with<Avx512<false>>(transfers);
}

void copy_avx512_nt(const Transfers& transfers) {
  copy_with<Avx512<true>>(transfers);
}

void write_avx512(const Transfers& transfers) {
  write_with<Avx512<false>>(transfers);
}

void write_avx512_nt(const Transfers& transfers) {
  write_with<Avx512<true>>(transfers);
}

std::uint64_t read_avx512(const Transfers& transfers) {
  return read_with<Avx512<false>>(transfers);
}

void copy_avx512_nt_x4(const Transfers& transfers) {
  copy_with<Avx512<true>, 4>(transfers);
}

Reduction reduce_avx512(const Elements& elements) {
  using Reals = double __attribute__((vector_size(64)));
  return reduce_with<Avx512<false>::Words, Reals>(elements);
}

}  // namespace xferbench::kernels
