#pragma once

#include "loops.hpp"

// The consumer of `distribute`, on registers of `Words` and `Reals`.
namespace xferbench::kernels {
namespace {  // NOLINT(cert-dcl59-cpp,google-build-namespaces)

// Repeating x * work_factor + work_term stays near 1, and so never meets a slow number.
inline constexpr double work_factor = 0.75;
inline constexpr double work_term = 0.25;

// Takes `unroll` registers at a time from `streams` equal parts, and leaves the rest in `elements`. With one
// stream, reading in place would be slower than a copy that has several.
template <class Words, class Reals, std::size_t unroll, std::size_t streams = 1>
XFERBENCH_INLINE void reduce_registers(Elements& elements, Reduction& reduction) {
  constexpr std::size_t lanes = sizeof(Words) / 8;
  constexpr std::size_t run = unroll / streams;
  const std::uint64_t count = elements.count - elements.count % (lanes * unroll);
  const std::uint64_t part = count / streams;
  std::uint64_t first_keys[lanes];
  for (std::size_t lane = 0; lane < lanes; ++lane) first_keys[lane] = (elements.first + lane) * place_step;
  Words keys[streams];
  __builtin_memcpy(&keys[0], first_keys, sizeof(Words));
#pragma GCC unroll 4
  for (std::size_t stream = 1; stream < streams; ++stream)
    keys[stream] = keys[stream - 1] + part * place_step;
  Words proofs{};
  Reals sums{};
  const std::uint64_t work = elements.work;
  const std::byte* const end = elements.data + part * 8;
  for (const std::byte* data = elements.data; data != end; data += run * sizeof(Words)) {
    Reals values[unroll];
    Words terms{};
#pragma GCC unroll 8
    for (std::size_t index = 0; index < unroll; ++index) {
      Words bits;
      __builtin_memcpy(&bits, data + index / run * part * 8 + index % run * sizeof bits, sizeof bits);
      __builtin_memcpy(&values[index], &bits, sizeof bits);
      terms += bits ^ keys[index / run];
      keys[index / run] += lanes * place_step;
    }
    proofs += terms;
    if (work == 0) continue;
    for (std::uint64_t turn = 0; turn < work; ++turn) {
#pragma GCC unroll 8
      for (Reals& value : values) value = value * work_factor + work_term;
    }
#pragma GCC unroll 8
    for (std::size_t index = 1; index < unroll; ++index) values[0] += values[index];
    sums += values[0];
  }
  std::uint64_t lane_proofs[lanes];
  double lane_sums[lanes];
  __builtin_memcpy(lane_proofs, &proofs, sizeof proofs);
  __builtin_memcpy(lane_sums, &sums, sizeof sums);
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    reduction.proof += lane_proofs[lane];
    reduction.worked += lane_sums[lane];
  }
  elements = {elements.data + count * 8, elements.count - count, elements.first + count, work};
}

template <class Words, class Reals>
XFERBENCH_INLINE Reduction reduce_with(Elements elements) {
  Reduction reduction;
  reduce_registers<Words, Reals, 8, 4>(elements, reduction);
  reduce_registers<std::uint64_t, double, 1>(elements, reduction);
  return reduction;
}

}  // namespace
}  // namespace xferbench::kernels
