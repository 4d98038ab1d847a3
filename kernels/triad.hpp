#pragma once

#include "loops.hpp"

// STREAM's triad, for the vectors of loops.hpp.
namespace xferbench::kernels {
namespace {  // NOLINT(cert-dcl59-cpp,google-build-namespaces)

XFERBENCH_INLINE void triad_elements(std::byte* a, const std::byte* b, const std::byte* c, std::size_t size) {
  for (std::size_t done = 0; done < size; done += sizeof(double)) {
    double terms[2];
    __builtin_memcpy(&terms[0], b + done, sizeof(double));
    __builtin_memcpy(&terms[1], c + done, sizeof(double));
    const double sum = terms[0] + triad_factor * terms[1];
    __builtin_memcpy(a + done, &sum, sizeof sum);
    keep_accesses();
  }
}

template <class Vector, std::size_t streams = 1>
XFERBENCH_INLINE void triad_with(const Transfers& transfers) {
  // NOLINTNEXTLINE(modernize-use-using): GCC ignores these attributes on a dependent alias.
  typedef double Reals __attribute__((vector_size(Vector::bytes), aligned(1), may_alias));
  constexpr std::size_t unroll = 4;
  const std::size_t size = transfers.size_bytes / 2;
  for_each_transfer(transfers, [size](std::byte* a, const std::byte* b) XFERBENCH_INLINED {
    const auto step = [=]<std::size_t count>(std::size_t offset) XFERBENCH_INLINED {
      for (std::size_t index = 0; index < count; ++index, offset += Vector::bytes) {
        const Reals sum = *reinterpret_cast<const Reals*>(b + offset) +
                          triad_factor * *reinterpret_cast<const Reals*>(b + size + offset);
        decltype(Vector::load(b)) value;
        __builtin_memcpy(&value, &sum, sizeof value);
        Vector::store(a + offset, value);
        keep_accesses();
      }
    };
    std::size_t done = interleave<Vector, streams>(size, step);
    for (; size - done >= unroll * Vector::bytes; done += unroll * Vector::bytes)
      step.template operator()<unroll>(done);
    triad_elements(a + done, b + done, b + size + done, size - done);
  });
}

}  // namespace
}  // namespace xferbench::kernels
