// The timed kernels. The tests compile this file for the host too.

#include "kernels/gpu/job.hpp"

namespace xferbench {
namespace {

using std::uint64_t;
using Byte = unsigned char;

#ifdef __CUDACC__
// All multiprocessors share this clock, and its rate does not follow theirs.
__device__ uint64_t device_ns() {
  uint64_t now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now) : : "memory");
  return now;
}

__device__ Byte* stage_of_thread_block() {
  extern __shared__ uint4 stage[];
  return reinterpret_cast<Byte*>(stage);
}
#endif

constexpr unsigned loads_in_flight = 8;  // of each thread

// The three ways to reach memory. This one passes L1 by, or a hot source would never leave the
// multiprocessor.
struct ThroughL2 {
  template <class Word>
  __device__ static Word load(const Byte* at) {
    return __ldcg(reinterpret_cast<const Word*>(at));
  }
  template <class Word>
  __device__ static void store(Byte* at, Word word) {
    __stcg(reinterpret_cast<Word*>(at), word);
  }
};

struct NonTemporal {
  template <class Word>
  __device__ static Word load(const Byte* at) {
    return ThroughL2::load<Word>(at);
  }
  template <class Word>
  __device__ static void store(Byte* at, Word word) {
    __stcs(reinterpret_cast<Word*>(at), word);
  }
};

struct Shared {
  template <class Word>
  __device__ static Word load(const Byte* at) {
    return *reinterpret_cast<const Word*>(at);
  }
  template <class Word>
  __device__ static void store(Byte* at, Word word) {
    *reinterpret_cast<Word*>(at) = word;
  }
};

// The three things to do with a word. Each takes it from one offset, and gives it to the same.
template <class Source, class Destination>
struct Copying {
  Byte* to;
  const Byte* from;
  template <class Word>
  __device__ Word take(uint64_t at) const {
    return Source::template load<Word>(from + at);
  }
  template <class Word>
  __device__ void give(uint64_t at, Word word) {
    Destination::store(to + at, word);
  }
};

template <class Destination>
struct Writing {
  Byte* to;
  unsigned fill;
  template <class Word>
  __device__ Word take(uint64_t /*at*/) const {
    if constexpr (sizeof(Word) == sizeof(uint4)) {
      return make_uint4(fill, fill, fill, fill);
    } else {
      return static_cast<Word>(fill);
    }
  }
  template <class Word>
  __device__ void give(uint64_t at, Word word) {
    Destination::store(to + at, word);
  }
};

// Each byte counts at its place in an aligned 64-bit word.
struct Reading {
  const Byte* from;
  uint64_t sum;
  template <class Word>
  __device__ Word take(uint64_t at) const {
    return ThroughL2::load<Word>(from + at);
  }
  template <class Word>
  __device__ void give(uint64_t at, Word word) {
    if constexpr (sizeof(Word) == sizeof(uint4)) {
      sum += (uint64_t{word.y} << 32 | word.x) + (uint64_t{word.w} << 32 | word.z);
    } else {
      sum += uint64_t{word} << (reinterpret_cast<uint64_t>(from + at) % 8 * 8);
    }
  }
};

// The threads that share one transfer.
struct Team {
  unsigned member;
  unsigned size;
};

__device__ uint64_t smaller(uint64_t one, uint64_t other) {
  return one < other ? one : other;
}

// Align, loop, tail. `lead` is how far the transfer starts past a multiple of 16 bytes.
template <class Word, class Operation>
__device__ void transfer(Operation& operation, uint64_t at, uint64_t bytes, uint64_t lead, Team team) {
  const uint64_t head_end = at + smaller(bytes, (sizeof(Word) - lead % sizeof(Word)) % sizeof(Word));
  const uint64_t words_end = head_end + (at + bytes - head_end) / sizeof(Word) * sizeof(Word);
  const unsigned step = team.size * sizeof(Word);
  for (uint64_t byte = at + team.member; byte < head_end; byte += team.size)
    operation.give(byte, operation.template take<Byte>(byte));
  for (uint64_t first = head_end + team.member * sizeof(Word); first < words_end;
       first += loads_in_flight * step) {
    Word held[loads_in_flight];
    const auto left = static_cast<unsigned>(smaller(words_end - first, loads_in_flight * step));
#pragma unroll
    for (unsigned turn = 0; turn < loads_in_flight; ++turn) {
      if (turn * step < left) held[turn] = operation.template take<Word>(first + turn * step);
    }
#pragma unroll
    for (unsigned turn = 0; turn < loads_in_flight; ++turn) {
      if (turn * step < left) operation.give(first + turn * step, held[turn]);
    }
  }
  for (uint64_t byte = words_end + team.member; byte < at + bytes; byte += team.size)
    operation.give(byte, operation.template take<Byte>(byte));
}

