#include <mpi.h>
#include <numaif.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "perftest/cli/program.hpp"
#include "utils/machine/shared_memory.hpp"
#include "utils/machine/timer.hpp"

namespace xferbench {
namespace {

template <class CopyOne>
void for_each(const Transfers& transfers, CopyOne copy_one) {
  for (std::uint64_t index = 0; index < transfers.count; ++index) {
    copy_one(transfers.destination + index * transfers.stride_bytes,
             transfers.source + index * transfers.stride_bytes);
  }
}

void copy_all(const Transfers& transfers) {
  for_each(transfers,
           [&](std::byte* to, const std::byte* from) { std::memcpy(to, from, transfers.size_bytes); });
}

// Leaves out byte 100 of transfers that have one.
void lose_a_byte(const Transfers& transfers) {
  constexpr std::size_t lost = 100;
  if (transfers.size_bytes <= lost) return copy_all(transfers);
  for_each(transfers, [&](std::byte* to, const std::byte* from) {
    std::memcpy(to, from, lost);
    std::memcpy(to + lost + 1, from + lost + 1, transfers.size_bytes - lost - 1);
  });
}

Transfers without_last_byte(Transfers transfers) {
  --transfers.size_bytes;
  return transfers;
}

void write_all_but_a_byte(const Transfers& transfers) {
  builtin_kernels()[1].loops.write(without_last_byte(transfers));
}

std::uint64_t read_all_but_a_byte(const Transfers& transfers) {
  return builtin_kernels()[1].loops.read(without_last_byte(transfers));
}

void lose_a_term(const Transfers& transfers) {
  builtin_kernels()[1].loops.triad(transfers);
  std::memcpy(transfers.destination, transfers.source, sizeof(double));
}

// Each of these three leaves out one of the updates of a call.
void lose_a_sum(const Transfers& transfers) {
  Transfers fewer = transfers;
  fewer.count -= transfers.count > 1 ? 1 : 0;
  builtin_kernels()[1].loops.accumulate(fewer);
}

void lose_an_atomic(const Atomics& atomics, AtomicTally& tally) {
  Atomics fewer = atomics;
  --fewer.count;
  builtin_kernels()[1].loops.atomic(fewer, tally);
}

void lose_a_run(const Transfers& transfers) {
  Transfers shorter = transfers;
  shorter.size_bytes -= transfers.run_bytes;
  builtin_kernels()[1].loops.strided(shorter);
}

// Copies the gaps as well.
void ignore_the_stride(const Transfers& transfers) {
  Transfers whole = transfers;
  whole.size_bytes =
      (transfers.size_bytes / transfers.run_bytes - 1) * transfers.source_step + transfers.run_bytes;
  copy_all(whole);
}

// Leaves the word right, but returns a stale value.
void fetch_wrongly(const Atomics& atomics, AtomicTally& tally) {
  builtin_kernels()[1].loops.atomic(atomics, tally);
  --tally.fetched;
}

void overrun(const Transfers& transfers) {
  for_each(transfers,
           [&](std::byte* to, const std::byte* from) { std::memcpy(to, from, transfers.size_bytes + 1); });
}

// Ten nanoseconds a byte, by a clock other than the ticks: 0.1 GB/s a core, and a quarter of that on
// RIGGED_SLOW_CPU. Each call adds its count, its start and its end to the file that RIGGED_LOG names.
void paced(const Transfers& transfers) {
  const std::uint64_t start_ns = monotonic_ns();
  copy_all(transfers);
  const char* slow_cpu = std::getenv("RIGGED_SLOW_CPU");
  const std::uint64_t ns_a_byte = slow_cpu != nullptr && slow_cpu == std::to_string(sched_getcpu()) ? 40 : 10;
  while (monotonic_ns() < start_ns + transfers.count * transfers.size_bytes * ns_a_byte) {
  }
  if (const char* log = std::getenv("RIGGED_LOG"))
    std::ofstream(log, std::ios::app) << transfers.count << ' ' << start_ns << ' ' << monotonic_ns() << '\n';
}

// Loses a byte only of one-byte elements, and only once the first rounds are over.
void tire(const Transfers& transfers) {
  thread_local int calls = 0;
  (transfers.element_bytes == 1 && ++calls > 12 ? lose_a_byte : copy_all)(transfers);
}

// Makes each call's copy in the next, as an engine would that signals too early.
void defer(const Transfers& transfers) {
  thread_local Transfers owed;
  copy_all(std::exchange(owed, transfers));
}

// At 16 KiB it makes the file that RIGGED_GATE names, and waits until something is written to it. With
// RIGGED_GATE_IN, only in the launch whose folder has that name.
void wait_at_gate(const Transfers& transfers) {
  const char* gate = std::getenv("RIGGED_GATE");
  const char* folder = std::getenv("RIGGED_GATE_IN");
  const char* assignment = std::getenv("XFERBENCH_ASSIGNMENT");
  const bool is_meant =
      folder == nullptr || (assignment != nullptr && std::strstr(assignment, folder) != nullptr);
  if (gate != nullptr && is_meant && transfers.size_bytes == 16384) {
    std::ofstream(gate, std::ios::app).flush();
    while (fs::is_empty(gate)) std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  copy_all(transfers);
}

// Leaves out its third call.
void forget(const Transfers& transfers) {
  thread_local int calls = 0;
  if (++calls != 3) copy_all(transfers);
}

// In its third call, copies what the second did.
void stutter(const Transfers& transfers) {
  thread_local int calls = 0;
  thread_local const std::byte* before = nullptr;
  Transfers actual = transfers;
  if (++calls == 3) actual.source = before;
  before = transfers.source;
  copy_all(actual);
}

// Moves a page of the source to node 1, as the kernel's own balancing might.
void migrate(const Transfers& transfers) {
  copy_all(transfers);
  void* page = const_cast<std::byte*>(transfers.source) -
               reinterpret_cast<std::uintptr_t>(transfers.source) % small_page_bytes();
  const int node = 1;
  int status = 0;
  move_pages(0, 1, &page, &node, &status, MPOL_MF_MOVE);
}

}  // namespace
}  // namespace xferbench

// With RIGGED_ABSENT, "moving" has a few other pages absent at each call, as while the kernel compacts
// memory, and "lasting" always the same.
extern "C" long move_pages(int pid, unsigned long count, void** pages, const int* nodes, int* status,
                           int flags) {
  static std::atomic<unsigned long> calls = 0;
  const long outcome = syscall(SYS_move_pages, pid, count, pages, nodes, status, flags);
  const char* manner = std::getenv("RIGGED_ABSENT");
  if (manner == nullptr || nodes != nullptr) return outcome;
  const unsigned long chosen = std::string_view(manner) == "moving" ? ++calls : 0;
  for (unsigned long index = 0; index < count; ++index) {
    const auto page = reinterpret_cast<std::uintptr_t>(pages[index]) / xferbench::small_page_bytes();
    if (page % 61 == chosen % 61) status[index] = -ENOENT;
  }
  return outcome;
}

// RIGGED_DELAY_US holds small collectives back, as a slow network would; with RIGGED_DELAY_ONE_IN, only some.
extern "C" int MPI_Iallreduce(const void* from, void* to, int count, MPI_Datatype type, MPI_Op operation,
                              MPI_Comm group, MPI_Request* request) {
  static long calls = 0;
  const char* one_in = std::getenv("RIGGED_DELAY_ONE_IN");
  if (const char* delay = std::getenv("RIGGED_DELAY_US");
      delay != nullptr && count == 1 &&
      (one_in == nullptr || ++calls % std::strtol(one_in, nullptr, 10) == 0))
    std::this_thread::sleep_for(std::chrono::microseconds(std::strtol(delay, nullptr, 10)));
  return PMPI_Iallreduce(from, to, count, type, operation, group, request);
}

// RIGGED_WINDOWS makes this an MPI that acts as UCX does. With "unthreaded" it gives a job with threads no
// window, and with "hugetlb" it puts windows on reserved huge pages.
extern "C" int MPI_Win_allocate(MPI_Aint bytes, int unit, MPI_Info info, MPI_Comm group, void* start,
                                MPI_Win* window) {
  const char* variable = std::getenv("RIGGED_WINDOWS");
  const std::string_view manner = variable == nullptr ? "" : variable;
  int threads = 0;
  PMPI_Query_thread(&threads);
  if (manner == "unthreaded" && threads == MPI_THREAD_MULTIPLE) return MPI_ERR_WIN;
  if (manner != "hugetlb") return PMPI_Win_allocate(bytes, unit, info, group, start, window);
  constexpr std::size_t header_bytes = 8192;
  void* pages = mmap(nullptr, bytes + header_bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB, -1, 0);
  if (pages == MAP_FAILED) return MPI_ERR_NO_MEM;
  void* own = *static_cast<void**>(start) = static_cast<std::byte*>(pages) + header_bytes;
  return PMPI_Win_create(own, bytes, unit, info, group, window);
}

// With RIGGED_NO_THREADS, no stack for a further thread fits the address space once MPI has its own.
extern "C" int MPI_Init_thread(int* count, char*** words, int wanted, int* given) {
  const int code = PMPI_Init_thread(count, words, wanted, given);
  pthread_attr_t attributes;
  if (std::getenv("RIGGED_NO_THREADS") != nullptr && pthread_attr_init(&attributes) == 0 &&
      pthread_attr_setstacksize(&attributes, std::size_t{1} << 60) == 0)
    pthread_setattr_default_np(&attributes);
  return code;
}

// With RIGGED_PROBES, each chase is a load short, and the second core of a pair counts its last move twice.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the linker sets these names
extern "C" {
const void* __real_xferbench_chase(const void* link, std::uint64_t loads);
std::uint64_t __real_xferbench_bounce(std::uint64_t* word, std::uint64_t first, std::uint64_t moves);

const void* __wrap_xferbench_chase(const void* link, std::uint64_t loads) {
  return __real_xferbench_chase(link, loads - (loads > 0 && std::getenv("RIGGED_PROBES") != nullptr ? 1 : 0));
}

std::uint64_t __wrap_xferbench_bounce(std::uint64_t* word, std::uint64_t first, std::uint64_t moves) {
  const std::uint64_t surprises = __real_xferbench_bounce(word, first, moves);
  if (first % 2 == 1 && std::getenv("RIGGED_PROBES") != nullptr)
    __atomic_fetch_add(word, 1, __ATOMIC_RELAXED);
  return surprises;
}
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

int main(int argc, char** argv) {
  using namespace xferbench;
  std::vector<Kernel> kernels(builtin_kernels().begin(), builtin_kernels().end());
  // Depending on the data type keeps them out of `auto`.
  kernels.push_back({"lossy",
                     "loses one byte",
                     {lose_a_byte, write_all_but_a_byte, read_all_but_a_byte, nullptr, lose_a_run, lose_a_sum,
                      lose_an_atomic, lose_a_term},
                     "",
                     1,
                     DependsOn::datatype});
  kernels.push_back({"overrun",
                     "copies one byte too many",
                     {.copy = overrun, .strided = ignore_the_stride, .atomic = fetch_wrongly},
                     "",
                     1,
                     DependsOn::datatype});
  kernels.push_back({"paced", "0.1 GB/s a core", {paced}, "", 1, DependsOn::datatype});
  kernels.push_back({"migrating", "moves a page to node 1", {migrate}, "", 1, DependsOn::datatype});
  kernels.push_back({"late", "copies one call late", {defer}, "", 1, DependsOn::datatype});
  kernels.push_back({"forgetful", "loses one call", {forget}, "", 1, DependsOn::datatype});
  kernels.push_back({"stuttering", "repeats one call", {stutter}, "", 1, DependsOn::datatype});
  kernels.push_back({"gated", "waits for the test", {wait_at_gate}, "", 1, DependsOn::datatype});
  // Depending on the UB size instead makes its data types equivalents.
  kernels.push_back({"tiring", "loses a byte of int8, late", {tire}, "", 1, DependsOn::ub_size});
  kernels.push_back({"absent", "runs on no CPU", {}, "a unit of its own"});
  return run_program(argc, argv, kernels);
}
