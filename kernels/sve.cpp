#include <arm_sve.h>

#include "functions.hpp"
#include "one_way.hpp"
#include "reduce.hpp"
#include "tuned.hpp"

// The vector's length is known only at run time, and a predicate takes the place of every tail.
namespace xferbench::kernels {
namespace {

// Calls `step(predicate, destination, source, vector)` for each vector of each transfer. `vector` counts from
// the two addresses, which lets the instruction hold it.
template <class Step>
XFERBENCH_INLINE void for_each_vector(const Transfers& transfers, Step step) {
  constexpr std::int64_t unroll = 8;
  const std::uint64_t size = transfers.size_bytes;
  const std::uint64_t vector_bytes = svcntb();
  if (size <= vector_bytes) {
    const svbool_t part = svwhilelt_b8_u64(0, size);
    return for_each_transfer<8>(transfers, [&](std::byte* destination, const std::byte* source)
                                               XFERBENCH_INLINED { step(part, destination, source, 0); });
  }
  for_each_transfer(transfers, [&](std::byte* destination, const std::byte* source) XFERBENCH_INLINED {
    std::uint64_t done = 0;
    for (; size - done >= unroll * vector_bytes; done += unroll * vector_bytes) {
#pragma GCC unroll 8
      for (std::int64_t vector = 0; vector < unroll; ++vector)
        step(svptrue_b8(), destination + done, source + done, vector);
    }
    for (; done < size; done += vector_bytes)
      step(svwhilelt_b8_u64(done, size), destination + done, source + done, 0);
  });
}

XFERBENCH_INLINE svuint8_t load(svbool_t lanes, const std::byte* address, std::int64_t vector) {
  return svld1_vnum_u8(lanes, reinterpret_cast<const std::uint8_t*>(address), vector);
}

template <bool non_temporal>
XFERBENCH_INLINE void store(svbool_t lanes, std::byte* address, std::int64_t vector, svuint8_t value) {
  if constexpr (non_temporal) {
    svstnt1_vnum_u8(lanes, reinterpret_cast<std::uint8_t*>(address), vector, value);
  } else {
    svst1_vnum_u8(lanes, reinterpret_cast<std::uint8_t*>(address), vector, value);
  }
  keep_accesses();
}

template <bool non_temporal>
XFERBENCH_INLINE void copy_vectors(const Transfers& transfers) {
  for_each_vector(transfers, [](svbool_t lanes, std::byte* destination, const std::byte* source,
                                std::int64_t vector) XFERBENCH_INLINED {
    store<non_temporal>(lanes, destination, vector, load(lanes, source, vector));
  });
}

template <bool non_temporal>
XFERBENCH_INLINE void write_vectors(const Transfers& transfers) {
  const svuint8_t value = svdup_n_u8(static_cast<std::uint8_t>(transfers.fill));
  for_each_vector(transfers,
                  [&](svbool_t lanes, std::byte* destination, const std::byte*, std::int64_t vector)
                      XFERBENCH_INLINED { store<non_temporal>(lanes, destination, vector, value); });
}

// Calls `step(predicate, offset)` for each vector of so many bytes.
template <class Step>
XFERBENCH_INLINE void for_each_part(std::uint64_t size, Step step) {
  for (std::uint64_t done = 0; done < size; done += svcntb()) step(svwhilelt_b8_u64(done, size), done);
}

template <bool non_temporal>
struct Copying {
  XFERBENCH_INLINE static std::size_t piece_bytes() { return 4 * svcntb(); }
  XFERBENCH_INLINE static void piece(std::byte* destination, const std::byte* source) {
#pragma GCC unroll 4
    for (std::int64_t vector = 0; vector < 4; ++vector)
      store<non_temporal>(svptrue_b8(), destination, vector, load(svptrue_b8(), source, vector));
  }
  XFERBENCH_INLINE static void rest(std::byte* destination, const std::byte* source, std::size_t size) {
    for_each_part(size, [&](svbool_t lanes, std::uint64_t done) XFERBENCH_INLINED {
      store<non_temporal>(lanes, destination + done, 0, load(lanes, source + done, 0));
    });
  }
};

struct Filling {
  std::uint64_t word;

  XFERBENCH_INLINE static std::size_t piece_bytes() { return 4 * svcntb(); }
  XFERBENCH_INLINE void piece(std::byte* destination, const std::byte* /*source*/) const {
    const svuint8_t value = svdup_n_u8(static_cast<std::uint8_t>(word));
#pragma GCC unroll 4
    for (std::int64_t vector = 0; vector < 4; ++vector)
      store<false>(svptrue_b8(), destination, vector, value);
  }
  XFERBENCH_INLINE void rest(std::byte* destination, const std::byte* /*source*/, std::size_t size) const {
    for_each_part(size, [&](svbool_t lanes, std::uint64_t done) XFERBENCH_INLINED {
      store<false>(lanes, destination + done, 0, svdup_n_u8(static_cast<std::uint8_t>(word)));
    });
  }
};

struct Triad {
  std::size_t to_c;  // from an element of b