// Times `move(offset, team)` for every transfer. Teams of `fewest_threads` or more take transfers in turn, so
// that small ones are in flight together.
template <class Move>
__device__ void time_transfers(const GpuJob& job, unsigned fewest_threads, Move move) {
  if (threadIdx.x == 0) job.results->spans[blockIdx.x].begin_ns = device_ns();
  __syncthreads();
  // With several blocks, it moves on each time that it has gone round, so that no line comes round early.
  const uint64_t stretch = job.blocks > gridDim.x && job.slots > 1 ? job.slots : job.count;
  for (uint64_t made = 0; made < job.count; made += stretch) {
    const uint64_t in_stretch = smaller(stretch, job.count - made);
    const uint64_t batch = job.batch == 0 ? in_stretch : smaller(job.batch, in_stretch);
    unsigned threads = fewest_threads;
    while (threads < blockDim.x && blockDim.x / threads > batch) threads *= 2;
    const unsigned teams = blockDim.x / threads;
    const unsigned own_team = threadIdx.x / threads;
    const Team team{threadIdx.x % threads, threads};
    const auto further = [&](uint64_t slot, uint64_t step) {
      return slot + step - (slot + step < job.slots ? 0 : job.slots);
    };
    const uint64_t team_step = teams % job.slots;
    const uint64_t batch_step = batch % job.slots;
    for (uint64_t block = blockIdx.x; block < job.blocks; block += gridDim.x) {
      uint64_t first_slot = (job.first_slot + own_team) % job.slots;
      for (uint64_t done = 0; done < in_stretch;
           done += batch, first_slot = further(first_slot, batch_step)) {
        const uint64_t count = smaller(batch, in_stretch - done);
        for (uint64_t index = own_team, slot = first_slot; index < count;
             index += teams, slot = further(slot, team_step))
          move(block * job.region_bytes + slot * job.stride_bytes, team);
        __threadfence_system();
        __syncthreads();
      }
    }
  }
  if (threadIdx.x == 0) job.results->spans[blockIdx.x].end_ns = device_ns();
}

// Calls `run(Word{})` with the widest word that both ends can be aligned to.
template <class Run>
__device__ void with_widest_word(uint64_t size_bytes, uint64_t distance, Run run) {
  if (distance % sizeof(uint4) == 0 && size_bytes >= sizeof(uint4)) return run(uint4{});
  if (distance % sizeof(unsigned) == 0 && size_bytes >= sizeof(unsigned)) return run(0U);
  run(Byte{});
}

template <class Operation>
__device__ void time_operation(const GpuJob& job, Operation& operation, uint64_t lead, uint64_t distance) {
  with_widest_word(job.size_bytes, distance, [&](auto word) {
    unsigned threads = 1;
    while (threads < blockDim.x && threads * loads_in_flight * sizeof word < job.size_bytes) threads *= 2;
    time_transfers(job, threads, [&](uint64_t at, Team team) {
      transfer<decltype(word)>(operation, at, job.size_bytes, lead, team);
    });
  });
}

template <class Destination>
__device__ void time_copy(const GpuJob& job) {
  Copying<ThroughL2, Destination> copying{job.to + job.to_offset, job.from + job.from_offset};
  time_operation(job, copying, job.to_offset, job.to_offset - job.from_offset);
}

template <class Destination>
__device__ void time_write(const GpuJob& job) {
  Writing<Destination> writing{job.to + job.to_offset, static_cast<unsigned>(job.first_word)};
  time_operation(job, writing, job.to_offset, 0);
}

}  // namespace

#define XFERBENCH_TIMED extern "C" __global__ void __launch_bounds__(most_gpu_threads, 1)

XFERBENCH_TIMED copy_wide(const GpuJob job) {
  time_copy<ThroughL2>(job);
}

XFERBENCH_TIMED copy_wide_nt(const GpuJob job) {
  time_copy<NonTemporal>(job);
}

XFERBENCH_TIMED write_wide(const GpuJob job) {
  time_write<ThroughL2>(job);
}

XFERBENCH_TIMED write_wide_nt(const GpuJob job) {
  time_write<NonTemporal>(job);
}

XFERBENCH_TIMED read_wide(const GpuJob job) {
  Reading reading{job.from + job.from_offset, 0};
  time_operation(job, reading, job.from_offset, 0);
  atomicAdd(&job.results->sum, reading.sum);
}

// A piece lies in the stage as far past a multiple of 16 bytes as in the source.
XFERBENCH_TIMED copy_staged(const GpuJob job) {
  Byte* const stage = stage_of_thread_block() + job.from_offset % sizeof(uint4);
  with_widest_word(job.size_bytes, job.to_offset - job.from_offset, [&](auto word) {
    time_transfers(job, blockDim.x, [&](uint64_t at, Team team) {
      for (uint64_t done = 0; done < job.size_bytes; done += job.stage_bytes) {
        const uint64_t bytes = smaller(job.stage_bytes, job.size_bytes - done);
        Copying<ThroughL2, Shared> in{stage, job.from + job.from_offset + at + done};
        transfer<uint4>(in, 0, bytes, job.from_offset, team);
        __syncthreads();
        Copying<Shared, ThroughL2> out{job.to + job.to_offset + at + done, stage};
        transfer<decltype(word)>(out, 0, bytes, job.to_offset, team);
        __syncthreads();
      }
    });
  });
}

// Holds its stream until the host sets the byte at `from`, so that queueing is not timed.
extern "C" __global__ void hold_stream(const GpuJob job) {
  constexpr uint64_t patience_ns = 2'000'000'000;
  const uint64_t begin = device_ns();
  while (*static_cast<const volatile Byte*>(job.from) == 0) {
    if (device_ns() - begin < patience_ns) continue;
    job.results->has_timed_out = 1;
    return;
  }
}

}  // namespace xferbench
