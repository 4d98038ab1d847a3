#include <cstring>

#include "functions.hpp"
#include "one_way.hpp"
#include "reduce.hpp"
#include "shaped.hpp"
#include "triad.hpp"

namespace xferbench::kernels {
namespace {

// The widest register that every 64-bit CPU has.
struct Baseline {
  using Value = char __attribute__((vector_size(16)));
  static constexpr std::size_t bytes = sizeof(Value);
  static constexpr bool streaming = false;
  XFERBENCH_INLINE static Value load(const std::byte* address) {
    Value value;
    __builtin_memcpy(&value, address, bytes);
    return value;
  }
  XFERBENCH_INLINE static void store(std::byte* address, Value value) {
    __builtin_memcpy(address, &value, bytes);
  }
};

// Calls `step<bytes>(destination, source, offset)` for each element, and for each byte after the last.
template <std::size_t element_bytes = 8, class Step>
XFERBENCH_INLINE void for_each_element(const Transfers& transfers, Step step) {
  if constexpr (element_bytes > 1) {
    if (transfers.element_bytes != element_bytes) return for_each_element<element_bytes / 2>(transfers, step);
  }
  const std::size_t size = transfers.size_bytes;
  const std::size_t whole = size - size % element_bytes;
  for_each_transfer(transfers, [=](std::byte* destination, const std::byte* source) XFERBENCH_INLINED {
#pragma GCC unroll 4
    for (std::size_t offset = 0; offset < whole; offset += element_bytes) {
      step.template operator()<element_bytes>(destination, source, offset);
      keep_accesses();
    }
    for (std::size_t offset = whole; offset < size; ++offset) {
      step.template operator()<1>(destination, source, offset);
      keep_accesses();
    }
  });
}

}  // namespace

void copy_memcpy(const Transfers& transfers) {
  // Hidden from the optimiser, so that every size reaches the C library's symbol and is never inlined.
  void* (*library_memcpy)(void*, const void*, std::size_t) = std::memcpy;
  asm("" : "+r"(library_memcpy));
  const std::size_t size = transfers.size_bytes;
  for_each_transfer(transfers, [=](std::byte* destination, const std::byte* source) {
    library_memcpy(destination, source, size);
  });
}

void copy_by_routine(const Transfers& transfers) {
  for_each_transfer(transfers, [routine = transfers.routine, size = transfers.size_bytes](
                                   std::byte* destination, const std::byte* source) {
    routine(destination, source, size);
  });
}

void copy_scalar(const Transfers& transfers) {
  for_each_element(transfers,
                   []<std::size_t bytes>(std::byte* destination, const std::byte* source, std::size_t offset)
                       XFERBENCH_INLINED { copy_piece<bytes>(destination + offset, source + offset); });
}

void write_scalar(const Transfers& transfers) {
  const std::uint64_t word = fill_word(transfers);
  for_each_element(transfers,
                   [word]<std::size_t bytes>(std::byte* destination, const std::byte*, std::size_t offset)
                       XFERBENCH_INLINED { __builtin_memcpy(destination + offset, &word, bytes); });
}

std::uint64_t read_scalar(const Transfers& transfers) {
  std::uint64_t sum = 0;
  for_each_element(transfers,
                   [&sum]<std::size_t bytes>(std::byte*, const std::byte* source, std::size_t offset)
                       XFERBENCH_INLINED { sum += load_word<bytes>(source + offset) << (offset % 8 * 8); });
  return sum;
}

Reduction reduce_scalar(const Elements& elements) {
  return reduce_with<std::uint64_t, double>(elements);
}

void copy_staged(const Transfers& transfers) {
  const std::size_t size = transfers.size_bytes;
  std::byte* const stage = transfers.stage;
  const std::size_t stage_bytes = transfers.stage_bytes;
  for_each_transfer(transfers, [=](std::byte* destination, const std::byte* source) XFERBENCH_INLINED {
    for (std::size_t offset = 0; offset < size; offset += stage_bytes) {
      const std::size_t piece = size - offset < stage_bytes ? size - offset : stage_bytes;
      copy_any_size<Baseline>(stage, source + offset, piece);
      keep_accesses();
      copy_any_size<Baseline>(destination + offset, stage, piece);
    }
  });
}

void strided_scalar(const Transfers& transfers) {
  with_fixed_size<8>({.size_bytes = transfers.element_bytes}, [&]<std::size_t bytes>() XFERBENCH_INLINED {
    for_each_run<1>(transfers, [run_bytes = transfers.run_bytes](std::byte* destination,
                                                                 const std::byte* source) XFERBENCH_INLINED {
      for (std::size_t offset = 0; offset < run_bytes; offset += bytes) {
        copy_piece<bytes>(destination + offset, source + offset);
        keep_accesses();
      }
    });
  });
}

void accumulate_scalar(const Transfers& transfers) {
  accumulate_with<0>(transfers);
}

void triad_scalar(const Transfers& transfers) {
  const std::size_t size = transfers.size_bytes / 2;
  for_each_transfer(transfers, [size](std::byte* a, const std::byte* b)
                                   XFERBENCH_INLINED { triad_elements(a, b, b + size, size); });
}

}  // namespace xferbench::kernels
