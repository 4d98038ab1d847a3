// Streams memory for two to five seconds, rests as long, and so on until it is ended: a busy neighbour.

#include <chrono>
#include <cstring>
#include <random>
#include <thread>
#include <vector>

int main() {
  using Clock = std::chrono::steady_clock;
  constexpr std::size_t half_bytes = 256 << 20;
  std::vector<char> memory(2 * half_bytes, 1);
  std::random_device random;
  const auto some_seconds = [&] { return std::chrono::milliseconds(2000 + random() % 3000); };
  for (;;) {
    for (const auto end = Clock::now() + some_seconds(); Clock::now() < end;) {
      std::memcpy(memory.data(), memory.data() + half_bytes, half_bytes);
      asm volatile("" : : "r"(memory.data()) : "memory");
    }
    std::this_thread::sleep_for(some_seconds());
  }
}