  XFERBENCH_INLINE static std::size_t piece_bytes() { return 4 * svcntb(); }
  XFERBENCH_INLINE void step(svbool_t lanes, std::byte* a, const std::byte* b, std::int64_t vector) const {
    const svfloat64_t sum = svmla_n_f64_x(svptrue_b64(), svreinterpret_f64_u8(load(lanes, b, vector)),
                                          svreinterpret_f64_u8(load(lanes, b + to_c, vector)), triad_factor);
    store<false>(lanes, a, vector, svreinterpret_u8_f64(sum));
  }
  XFERBENCH_INLINE void piece(std::byte* a, const std::byte* b) const {
    for (std::int64_t vector = 0; vector < 4; ++vector) step(svptrue_b8(), a, b, vector);
  }
  XFERBENCH_INLINE void rest(std::byte* a, const std::byte* b, std::size_t size) const {
    for_each_part(size, [&](svbool_t lanes, std::uint64_t done)
                            XFERBENCH_INLINED { step(lanes, a + done, b + done, 0); });
  }
};

Transfers first_halves(Transfers transfers) {
  transfers.size_bytes /= 2;
  return transfers;
}

}  // namespace

void triad_sve(const Transfers& transfers) {
  const Triad triad{transfers.size_bytes / 2};
  for_each_vector(first_halves(transfers),
                  [&](svbool_t lanes, std::byte* a, const std::byte* b, std::int64_t vector)
                      XFERBENCH_INLINED { triad.step(lanes, a, b, vector); });
}

void triad_sve_zva(const Transfers& transfers) {
  with_dc_zva<true>(first_halves(transfers), Triad{transfers.size_bytes / 2});
}

void copy_sve(const Transfers& transfers) {
  copy_vectors<false>(transfers);
}

void copy_sve_nt(const Transfers& transfers) {
  copy_vectors<true>(transfers);
}

void write_sve(const Transfers& transfers) {
  write_vectors<false>(transfers);
}

void write_sve_nt(const Transfers& transfers) {
  write_vectors<true>(transfers);
}

void copy_sve_x4(const Transfers& transfers) {
  in_four_streams(transfers, Copying<false>());
}

void copy_sve_nt_x4(const Transfers& transfers) {
  in_four_streams(transfers, Copying<true>());
}

void copy_sve_pf(const Transfers& transfers) {
  with_prefetches(transfers, Copying<false>());
}

void copy_sve_zva(const Transfers& transfers) {
  with_dc_zva<true>(transfers, Copying<false>());
}

void write_sve_x4(const Transfers& transfers) {
  in_four_streams(transfers, Filling{fill_word(transfers)});
}

void write_sve_zva(const Transfers& transfers) {
  with_dc_zva<false>(transfers, Filling{fill_word(transfers)});
}

// Lanes past the end load as zero, which pads the last word.
std::uint64_t read_sve(const Transfers& transfers) {
  svuint64_t first = svdup_n_u64(0);
  svuint64_t second = first;
  svuint64_t third = first;
  svuint64_t fourth = first;
  for_each_vector(transfers, [&](svbool_t lanes, std::byte*, const std::byte* source, std::int64_t vector)
                                 XFERBENCH_INLINED {
                                   const svuint64_t words = svreinterpret_u64_u8(load(lanes, source, vector));
                                   if (vector % 4 == 0) first = svadd_u64_x(svptrue_b64(), first, words);
                                   if (vector % 4 == 1) second = svadd_u64_x(svptrue_b64(), second, words);
                                   if (vector % 4 == 2) third = svadd_u64_x(svptrue_b64(), third, words);
                                   if (vector % 4 == 3) fourth = svadd_u64_x(svptrue_b64(), fourth, words);
                                 });
  const svbool_t all = svptrue_b64();
  return svaddv_u64(all, first) + svaddv_u64(all, second) + svaddv_u64(all, third) + svaddv_u64(all, fourth);
}

// Scalable vectors cannot stand in an array, so the four that overlap their multiply-adds have names.
Reduction reduce_sve(const Elements& elements) {
  const svbool_t all = svptrue_b64();
  const std::uint64_t lanes = svcntd();
  const std::uint64_t count = elements.count - elements.count % (4 * lanes);
  svuint64_t keys = svindex_u64(elements.first * place_step, place_step);
  svuint64_t proofs = svdup_n_u64(0);
  svfloat64_t sums = svdup_n_f64(0);
  const auto take = [&](std::uint64_t done, std::int64_t vector) XFERBENCH_INLINED {
    const svuint64_t bits = svreinterpret_u64_u8(load(svptrue_b8(), elements.data + done * 8, vector));
    proofs = svadd_u64_x(all, proofs, sveor_u64_x(all, bits, keys));
    keys = svadd_n_u64_x(all, keys, lanes * place_step);
    return svreinterpret_f64_u64(bits);
  };
  const auto worked = [&](svfloat64_t value) XFERBENCH_INLINED {
    return svmad_n_f64_x(all, value, svdup_n_f64(work_factor), work_term);
  };
  for (std::uint64_t done = 0; done < count; done += 4 * lanes) {
    svfloat64_t first = take(done, 0);
    svfloat64_t second = take(done, 1);
    svfloat64_t third = take(done, 2);
    svfloat64_t fourth = take(done, 3);
    if (elements.work == 0) continue;
    for (std::uint64_t turn = 0; turn < elements.work; ++turn) {
      first = worked(first);
      second = worked(second);
      third = worked(third);
      fourth = worked(fourth);
    }
    sums = svadd_f64_x(all, sums,
                       svadd_f64_x(all, svadd_f64_x(all, first, second), svadd_f64_x(all, third, fourth)));
  }
  Reduction reduction{svaddv_u64(all, proofs), svaddv_f64(all, sums)};
  Elements rest{elements.data + count * 8, elements.count - count, elements.first + count, elements.work};
  reduce_registers<std::uint64_t, double, 1>(rest, reduction);
  return reduction;
}

}  // namespace xferbench::kernels
