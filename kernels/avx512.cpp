#include <immintrin.h>

#include "functions.hpp"
#include "one_way.hpp"
#include "reduce.hpp"
#include "shaped.hpp"
#include "triad.hpp"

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

void copy_avx512_x4(const Transfers& transfers) {
  copy_with<Avx512<false>, 4>(transfers);
}

void write_avx512_x4(const Transfers& transfers) {
  write_with<Avx512<false>, 4>(transfers);
}

std::uint64_t read_avx512_x4(const Transfers& transfers) {
  return read_with<Avx512<false>, 4>(transfers);
}

void copy_avx512_nt_x4(const Transfers& transfers) {
  copy_with<Avx512<true>, 4>(transfers);
}

Reduction reduce_avx512(const Elements& elements) {
  using Reals = double __attribute__((vector_size(64)));
  return reduce_with<Avx512<false>::Words, Reals>(elements);
}

// Where several runs lie in one register, a mask moves them all at once, and touches no gap.
void strided_avx512(const Transfers& transfers) {
  constexpr std::size_t bytes = Avx512<false>::bytes;
  const std::size_t step = transfers.source_step;
  const std::size_t run = transfers.run_bytes;
  if (step != transfers.destination_step || step >= bytes || bytes % step != 0 || run % 4 != 0)
    return strided_with<Avx512<false>>(transfers);
  unsigned lanes = 0;
  for (std::size_t offset = 0; offset < bytes; offset += 4)
    lanes |= (offset % step < run ? 1U : 0U) << (offset / 4);
  const std::size_t span = transfers.size_bytes / run * step;
  const auto whole = static_cast<__mmask16>(lanes);
  const auto last = static_cast<__mmask16>(lanes & ((1U << (span % bytes / 4)) - 1));
  for_each_transfer(transfers, [=](std::byte* destination, const std::byte* source) XFERBENCH_INLINED {
    std::size_t done = 0;
#pragma GCC unroll 4
    for (; done < span - span % bytes; done += bytes)
      _mm512_mask_storeu_epi32(destination + done, whole, _mm512_maskz_loadu_epi32(whole, source + done));
    if (last != 0)
      _mm512_mask_storeu_epi32(destination + done, last, _mm512_maskz_loadu_epi32(last, source + done));
  });
}

void accumulate_avx512(const Transfers& transfers) {
  // Adding bytes in these registers needs more than AVX-512F.
  return transfers.element_bytes < 4 ? accumulate_avx2(transfers) : accumulate_with<64>(transfers);
}

void triad_avx512(const Transfers& transfers) {
  triad_with<Avx512<false>>(transfers);
}

void triad_avx512_nt(const Transfers& transfers) {
  triad_with<Avx512<true>>(transfers);
}

// Two parts of three arrays are streams enough.
void triad_avx512_nt_x4(const Transfers& transfers) {
  triad_with<Avx512<true>, 2>(transfers);
}

}  // namespace xferbench::kernels
