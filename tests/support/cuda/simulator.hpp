#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <string>
#include <vector>

// The GPUs behind the stand-in. Their clock counts what the bytes would take at a thousandth of an H100's
// rates, so a figure does not depend on this machine. Each process has clocks of its own: as on a real GPU,
// two processes that take turns each see all of it.
namespace stand_in {

inline constexpr double memory_gb_per_s = 3.1;        // of reads and writes together
inline constexpr double multiprocessor_gb_per_s = 2;  // the same
inline constexpr double host_link_gb_per_s = 0.055;
inline constexpr double peer_link_gb_per_s = 0.375;
inline constexpr double copy_start_ns = 300'000;

// In ns, and not scaled: an H100's, but for the peer's.
inline constexpr double l1_ns = 21, l2_ns = 148, memory_ns = 351, peer_ns = 750, host_memory_ns = 1210;
inline constexpr double signal_ns = 614, system_signal_ns = 986;

inline constexpr int host = -1;

struct Region {
  std::size_t bytes = 0;
  int gpu = host;
};

// Work on a stream. It takes one step, from the time given on, and says whether it is done.
using Work = std::function<bool(double& ns)>;

struct Stream {
  int gpu = 0;
  std::deque<Work> work;
  double ns = 0;
};

// For the step of a stream that waits for another.
inline constexpr double idle_step_ns = 1000;

struct Simulator {
  // A GPU's own regions fault when the CPU touches them.
  std::map<char*, Region> regions;
  std::vector<Stream*> streams;
  std::vector<std::pair<int, int>> peers;  // the first may reach the second
  std::map<int, bool> has_faulted;         // by GPU
  bool loses_stores = false;               // the last byte of each KiB
  bool loses_loads = false;
  bool loses_signals = false;
  bool loses_links = false;  // one in a thousand leads to the first line
  // "remote" stores arrive at a fence or a signal of the system's scope. "all" heed none, and arrive when
  // all GPUs are idle.
  std::string delayed_stores;
  std::size_t l2_bytes = 0;
  std::uint64_t timer_step_ns = 1;
  std::string slow_part;  // at a quarter of its rate, as "memory 1", "host_link 1", "peer_link 1" or
                          // "multiprocessor 1 3"
  double host_ns = 0;     // the latest time that the host has seen

  // Null unless that GPU can reach all the bytes.
  [[nodiscard]] const Region* reached(int gpu, const void* start, std::size_t bytes) const;

  void enqueue(Stream& stream, Work work) const;
  // Nothing runs until the host asks for it. Then those streams do, the earliest first.
  void run(const std::vector<Stream*>& running, const std::function<bool()>& until);

  // Each thread is a coroutine, so thread blocks run at once, and the same way each time.
  Work kernel(int gpu, std::function<void()> entry, unsigned blocks, unsigned threads, unsigned shared_bytes);
  Work copy(int gpu, void* to, const void* from, std::size_t bytes);
};

Simulator& simulator();

// For the running thread of a kernel.
struct Coordinate {
  unsigned x = 0;
};
inline Coordinate threadIdx, blockIdx, blockDim, gridDim;
void access(void* to, const void* from, std::size_t bytes, bool is_store);
unsigned long long load_through_l1(const unsigned long long* at);
void raise_signal(std::uint64_t* signal, std::uint64_t value, bool has_system_scope);
std::uint64_t read_signal(const std::uint64_t* signal, bool has_system_scope);
// Returns whether any thread has voted.
bool barrier(bool vote = false);
void fence(bool has_system_scope);
std::uint64_t device_ns();
unsigned multiprocessor_id();
unsigned char* shared_memory();

}  // namespace stand_in
