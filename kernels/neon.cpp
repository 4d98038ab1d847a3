#include <arm_neon.h>

#include "functions.hpp"
#include "one_way.hpp"
#include "reduce.hpp"
#include "shaped.hpp"
#include "triad.hpp"
#include "tuned.hpp"

namespace xferbench::kernels {
namespace {

struct Single {
  using Words = uint64x2_t;
  static constexpr std::size_t bytes = 16;
  static constexpr bool streaming = false;
  XFERBENCH_INLINE static uint8x16_t load(const std::byte* address) {
    return vld1q_u8(reinterpret_cast<const std::uint8_t*>(address));
  }
  XFERBENCH_INLINE static void store(std::byte* address, uint8x16_t value) {
    vst1q_u8(reinterpret_cast<std::uint8_t*>(address), value);
  }
};

// Two registers at once: only pairs have a non-temporal store, and no intrinsic gives it.
template <bool non_temporal>
struct Pair {
  static constexpr std::size_t bytes = 32;
  static constexpr bool streaming = false;  // stnp takes any address
  XFERBENCH_INLINE static uint8x16x2_t repeat(std::uint64_t word) {
    const uint8x16_t half = vreinterpretq_u8_u64(vdupq_n_u64(word));
    return {{half, half}};
  }
  XFERBENCH_INLINE static uint8x16x2_t load(const std::byte* address) {
    return {{Single::load(address), Single::load(address + 16)}};
  }
  XFERBENCH_INLINE static void store(std::byte* address, uint8x16x2_t value) {
    if constexpr (non_temporal) {
      asm volatile("stnp %q1, %q2, [%0]" : : "r"(address), "w"(value.val[0]), "w"(value.val[1]) : "memory");
    } else {
      Single::store(address, value.val[0]);
      Single::store(address + 16, value.val[1]);
    }
  }
};

template <bool non_temporal>
struct Copying {
  static constexpr std::size_t piece_bytes() { return 4 * Pair<non_temporal>::bytes; }
  XFERBENCH_INLINE static void piece(std::byte* destination, const std::byte* source) {
    copy_vectors<Pair<non_temporal>, 4>(destination, source);
  }
  XFERBENCH_INLINE static void rest(std::byte* destination, const std::byte* source, std::size_t size) {
    for (; size >= 32; size -= 32, destination += 32, source += 32)
      copy_vectors<Pair<non_temporal>, 1>(destination, source);
    copy_remainder<32>(destination, source, size);
  }
};

struct Filling {
  std::uint64_t word;

  static constexpr std::size_t piece_bytes() { return 4 * Pair<false>::bytes; }
  XFERBENCH_INLINE void piece(std::byte* destination, const std::byte* /*source*/) const {
    const uint8x16x2_t value = Pair<false>::repeat(word);
#pragma GCC unroll 4
    for (std::size_t offset = 0; offset < piece_bytes(); offset += Pair<false>::bytes)
      Pair<false>::store(destination + offset, value);
    keep_accesses();
  }
  XFERBENCH_INLINE void rest(std::byte* destination, const std::byte* /*source*/, std::size_t size) const {
    fill_remainder(destination, size, word);
  }
};

}  // namespace

void copy_neon(const Transfers& transfers) {
  copy_with<Pair<false>>(transfers);
}

void copy_neon_nt(const Transfers& transfers) {
  copy_with<Pair<true>>(transfers);
}

void write_neon(const Transfers& transfers) {
  write_with<Pair<false>>(transfers);
}

void write_neon_nt(const Transfers& transfers) {
  write_with<Pair<true>>(transfers);
}

std::uint64_t read_neon(const Transfers& transfers) {
  return read_with<Single>(transfers);
}

void copy_neon_x4(const Transfers& transfers) {
  in_four_streams(transfers, Copying<false>());
}

void copy_neon_nt_x4(const Transfers& transfers) {
  in_four_streams(transfers, Copying<true>());
}

void copy_neon_pf(const Transfers& transfers) {
  with_prefetches(transfers, Copying<false>());
}

void copy_neon_zva(const Transfers& transfers) {
  with_dc_zva<true>(transfers, Copying<false>());
}

void write_neon_x4(const Transfers& transfers) {
  in_four_streams(transfers, Filling{fill_word(transfers)});
}

void write_neon_zva(const Transfers& transfers) {
  with_dc_zva<false>(transfers, Filling{fill_word(transfers)});
}

std::uint64_t read_neon_x4(const Transfers& transfers) {
  return read_with<Single, 4>(transfers);
}

Reduction reduce_neon(const Elements& elements) {
  return reduce_with<uint64x2_t, float64x2_t>(elements);
}

void strided_neon(const Transfers& transfers) {
  strided_with<Single>(transfers);
}

void accumulate_neon(const Transfers& transfers) {
  accumulate_with<16>(transfers);
}

void triad_neon(const Transfers& transfers) {
  triad_with<Pair<false>>(transfers);
}

void triad_neon_nt(const Transfers& transfers) {
  triad_with<Pair<true>>(transfers);
}

}  // namespace xferbench::kernels
