#pragma once

#include <cstdint>

#include "kernels/shuffled_order.hpp"

// What the host and the GPU's kernels share.
namespace xferbench {

inline constexpr unsigned most_gpu_threads = 512;  // of a thread block

// The words that each thread has in flight.
inline constexpr unsigned copied_words = 4;
inline constexpr unsigned read_words = 8;

// A thread block's shared memory begins with its own notes, and the stage follows.
inline constexpr unsigned notes_bytes = 128;

// The slots of one flow. They are one region at each end, which all its thread blocks share.
struct GpuSlots {
  unsigned char* to = nullptr;
  const unsigned char* from = nullptr;
  std::uint64_t size_bytes = 0;
  std::uint64_t stride_bytes = 0;
  std::uint64_t count = 1;
  std::uint64_t first = 0;      // of a run
  std::uint64_t to_offset = 0;  // of a transfer in its slot
  std::uint64_t from_offset = 0;
};

struct GpuBlockTime;

inline constexpr unsigned long long no_mismatch = ~0ULL;

// What the kernels that fill and check take.
struct GpuCheck {
  GpuSlots slots;
  std::uint64_t transfers = 0;      // that a run has made
  std::uint64_t checked_bytes = 0;  // from the first slot on
  // Word n of the source is (first_word + n * word_step) | word_bits.
  std::uint64_t first_word = 0;
  std::uint64_t word_step = 0;
  std::uint64_t word_bits = 0;
  std::uint64_t blank_word = 0;
  // Of a run whose thread blocks had slots of their own.
  const GpuBlockTime* times = nullptr;
  unsigned thread_blocks = 0;
  unsigned long long* result = nullptr;
};

// After so long, a kernel stops waiting.
inline constexpr std::uint64_t gpu_patience_ns = 2'000'000'000;

// What a thread block does with each transfer, where it takes them singly.
enum class GpuSingle : unsigned {
  none,
  time,    // moves and completes it, by the clock
  signal,  // moves it, and raises its partner's signal
  ask,     // the same, and then awaits its own, by the clock
  answer,  // awaits its signal, moves it, and raises its partner's
  await,
  check,  // awaits its signal, and at once compares and blanks what the partner has moved
};

// Of one thread block that waits, in its own GPU's memory.
struct GpuMailbox {
  alignas(256) std::uint64_t signal = 0;
  alignas(256) std::uint64_t is_running = 0;
};

// A thread block keeps the times of so many transfers: its last ones.
inline constexpr std::uint64_t kept_gpu_readings = 4096;

enum class GpuLoop : unsigned { copy, staged_copy, write, read };

// One flow in one run.
struct GpuJob {
  GpuSlots slots;
  GpuLoop loop = GpuLoop::copy;
  unsigned first_thread_block = 0;
  unsigned thread_blocks = 1;
  // Otherwise thread block t of n has every nth slot to itself, from the run's slot t on.
  bool draws_tickets = false;
  bool is_non_temporal = false;
  bool leaves_gpu = false;  // or its signals come from outside, so only the system's scope will do

  // A transfer is `head_bytes`, then aligned words, then a tail.
  unsigned word_bytes = 1;
  unsigned head_bytes = 0;
  unsigned edge_bytes = 0;  // head and tail
  std::uint64_t words = 0;

  std::uint64_t transfers = 0;  // of all its thread blocks; with a span, more than can be reached
  std::uint64_t span_ns = 0;
  std::uint64_t turn_ns = 0;  // each thread block begins so much later than the one before
  unsigned at_once = 1;       // the transfers of one step of a thread block
  std::uint64_t batch = 0;    // so many of a thread block's are complete before the next starts; 0 for all
  unsigned stage_bytes = 0;
  unsigned fill = 0;  // what a write stores

  GpuSingle single = GpuSingle::none;
  GpuMailbox* mailboxes = nullptr;  // by thread block of the flow
  GpuMailbox* partners = nullptr;
  std::uint64_t patience_ns = 0;  // of each wait
  GpuCheck arrival;               // what it checks

  // The kernel counts in these.
  unsigned long long mismatch = no_mismatch;
  unsigned long long tickets = 0;
  unsigned long long sum = 0;  // of what a read has loaded
};

// What one thread block, or one stream of copies, has done.
struct GpuBlockTime {
  std::uint64_t begin_ns = 0;
  std::uint64_t end_ns = 0;
  std::uint64_t transfers = 0;
  // The same for its last step that ended within the span.
  std::uint64_t in_span_ns = 0;
  std::uint64_t in_span_transfers = 0;
  unsigned multiprocessor = 0;
  bool has_given_up = false;
};

// All the flows of one GPU are one launch, since only then are they sure to run at once.
struct GpuLaunch {
  GpuJob* jobs = nullptr;  // in the order of their thread blocks
  GpuBlockTime* times = nullptr;
  std::uint64_t* readings = nullptr;  // in ns: a row for each transfer, with a column for each thread block
};

// Holds a stream until the host sets a byte.
struct GpuHold {
  const volatile unsigned char* released = nullptr;
  volatile unsigned char* has_given_up = nullptr;
};

inline constexpr std::uint64_t gpu_line_bytes = 128;

// One cycle through all lines, in a shuffled order. Each line's first word is the index of the next one's.
struct GpuRing {
  unsigned long long* words = nullptr;
  ShuffledOrder order{1};
  std::uint64_t lines = 0;
};

struct GpuChaseResult {
  std::uint64_t ns = 0;
  std::uint64_t end_word = 0;
  unsigned long long right_links = 0;  // of those that were visited before the clock started
};

struct GpuChase {
  GpuRing ring;
  std::uint64_t position = 0;
  std::uint64_t laps = 0;  // in which all threads visit every line first
  std::uint64_t untimed_loads = 0;
  std::uint64_t loads = 0;
  GpuChaseResult* result = nullptr;
};

// Of the global timer.
struct GpuClock {
  std::uint64_t step_ns = 0;
  double reading_ns = 0;
};

}  // namespace xferbench
