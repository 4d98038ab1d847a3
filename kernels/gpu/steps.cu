// One step of a thread block: some whole transfers, in slots that lie evenly apart.

#pragma once

#include "kernels/gpu/words.cu"

namespace xferbench {
namespace {

__device__ uint64_t smaller(uint64_t one, uint64_t other) {
  return one < other ? one : other;
}

__device__ uint64_t apart_bytes(const GpuJob& job) {
  return job.slots.stride_bytes * (job.draws_tickets ? 1 : job.thread_blocks);
}

// Of one of a step's first words, past its first slot.
__device__ uint64_t offset_of(const GpuJob& job, unsigned word) {
  const auto in_transfer = static_cast<unsigned>(smaller(job.words, word + 1));
  return word / in_transfer * apart_bytes(job) + job.head_bytes + word % in_transfer * job.word_bytes;
}

// The bytes before and after each transfer's words.
template <class Operation>
__device__ void move_edges(const GpuJob& job, Operation& operation, uint64_t start, unsigned transfers) {
  if (job.edge_bytes == 0) return;
#pragma unroll 1
  for (unsigned item = threadIdx.x; item < transfers * job.edge_bytes; item += blockDim.x) {
    const unsigned byte = item % job.edge_bytes;
    const uint64_t at = start + item / job.edge_bytes * apart_bytes(job) +
                        (byte < job.head_bytes ? byte : job.slots.size_bytes - job.edge_bytes + byte);
    operation.give(at, operation.template take<Byte>(at));
  }
}

// Neighbouring threads take neighbouring words, whichever transfers those belong to, so a warp's accesses
// coalesce at any size. A step is as many transfers as are in flight together, or one larger one.
template <class Word, class Operation>
class WideStep {
 public:
  static constexpr bool may_draw_tickets = true;

  __device__ WideStep(const GpuJob& job, Operation& operation) : job_(job), operation_(operation) {
#pragma unroll
    for (unsigned turn = 0; turn < in_flight; ++turn)
      offsets_[turn] = static_cast<unsigned>(offset_of(job, threadIdx.x + turn * blockDim.x));
  }

  __device__ void operator()(uint64_t start, unsigned transfers) {
    const unsigned piece_words = in_flight * blockDim.x;
    uint64_t at = start;
    uint64_t left = transfers * job_.words;
#pragma unroll 1
    for (; left >= piece_words; left -= piece_words, at += piece_words * sizeof(Word))
      move_piece(at, [](unsigned) { return true; });
    if (threadIdx.x < left)
      move_piece(
          at, [&](unsigned turn) { return threadIdx.x + turn * blockDim.x < static_cast<unsigned>(left); });
    move_edges(job_, operation_, start, transfers);
  }

 private:
  static constexpr unsigned in_flight = Operation::in_flight;

  template <class Has>
  __device__ void move_piece(uint64_t at, Has has_word) {
    Word held[in_flight];
#pragma unroll
    for (unsigned turn = 0; turn < in_flight; ++turn)
      held[turn] = has_word(turn) ? operation_.template take<Word>(at + offsets_[turn]) : Word{};
#pragma unroll
    for (unsigned turn = 0; turn < in_flight; ++turn) {
      if (!Operation::stores || has_word(turn)) operation_.give(at + offsets_[turn], held[turn]);
    }
  }

  const GpuJob& job_;
  Operation& operation_;
  unsigned offsets_[in_flight];
};

// Through two halves of the stage, of which one fills while the other empties, and from one transfer on into
// the next. Each thread stores the words that it has loaded, so no barrier is needed.
template <class Word>
class StagedStep {
 public:
  static constexpr bool may_draw_tickets = false;  // the stage would run empty at each

  __device__ StagedStep(const GpuJob& job, Copying& copying)
      : job_(job),
        copying_(copying),
        threads_(static_cast<unsigned>(smaller(blockDim.x, job.stage_bytes / 2 / sizeof(Word)))),
        depth_(job.stage_bytes / 2 / sizeof(Word) / threads_),
        words_(static_cast<unsigned>(smaller(job.words, ~0U))),
        first_{offset_of(job, threadIdx.x), threadIdx.x % words_},
        // A transfer of more words than can be counted is a step by itself.
        jump_{offset_of(job, threads_) - job.head_bytes, words_ >= 1U << 31 ? 0 : threads_ % words_},
        gap_bytes_(apart_bytes(job) - job.words * sizeof(Word)) {}

  __device__ void operator()(uint64_t start, unsigned transfers) {
    Cursor loading{start + first_.at, first_.word};
    Cursor storing = loading;
    // This thread's words that are still to be stored.
    auto left = static_cast<unsigned>(
        threadIdx.x < threads_ ? (transfers * job_.words + threads_ - 1 - threadIdx.x) / threads_ : 0);
    for (unsigned half = 0; half < 2; ++half) {
#pragma unroll 1
      for (unsigned turn = half * depth_; turn < (half + 1) * depth_ && turn < left; ++turn, advance(loading))
        start_staging(place_of(turn), copying_.from + loading.at);
      end_half_of_stage();
    }
    for (unsigned turn = 0, half_end = depth_; left > 0; half_end = turn + depth_) {
      await_older_half_of_stage();
#pragma unroll 1
      for (; turn < half_end && left > 0; ++turn, --left, advance(storing), advance(loading)) {
        copying_.give(storing.at, *place_of(turn));
        if (left > 2 * depth_) start_staging(place_of(turn), copying_.from + loading.at);
      }
      end_half_of_stage();
      if (turn == 2 * depth_) turn = 0;
    }
    move_edges(job_, copying_, start, transfers);
  }

 private:
  // One of this thread's words.
  struct Cursor {
    uint64_t at;
    unsigned word;  // within its transfer
  };

  __device__ void advance(Cursor& cursor) const {
    cursor = {cursor.at + jump_.at, cursor.word + jump_.word};
    if (cursor.word >= words_) cursor = {cursor.at + gap_bytes_, cursor.word - words_};
  }

  [[nodiscard]] __device__ Word* place_of(unsigned turn) const {
    return reinterpret_cast<Word*>(shared_memory() + notes_bytes) + turn * threads_ + threadIdx.x;
  }

  const GpuJob& job_;
  Copying& copying_;
  unsigned threads_;  // that have a place in the stage
  unsigned depth_;    // their words in each half
  unsigned words_;
  Cursor first_;
  Cursor jump_;
  uint64_t gap_bytes_;
};

// Calls `run(Word{})`.
template <class Run>
__device__ void with_word_of(const GpuJob& job, Run run) {
  if (job.word_bytes == sizeof(uint4)) return run(uint4{});
  if (job.word_bytes == sizeof(unsigned long long)) return run(0ULL);
  if (job.word_bytes == sizeof(unsigned)) return run(0U);
  run(Byte{});
}

__device__ GpuJob* own_job(const GpuLaunch& launch) {
  GpuJob* job = launch.jobs;
  while (blockIdx.x >= job->first_thread_block + job->thread_blocks) ++job;
  return job;
}

// After the barrier, one thread's fence covers the stores of all.
__device__ void fence_stores(const GpuJob& job) {
  __syncthreads();
  if (threadIdx.x == 0) job.leaves_gpu ? __threadfence_system() : __threadfence();
}

}  // namespace
}  // namespace xferbench
