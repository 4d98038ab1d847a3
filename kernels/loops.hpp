#pragma once

#include "kernel.hpp"

// The loops that all vector kernels share. They have internal linkage and use no library code: otherwise the
// linker could hand a copy compiled for AVX-512 to a caller on a CPU without it.
//
// A `Vector` has `bytes`, `streaming`, `load(address)` and `store(address, value)`. A streaming store needs
// an aligned address.
namespace xferbench::kernels {
namespace {  // NOLINT(cert-dcl59-cpp,google-build-namespaces)

#define XFERBENCH_INLINE [[gnu::always_inline]] inline
#define XFERBENCH_INLINED __attribute__((always_inline))  // for a lambda

// Makes the compiler carry out every load and store before it, and assume nothing after it. Without this it
// would merge repeated transfers, or replace a loop by a call to memcpy.
XFERBENCH_INLINE void keep_accesses() {
  asm volatile("" ::: "memory");
}

// Calls `copy_one(destination, source)` for each transfer. Unrolling keeps the loop's own cost out of the
// figure for tiny transfers.
template <unsigned unroll = 1, class CopyOne>
XFERBENCH_INLINE void for_each_transfer(const Transfers& transfers, CopyOne copy_one) {
  std::byte* destination = transfers.destination;
  const std::byte* source = transfers.source;
  const std::size_t stride = transfers.stride_bytes;
  std::uint64_t left = transfers.count;
  if constexpr (unroll > 1) {
    for (; stride == 0 && left >= unroll; left -= unroll) {
#pragma GCC unroll 16
      for (unsigned turn = 0; turn < unroll; ++turn) {
        copy_one(destination, source);
        keep_accesses();
      }
    }
  }
  for (; left > 0; --left, destination += stride, source += stride) {
    copy_one(destination, source);
    keep_accesses();
  }
}

// One load and one ordinary store of `bytes`, at any alignment.
template <std::size_t bytes>
XFERBENCH_INLINE void copy_piece(std::byte* destination, const std::byte* source) {
  if constexpr (bytes <= 16) {
    __builtin_memcpy(destination, source, bytes);
  } else {
    // NOLINTNEXTLINE(modernize-use-using): GCC ignores these attributes on a dependent alias.
    typedef char Piece __attribute__((vector_size(bytes), aligned(1), may_alias));
    *reinterpret_cast<Piece*>(destination) = *reinterpret_cast<const Piece*>(source);
  }
}

// Copies fewer than `limit` bytes, in halving pieces.
template <std::size_t limit>
XFERBENCH_INLINE void copy_remainder(std::byte* destination, const std::byte* source, std::size_t size) {
  if constexpr (limit > 1) {
    constexpr std::size_t piece = limit / 2;
    const std::size_t taken = size & piece;
    if (taken != 0) copy_piece<piece>(destination, source);
    copy_remainder<piece>(destination + taken, source + taken, size);
  }
}

template <class Vector, std::size_t count>
XFERBENCH_INLINE void copy_vectors(std::byte* destination, const std::byte* source) {
#pragma GCC unroll 16
  for (std::size_t offset = 0; offset < count * Vector::bytes; offset += Vector::bytes) {
    Vector::store(destination + offset, Vector::load(source + offset));
    keep_accesses();
  }
}

// 0 if the transfer ends sooner.
template <class Vector>
XFERBENCH_INLINE std::size_t bytes_to_alignment(const std::byte* destination, std::size_t size) {
  const std::size_t bytes = -reinterpret_cast<std::uintptr_t>(destination) % Vector::bytes;
  return bytes > size ? 0 : bytes;
}

// Calls `step<vectors>(offset)` on `streams` equal parts of a span in turn, and returns the bytes that it
// covered. Each stream has a hardware prefetcher of its own, so more lines are on their way at once.
template <class Vector, std::size_t streams, class Step>
XFERBENCH_INLINE std::size_t interleave(std::size_t size, Step step) {
  if (streams == 1 || size < smallest_interleaved_bytes) return 0;
  constexpr std::size_t chunk_bytes = Vector::streaming ? 64 : 256;
  const std::size_t part = size / (streams * chunk_bytes) * chunk_bytes;
  for (std::size_t offset = 0; offset < part; offset += chunk_bytes) {
#pragma GCC unroll 4
    for (std::size_t stream = 0; stream < streams; ++stream) {
      step.template operator()<chunk_bytes / Vector::bytes>(stream * part + offset);
    }
  }
  return streams * part;
}

// Align the destination, loop, then the tail.
template <class Vector, std::size_t streams = 1>
XFERBENCH_INLINE void copy_any_size(std::byte* destination, const std::byte* source, std::size_t size) {
  constexpr std::size_t unroll = 8;
  std::size_t done = bytes_to_alignment<Vector>(destination, size);
  if (done != 0) copy_remainder<Vector::bytes>(destination, source, done);
  done +=
      interleave<Vector, streams>(size - done, [=]<std::size_t count>(std::size_t offset) XFERBENCH_INLINED {
        // Beside ordinary stores, which fetch lines too, prefetching gained nothing.
        if constexpr (Vector::streaming) __builtin_prefetch(source + done + offset + 512);
        copy_vectors<Vector, count>(destination + done + offset, source + done + offset);
      });
  for (; size - done >= unroll * Vector::bytes; done += unroll * Vector::bytes) {
    copy_vectors<Vector, unroll>(destination + done, source + done);
  }
  for (; size - done >= Vector::bytes; done += Vector::bytes)
    copy_vectors<Vector, 1>(destination + done, source + done);
  if (done != size) copy_remainder<Vector::bytes>(destination + done, source + done, size - done);
}

// Calls `run<size>()` if the transfers' size is a power of two up to `largest`.
template <std::size_t largest, std::size_t size = 1, class Run>
XFERBENCH_INLINE bool with_fixed_size(const Transfers& transfers, Run run) {
  if constexpr (size > largest) {
    return false;
  } else {
    if (transfers.size_bytes != size) return with_fixed_size<largest, size * 2>(transfers, run);
    run.template operator()<size>();
    return true;
  }
}

// A loop made for one size does not align its stores.
template <class Vector>
XFERBENCH_INLINE bool suits_fixed_size(const Transfers& transfers) {
  const auto addresses = reinterpret_cast<std::uintptr_t>(transfers.destination) | transfers.stride_bytes;
  return !Vector::streaming || addresses % Vector::bytes == 0;
}

template <class Vector, std::size_t streams = 1>
XFERBENCH_INLINE void copy_with(const Transfers& transfers) {
  const auto copy_fixed = [&]<std::size_t size>() XFERBENCH_INLINED {
    for_each_transfer<(size <= Vector::bytes ? 8 : 2)>(
        transfers, [](std::byte* destination, const std::byte* source) XFERBENCH_INLINED {
          if constexpr (size < Vector::bytes) {
            copy_piece<size>(destination, source);
          } else {
            copy_vectors<Vector, size / Vector::bytes>(destination, source);
          }
        });
  };
  if (suits_fixed_size<Vector>(transfers) && with_fixed_size<16 * Vector::bytes>(transfers, copy_fixed))
    return;
  const std::size_t size = transfers.size_bytes;
  for_each_transfer(transfers, [size](std::byte* destination, const std::byte* source) XFERBENCH_INLINED {
    copy_any_size<Vector, streams>(destination, source, size);
  });
}

}  // namespace
}  // namespace xferbench::kernels
