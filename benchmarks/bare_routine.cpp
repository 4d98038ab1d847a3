// A user's routine, and the bare loop around it that xferbench's is held against.

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>

extern "C" {

void copy_words(void* to, const void* from, std::size_t bytes) {
  std::size_t at = 0;
  for (; at + 8 <= bytes; at += 8)
    __builtin_memcpy(static_cast<char*>(to) + at, static_cast<const char*>(from) + at, 8);
  for (; at < bytes; ++at) static_cast<char*>(to)[at] = static_cast<const char*>(from)[at];
}

double ns_a_call(std::size_t bytes) {
  constexpr int calls = 200'000;
  alignas(4096) static std::array<char, 16384> memory;
  auto* routine = copy_words;
  asm("" : "+r"(routine));  // so that it is called, and not inlined
  std::array<double, 15> samples{};
  for (double& sample : samples) {
    const auto begin = std::chrono::steady_clock::now();
    for (int call = 0; call < calls; ++call) routine(&memory[8192 + 3072], memory.data(), bytes);
    sample =
        std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - begin).count() / calls;
  }
  std::sort(samples.begin(), samples.end());
  return samples[samples.size() / 2];
}
}
