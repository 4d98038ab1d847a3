#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

namespace xferbench {

// The calls of OpenSHMEM 1.4 that are used. The library is loaded at run time, so that other runs go without
// it.
struct ShmemLibrary {
  using Handle = void*;  // of a context
  using Contiguous = void (*)(Handle, void* to, const void* from, std::size_t bytes, int pe);
  // Steps count elements.
  using Strided = void (*)(Handle, void* to, const void* from, std::ptrdiff_t to_step,
                           std::ptrdiff_t from_step, std::size_t elements, int pe);

  template <class Word>
  struct Atomics {
    // By `Update`.
    std::array<void (*)(Handle, Word* word, Word operand, int pe), 5> plain{};
    std::array<Word (*)(Handle, Word* word, Word operand, int pe), 5> fetching{};
    Word (*compare_swap)(Handle, Word* word, Word expected, Word operand, int pe) = nullptr;
  };

  int (*init_thread)(int wanted, int* provided) = nullptr;
  void (*finalize)() = nullptr;
  int (*my_pe)() = nullptr;
  void* (*align)(std::size_t alignment, std::size_t bytes) = nullptr;
  void (*free)(void* start) = nullptr;
  void* (*ptr)(const void* symmetric, int pe) = nullptr;
  int (*ctx_create)(long options, Handle* context) = nullptr;
  void (*ctx_destroy)(Handle) = nullptr;
  void (*fence)(Handle) = nullptr;
  void (*quiet)(Handle) = nullptr;
  int (*test)(volatile std::uint64_t* word, int comparison, std::uint64_t value) = nullptr;
  Contiguous putmem_nbi = nullptr;
  Contiguous getmem_nbi = nullptr;
  std::array<Strided, 5> iput{};  // for elements of 1, 2, 4, 8 and 16 bytes
  std::array<Strided, 5> iget{};
  Atomics<std::uint32_t> narrow;
  Atomics<std::uint64_t> wide;

  // Each implementation has its own numbers.
  int thread_funneled = 0;
  int thread_multiple = 0;
  int at_least = 0;
  long serialized = 0;
};

// Loads it, or refuses.
const ShmemLibrary& shmem_library();

// Why there is none; empty if there is. It loads nothing.
std::string shmem_obstacle();

// To be called before MPI starts.
void prepare_mpi_for_shmem();

// OpenSHMEM, from start to finish. It starts after MPI, and ending it may end MPI too.
class ShmemSession {
 public:
  // Collective. The heap cannot grow. A fabric pins it at once, on `node` if that is given.
  ShmemSession(int pe, std::uint64_t heap_bytes, bool wants_threads, std::optional<int> node);
  ShmemSession(const ShmemSession&) = delete;
  ShmemSession& operator=(const ShmemSession&) = delete;
  ~ShmemSession();
};

}  // namespace xferbench
