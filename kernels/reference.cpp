// The yardstick that stored baselines are held against. It shares no code with the kernels, so that tuning
// them never moves it. Any change to what this file runs needs a new `reference_version`.

#include "kernel.hpp"

namespace xferbench {
namespace {

constexpr std::size_t reference_line_bytes = 64;
using LooseWord __attribute__((aligned(1), may_alias)) = std::uint64_t;

// In assembly, so that no compiler changes it either.
template <bool streaming>
[[gnu::always_inline]] inline void copy_line(std::byte* to, const std::byte* from) {
#if defined(__x86_64__)
#define XFERBENCH_LINE(store)                                                                  \
  asm volatile(                                                                                \
      "movdqu (%1), %%xmm0; movdqu 16(%1), %%xmm1; movdqu 32(%1), %%xmm2; movdqu 48(%1), "     \
      "%%xmm3;" store " %%xmm0, (%0);" store " %%xmm1, 16(%0);" store " %%xmm2, 32(%0);" store \
      " %%xmm3, 48(%0)" ::"r"(to),                                                             \
      "r"(from)                                                                                \
      : "xmm0", "xmm1", "xmm2", "xmm3", "memory")
  if constexpr (streaming) {
    XFERBENCH_LINE("movntdq");
  } else {
    XFERBENCH_LINE("movdqu");
  }
#elif defined(__aarch64__)
#define XFERBENCH_LINE(store)                                                         \
  asm volatile("ldp q0, q1, [%1]; ldp q2, q3, [%1, 32];" store " q0, q1, [%0];" store \
               " q2, q3, [%0, 32]" ::"r"(to),                                         \
               "r"(from)                                                              \
               : "v0", "v1", "v2", "v3", "memory")
  if constexpr (streaming) {
    XFERBENCH_LINE("stnp");
  } else {
    XFERBENCH_LINE("stp");
  }
#else
  for (std::size_t at = 0; at < reference_line_bytes; at += sizeof(LooseWord))
    *reinterpret_cast<volatile LooseWord*>(to + at) = *reinterpret_cast<const volatile LooseWord*>(from + at);
#endif
}

// Calls `word(offset)` for each 8 bytes from `first` on, and `byte(offset)` for the rest.
template <class OnWord, class OnByte>
[[gnu::always_inline]] inline void by_words(std::size_t first, std::size_t end, OnWord word, OnByte byte) {
  for (; first + sizeof(LooseWord) <= end; first += sizeof(LooseWord)) word(first);
  for (; first < end; ++first) byte(first);
}

volatile LooseWord& word_at(const std::byte* address) {
  return *reinterpret_cast<volatile LooseWord*>(const_cast<std::byte*>(address));
}

volatile unsigned char& byte_at(const std::byte* address) {
  return *reinterpret_cast<volatile unsigned char*>(const_cast<std::byte*>(address));
}

template <bool streaming>
void copy_reference(const Transfers& asked) {
  const Transfers transfers = asked;
  const auto addresses = reinterpret_cast<std::uintptr_t>(transfers.destination) | transfers.stride_bytes;
  if (streaming && addresses % 16 != 0) return copy_reference<false>(transfers);
  const std::size_t whole = transfers.size_bytes / reference_line_bytes * reference_line_bytes;
  for (std::uint64_t index = 0; index < transfers.count; ++index) {
    std::byte* to = transfers.destination + index * transfers.stride_bytes;
    const std::byte* from = transfers.source + index * transfers.stride_bytes;
    for (std::size_t at = 0; at < whole; at += reference_line_bytes) copy_line<streaming>(to + at, from + at);
    by_words(
        whole, transfers.size_bytes, [&](std::size_t at) { word_at(to + at) = word_at(from + at); },
        [&](std::size_t at) { byte_at(to + at) = byte_at(from + at); });
  }
}

// On a busy machine, four prefetched streams lose much less of their speed than one.
void copy_in_four_streams(const Transfers& asked) {
  constexpr std::size_t streams = 4;
  constexpr std::size_t lead_bytes = 512;
  const Transfers transfers = asked;
  const auto addresses = reinterpret_cast<std::uintptr_t>(transfers.destination) | transfers.stride_bytes;
  if (addresses % 16 != 0) return copy_reference<false>(transfers);
  const std::size_t part = transfers.size_bytes / streams / reference_line_bytes * reference_line_bytes;
  for (std::uint64_t index = 0; index < transfers.count; ++index) {
    std::byte* to = transfers.destination + index * transfers.stride_bytes;
    const std::byte* from = transfers.source + index * transfers.stride_bytes;
    for (std::size_t first = 0; first < part; first += reference_line_bytes) {
      for (std::size_t at = first; at < streams * part; at += part) {
        __builtin_prefetch(from + at + lead_bytes);
        copy_line<true>(to + at, from + at);
      }
    }
    by_words(
        streams * part, transfers.size_bytes, [&](std::size_t at) { word_at(to + at) = word_at(from + at); },
        [&](std::size_t at) { byte_at(to + at) = byte_at(from + at); });
  }
}

#if defined(__x86_64__)
void copy_as_string(const Transfers& asked) {
  const Transfers transfers = asked;
  for (std::uint64_t index = 0; index < transfers.count; ++index) {
    std::byte* to = transfers.destination + index * transfers.stride_bytes;
    const std::byte* from = transfers.source + index * transfers.stride_bytes;
    std::size_t bytes = transfers.size_bytes;
    asm volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(bytes) : : "memory");
  }
}
constexpr bool streaming_bypasses_caches = true;
#else
constexpr CopyFunction copy_as_string = nullptr;
constexpr bool streaming_bypasses_caches = false;
#endif

void write_reference(const Transfers& asked) {
  const Transfers transfers = asked;
  const auto fill = static_cast<unsigned char>(transfers.fill);
  for (std::uint64_t index = 0; index < transfers.count; ++index) {
    std::byte* to = transfers.destination + index * transfers.stride_bytes;
    by_words(
        0, transfers.size_bytes, [&](std::size_t at) { word_at(to + at) = fill * 0x0101010101010101ULL; },
        [&](std::size_t at) { byte_at(to + at) = fill; });
  }
}

std::uint64_t read_reference(const Transfers& asked) {
  const Transfers transfers = asked;
  std::uint64_t sum = 0;
  for (std::uint64_t index = 0; index < transfers.count; ++index) {
    const std::byte* from = transfers.source + index * transfers.stride_bytes;
    by_words(
        0, transfers.size_bytes, [&](std::size_t at) { sum += word_at(from + at); },
        [&](std::size_t at) { sum += std::uint64_t{byte_at(from + at)} << (at % 8 * 8); });
  }
  return sum;
}

}  // namespace

const Kernel& reference_kernel(Storing storing) {
  static constexpr Kernel by_storing[]{
      {"reference", "", {copy_reference<false>, write_reference, read_reference}},
      {.name = "reference_nt", .loops = {copy_reference<true>}, .bypasses_caches = streaming_bypasses_caches},
      {"reference_string", "", {copy_as_string}},
      {.name = "reference_x4",
       .loops = {copy_in_four_streams},
       .bypasses_caches = streaming_bypasses_caches}};
  return by_storing[static_cast<std::size_t>(storing)];
}

}  // namespace xferbench
