// The timed kernel: which steps each thread block takes, and when it stops.

#include "kernels/gpu/steps.cu"

namespace xferbench {
namespace {

// What thread 0 tells the others at a barrier. Two in turn, since it may write the next while they read this.
struct Notes {
  uint64_t next[2];
};
static_assert(sizeof(Notes) <= notes_bytes);

constexpr uint64_t stop = ~uint64_t{0};

// One thread block's part in a flow.
class Lane {
 public:
  __device__ Lane(const GpuJob& job, GpuBlockTime& time)
      : job_(job), time_(time), index_(blockIdx.x - job.first_thread_block) {}

  template <class Step>
  __device__ void run(Step step, unsigned long long* tickets) {
    // Divisions are slow, and come before the clock starts.
    const uint64_t slot =
        (job_.slots.first + uint64_t{index_} * (job_.draws_tickets ? job_.at_once : 1)) % job_.slots.count;
    const uint64_t own = (job_.transfers + job_.thread_blocks - 1 - index_) / job_.thread_blocks;
    const uint64_t lap = job_.slots.count / job_.thread_blocks;
    const uint64_t left_in_lap = lap - slot / job_.thread_blocks;
    if (threadIdx.x == 0) {
      uint64_t now = device_ns();
      for (const uint64_t own_turn = now + index_ * job_.turn_ns; now < own_turn;) now = device_ns();
      time_ = {now};
      deadline_ = now + job_.span_ns;
    }
    __syncthreads();
    if (Step::may_draw_tickets && job_.draws_tickets) {
      draw_tickets(step, slot, tickets);
    } else {
      take_own_slots(step, slot, own, lap, left_in_lap);
    }
    if (!is_complete_) complete();
    if (threadIdx.x != 0) return;
    time_.end_ns = device_ns();
    time_.transfers = made_;
    time_.multiprocessor = multiprocessor_id();
  }

 private:
  // All thread blocks draw from one counter, so they work in one moving window of the memory, and none waits
  // for a slower one. The next ticket is drawn ahead, to hide its latency.
  template <class Step>
  __device__ void draw_tickets(Step& step, uint64_t slot, unsigned long long* tickets) {
    for (uint64_t next = uint64_t{index_} * job_.at_once; next < job_.transfers;) {
      const bool draws = threadIdx.x == 0 && !is_past_deadline();
      const uint64_t drawn = draws ? atomicAdd(tickets, 1ULL) : 0;
      const uint64_t end = smaller(next + job_.at_once, job_.transfers);
      made_ += end - next;
      // In two steps where the slots end within the ticket.
#pragma unroll 1
      while (next < end) {
        const auto transfers = static_cast<unsigned>(smaller(end - next, job_.slots.count - slot));
        step(slot * job_.slots.stride_bytes, transfers);
        next += transfers;
        slot = further(slot, transfers);
      }
      next = from_thread_0(draws ? (job_.thread_blocks + drawn) * job_.at_once : stop);
      if (next != stop) slot = further(slot, next - end);
    }
  }

  // With a span it goes round at least once, so that the check knows which slots were written.
  template <class Step>
  __device__ void take_own_slots(Step& step, uint64_t slot, uint64_t own, uint64_t lap,
                                 uint64_t left_in_lap) {
    const uint64_t batch = job_.batch == 0 ? own : job_.batch;
    for (uint64_t batch_end = batch; made_ < own;) {
      const auto transfers =
          static_cast<unsigned>(smaller(smaller(job_.at_once, left_in_lap), smaller(batch_end, own) - made_));
      step(slot * job_.slots.stride_bytes, transfers);
      made_ += transfers;
      slot = further(slot, uint64_t{transfers} * job_.thread_blocks);
      left_in_lap = transfers == left_in_lap ? lap : left_in_lap - transfers;
      is_complete_ = made_ == batch_end;
      if (is_complete_) {
        complete();
        batch_end += batch;
      }
      if (job_.span_ns == 0) continue;
      __syncthreads();
      if (from_thread_0(threadIdx.x == 0 && is_past_deadline() && made_ >= lap ? stop : 0) == stop) return;
    }
  }

  __device__ void complete() const {
    fence_stores(job_);
    __syncthreads();
  }

  // Also notes how far the thread block has come within the span.
  __device__ bool is_past_deadline() {
    if (job_.span_ns == 0) return false;
    const uint64_t now = device_ns();
    if (now > deadline_) return true;
    time_.in_span_ns = now;
    time_.in_span_transfers = made_;
    return false;
  }

  __device__ uint64_t from_thread_0(uint64_t value) {
    uint64_t& note = reinterpret_cast<Notes*>(shared_memory())->next[side_ ^= 1];
    if (threadIdx.x == 0) note = value;
    __syncthreads();
    return note;
  }

  [[nodiscard]] __device__ uint64_t further(uint64_t slot, uint64_t by) const {
    slot += by;
#pragma unroll 1
    while (slot >= job_.slots.count) slot -= job_.slots.count;
    return slot;
  }

  const GpuJob& job_;
  GpuBlockTime& time_;
  unsigned index_;
  unsigned side_ = 0;
  uint64_t made_ = 0;
  uint64_t deadline_ = 0;
  bool is_complete_ = false;
};

}  // namespace

extern "C" __global__ void __launch_bounds__(most_gpu_threads, 1) move_flows(const GpuLaunch launch) {
  GpuJob* const counted = own_job(launch);
  const GpuJob job = *counted;
  Byte* const to = job.slots.to + job.slots.to_offset;
  const Byte* const from = job.slots.from + job.slots.from_offset;

  const auto run = [&](auto step) { Lane(job, launch.times[blockIdx.x]).run(step, &counted->tickets); };
  const auto run_wide = [&](auto operation) {
    with_word_of(job, [&](auto word) { run(WideStep<decltype(word), decltype(operation)>(job, operation)); });
    return operation;
  };
  switch (job.loop) {
    case GpuLoop::copy:
      run_wide(Copying{to, from, job.is_non_temporal});
      break;
    case GpuLoop::write:
      run_wide(Writing{to, job.fill, job.is_non_temporal});
      break;
    case GpuLoop::read:
      atomicAdd(&counted->sum, run_wide(Reading{from, 0}).sum);
      break;
    case GpuLoop::staged_copy:
      Copying copying{to, from, false};
      with_word_of(job, [&](auto word) { run(StagedStep<decltype(word)>(job, copying)); });
  }
}

// So that queueing is not timed, and all GPUs start together.
extern "C" __global__ void hold_stream(const GpuHold hold) {
  const uint64_t begin = device_ns();
  while (*hold.released == 0) {
    if (device_ns() - begin < gpu_patience_ns) continue;
    *hold.has_given_up = 1;
    return;
  }
}

}  // namespace xferbench
