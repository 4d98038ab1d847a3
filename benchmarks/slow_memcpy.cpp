// Preloaded, this makes every large memcpy lose the share SLOW_MEMCPY_LOSS of its speed: a real slowdown of
// `--kernel memcpy`, which keeps the machine's own noise.

#include <dlfcn.h>

#include <chrono>
#include <cstdlib>

extern "C" void* memcpy(void* destination, const void* source, std::size_t bytes) {
  using Clock = std::chrono::steady_clock;
  static const auto library_memmove = reinterpret_cast<decltype(&memcpy)>(dlsym(RTLD_NEXT, "memmove"));
  if (bytes < 65536) return library_memmove(destination, source, bytes);
  static const char* const setting = std::getenv("SLOW_MEMCPY_LOSS");
  static const double loss = setting == nullptr ? 0 : std::strtod(setting, nullptr);
  const auto start = Clock::now();
  library_memmove(destination, source, bytes);
  const auto slowed = (Clock::now() - start) / (1 - loss);
  while (Clock::now() - start < slowed) {
  }
  return destination;
}
