#include <immintrin.h>

#include "functions.hpp"
#include "one_way.hpp"
#include "reduce.hpp"
#include "shaped.hpp"
#include "triad.hpp"

namespace xferbench::kernels {
namespace {

template <bool non_temporal>
struct Avx2 {
  using Words = std::uint64_t __attribute__((vector_size(32)));
  static constexpr std::size_t bytes = sizeof(__m256i);
  static constexpr bool streaming = non_temporal;
  XFERBENCH_INLINE static __m256i repeat(std::uint64_t word) {
    return _mm256_set1_epi64x(static_cast<long long>(word));
  }
  XFERBENCH_INLINE static __m256i load(const std::byte* address) {
    return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(address));
  }
  XFERBENCH_INLINE static void store(std::byte* address, __m256i value) {
    if constexpr (streaming) {
      _mm256_stream_si256(reinterpret_cast<__m256i*>(address), value);
    } else {
      _mm256_storeu_si256(reinterpret_cast<__m256i*>(address), value);
    }
  }
};

}  // namespace

void copy_avx2(const Transfers& transfers) {
  copy_with<Avx2<false>>(transfers);
}

void copy_avx2_nt(const Transfers& transfers) {
  copy_with<Avx2<true>>(transfers);
}

void write_avx2(const Transfers& transfers) {
  write_with<Avx2<false>>(transfers);
}

void write_avx2_nt(const Transfers& transfers) {
  write_with<Avx2<true>>(transfers);
}

std::uint64_t read_avx2(const Transfers& transfers) {
  return read_with<Avx2<false>>(transfers);
}

void copy_avx2_x4(const Transfers& transfers) {
  copy_with<Avx2<false>, 4>(transfers);
}

void write_avx2_x4(const Transfers& transfers) {
  write_with<Avx2<false>, 4>(transfers);
}

std::uint64_t read_avx2_x4(const Transfers& transfers) {
  return read_with<Avx2<false>, 4>(transfers);
}

void copy_avx2_nt_x4(const Transfers& transfers) {
  copy_with<Avx2<true>, 4>(transfers);
}

Reduction reduce_avx2(const Elements& elements) {
  using Reals = double __attribute__((vector_size(32)));
  return reduce_with<Avx2<false>::Words, Reals>(elements);
}

void strided_avx2(const Transfers& transfers) {
  strided_with<Avx2<false>>(transfers);
}

void accumulate_avx2(const Transfers& transfers) {
  accumulate_with<32>(transfers);
}

void triad_avx2(const Transfers& transfers) {
  triad_with<Avx2<false>>(transfers);
}

void triad_avx2_nt(const Transfers& transfers) {
  triad_with<Avx2<true>>(transfers);
}

// Two parts of three arrays are streams enough.
void triad_avx2_nt_x4(const Transfers& transfers) {
  triad_with<Avx2<true>, 2>(transfers);
}

}  // namespace xferbench::kernels
