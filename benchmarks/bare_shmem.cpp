// mpirun -np 2 bare-shmem SIZE ARENA: the GB/s of a plain shmem_putmem_nbi loop that walks arenas of ARENA
// bytes.

#include <shmem.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <string>

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  shmem_init();
  const std::size_t size = std::stoull(argv[1]);
  const std::size_t arena_bytes = std::stoull(argv[2]);
  // The destination starts as far into its page as xferbench's does.
  auto* const source = static_cast<char*>(shmem_align(4096, arena_bytes));
  auto* const destination = static_cast<char*>(shmem_align(4096, arena_bytes + 4096)) + 3072;
  auto* const is_done = static_cast<int*>(shmem_calloc(1, sizeof(int)));
  std::memset(shmem_my_pe() == 0 ? source : destination, 1, arena_bytes);
  shmem_barrier_all();
  // The target sleeps, as xferbench's does.
  while (shmem_my_pe() == 1 && shmem_int_test(is_done, SHMEM_CMP_EQ, 1) == 0) usleep(2000);
  if (shmem_my_pe() == 0) {
    std::size_t offset = 0;
    const auto seconds_of = [&](std::size_t count) {
      const auto begin = std::chrono::steady_clock::now();
      for (std::size_t index = 0; index < count; ++index) {
        shmem_putmem_nbi(destination + offset, source + offset, size, 1);
        offset = offset + 2 * size > arena_bytes ? 0 : offset + size;
      }
      shmem_quiet();
      return std::chrono::duration<double>(std::chrono::steady_clock::now() - begin).count();
    };
    seconds_of(arena_bytes / size);
    std::size_t count = 1;
    while (seconds_of(count) < 0.0015) count *= 2;
    std::array<double, 15> samples{};
    for (double& sample : samples) sample = static_cast<double>(count * size) / seconds_of(count) / 1e9;
    std::sort(samples.begin(), samples.end());
    std::printf("%f\n", samples[samples.size() / 2]);
    shmem_int_atomic_set(is_done, 1, 1);
  }
  shmem_finalize();
}
