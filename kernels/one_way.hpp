#pragma once

#include "loops.hpp"

// Loads alone and stores alone, for the vectors of loops.hpp. For these a `Vector` also has `Words`, the same
// register as 64-bit numbers, and `repeat(word)`.
namespace xferbench::kernels {
namespace {  // NOLINT(cert-dcl59-cpp,google-build-namespaces)

// As `bytes` that begin a word add to a read's sum.
template <std::size_t bytes>
XFERBENCH_INLINE std::uint64_t load_word(const std::byte* source) {
  std::uint64_t word = 0;
  __builtin_memcpy(&word, source, bytes);
  return word;
}

// The sum of what lies between `done`, a whole number of words, and `size`.
XFERBENCH_INLINE std::uint64_t sum_remainder(const std::byte* source, std::size_t done, std::size_t size) {
  static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);
  std::uint64_t sum = 0;
  for (; size - done >= 8; done += 8) sum += load_word<8>(source + done);
  for (unsigned shift = 0; done < size; ++done, shift += 8) sum += load_word<1>(source + done) << shift;
  return sum;
}

template <class Vector, std::size_t streams = 1>
XFERBENCH_INLINE std::uint64_t read_with(const Transfers& transfers) {
  using Words = typename Vector::Words;
  // Several sums, so that no addition waits for the one before.
  constexpr std::size_t unroll = 8;
  Words sums[4] = {};
  std::uint64_t sum = 0;
  const auto add_vectors = [&]<std::size_t count>(const std::byte* source) XFERBENCH_INLINED {
#pragma GCC unroll 16
    for (std::size_t index = 0; index < count; ++index) {
      sums[index % 4] += reinterpret_cast<Words>(Vector::load(source + index * Vector::bytes));
    }
  };
  const bool was_fixed =
      with_fixed_size<unroll * Vector::bytes>(transfers, [&]<std::size_t size>() XFERBENCH_INLINED {
        for_each_transfer<4>(transfers, [&](std::byte*, const std::byte* source) XFERBENCH_INLINED {
          if constexpr (size <= 8) {
            sum += load_word<size>(source);
          } else if constexpr (size < Vector::bytes) {
            sum += sum_remainder(source, 0, size);
          } else {
            add_vectors.template operator()<size / Vector::bytes>(source);
          }
        });
      });
  const std::size_t size = transfers.size_bytes;
  if (!was_fixed) {
    for_each_transfer(transfers, [&](std::byte*, const std::byte* source) XFERBENCH_INLINED {
      std::size_t done =
          interleave<Vector, streams>(size, [&]<std::size_t count>(std::size_t offset) XFERBENCH_INLINED {
            add_vectors.template operator()<count>(source + offset);
          });
      for (; size - done >= unroll * Vector::bytes; done += unroll * Vector::bytes)
        add_vectors.template operator()<unroll>(source + done);
      for (; size - done >= Vector::bytes; done += Vector::bytes)
        add_vectors.template operator()<1>(source + done);
      sum += sum_remainder(source, done, size);
    });
  }
  const Words lanes = sums[0] + sums[1] + sums[2] + sums[3];
  for (std::size_t lane = 0; lane < Vector::bytes / 8; ++lane) sum += lanes[lane];
  return sum;
}

XFERBENCH_INLINE std::uint64_t fill_word(const Transfers& transfers) {
  return static_cast<std::uint64_t>(transfers.fill) * 0x0101010101010101;
}

XFERBENCH_INLINE void fill_remainder(std::byte* destination, std::size_t size, std::uint64_t word) {
  for (; size >= 8; size -= 8, destination += 8) {
    __builtin_memcpy(destination, &word, 8);
    keep_accesses();
  }
  for (; size > 0; --size) {
    *destination++ = static_cast<std::byte>(word);
    keep_accesses();
  }
}

template <class Vector, std::size_t streams = 1>
XFERBENCH_INLINE void write_with(const Transfers& transfers) {
  constexpr std::size_t unroll = 8;
  const std::uint64_t word = fill_word(transfers);
  const auto value = Vector::repeat(word);
  const auto fill_vectors = [&]<std::size_t count>(std::byte* destination) XFERBENCH_INLINED {
#pragma GCC unroll 16
    for (std::size_t index = 0; index < count; ++index) {
      Vector::store(destination + index * Vector::bytes, value);
      keep_accesses();
    }
  };
  const auto fill_fixed = [&]<std::size_t size>() XFERBENCH_INLINED {
    for_each_transfer<4>(transfers, [&](std::byte* destination, const std::byte*) XFERBENCH_INLINED {
      if constexpr (size < Vector::bytes) {
        __builtin_memcpy(destination, &value, size);
      } else {
        fill_vectors.template operator()<size / Vector::bytes>(destination);
      }
    });
  };
  if (suits_fixed_size<Vector>(transfers) && with_fixed_size<unroll * Vector::bytes>(transfers, fill_fixed))
    return;
  const std::size_t size = transfers.size_bytes;
  for_each_transfer(transfers, [&](std::byte* destination, const std::byte*) XFERBENCH_INLINED {
    std::size_t done = bytes_to_alignment<Vector>(destination, size);
    fill_remainder(destination, done, word);
    done += interleave<Vector, streams>(
        size - done, [&]<std::size_t count>(std::size_t offset) XFERBENCH_INLINED {
          fill_vectors.template operator()<count>(destination + done + offset);
        });
    for (; size - done >= unroll * Vector::bytes; done += unroll * Vector::bytes)
      fill_vectors.template operator()<unroll>(destination + done);
    for (; size - done >= Vector::bytes; done += Vector::bytes)
      fill_vectors.template operator()<1>(destination + done);
    fill_remainder(destination + done, size - done, word);
  });
}

}  // namespace
}  // namespace xferbench::kernels
