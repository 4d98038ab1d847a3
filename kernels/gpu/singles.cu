// The kernel that takes transfers singly: to time each, or to follow each with a signal.

#include "kernels/gpu/checks.cu"
#include "kernels/gpu/steps.cu"

namespace xferbench {
namespace {

// One thread block's part in a flow. Its thread 0 signals, waits and reads the clock.
class SingleLane {
 public:
  __device__ SingleLane(const GpuJob& job, const GpuLaunch& launch)
      : job_(job),
        launch_(launch),
        index_(blockIdx.x - job.first_thread_block),
        own_((job.transfers + job.thread_blocks - 1 - index_) / job.thread_blocks),
        slot_((job.slots.first + index_) % job.slots.count) {}

  template <class Step>
  __device__ void move(Step step) {
    const GpuSingle single = job_.single;
    const bool is_timed = single == GpuSingle::time || single == GpuSingle::ask;
    for_each_transfer([&](uint64_t start, uint64_t made) {
      uint64_t begin = 0;
      if (threadIdx.x == 0 && is_timed) begin = device_ns();
      if (threadIdx.x == 0 && single == GpuSingle::answer) await(job_.mailboxes[index_].signal, made + 1);
      if (!all_go_on()) return false;
      step(start, 1);
      single == GpuSingle::time ? fence_stores(job_) : __syncthreads();
      if (threadIdx.x != 0) return true;
      if (single != GpuSingle::time) raise_signal(&job_.partners[index_].signal, made + 1, job_.leaves_gpu);
      if (single == GpuSingle::ask) await(job_.mailboxes[index_].signal, made + 1);
      if (is_timed) launch_.readings[made % kept_gpu_readings * gridDim.x + blockIdx.x] = device_ns() - begin;
      return true;
    });
  }

  __device__ void receive(unsigned long long* mismatch) {
    GpuCheck check = job_.arrival;
    check.result = mismatch;
    const uint64_t words = job_.single == GpuSingle::check ? job_.slots.stride_bytes / 8 : 0;
    for_each_transfer([&](uint64_t start, uint64_t made) {
      if (threadIdx.x == 0) await(job_.mailboxes[index_].signal, made + 1);
      if (!all_go_on()) return false;
      // From the end, which arrives last.
      for (uint64_t word = threadIdx.x; word < words; word += blockDim.x) {
        const uint64_t at = (words - 1 - word) * 8;
        Byte* const place = check.slots.to + start + at;
        compare_word(check, start + at, moved_bytes_of(check.slots, at, check.slots.to_offset),
                     load<unsigned long long>(place));
        store<unsigned long long>(place, check.blank_word, false);
      }
      return true;
    });
  }

 private:
  // The clock starts once the partner is known to run.
  template <class Take>
  __device__ void for_each_transfer(Take take) {
    GpuBlockTime& time = launch_.times[blockIdx.x];
    if (threadIdx.x == 0) {
      if (job_.mailboxes != nullptr) raise_signal(&job_.mailboxes[index_].is_running, 1, job_.leaves_gpu);
      if (job_.partners != nullptr) await(job_.partners[index_].is_running, 1);
      time = {device_ns()};
    }
#pragma unroll 1
    for (uint64_t made = 0; made < own_ && take(slot_ * job_.slots.stride_bytes, made); ++made) {
      slot_ += job_.thread_blocks;
      if (slot_ >= job_.slots.count) slot_ -= job_.slots.count;
    }
    fence_stores(job_);
    if (threadIdx.x != 0) return;
    time.end_ns = device_ns();
    time.transfers = own_;
    time.multiprocessor = multiprocessor_id();
    time.has_given_up = has_given_up_;
  }

  // It seldom looks at the clock, which would add to a short wait.
  __device__ void await(const uint64_t& signal, uint64_t value) {
    constexpr unsigned polls_between_looks = 256;
    uint64_t deadline = 0;
#pragma unroll 1
    for (unsigned polls = 1; read_signal(&signal, job_.leaves_gpu) < value; ++polls) {
      if (polls % polls_between_looks != 0) continue;
      const uint64_t now = device_ns();
      if (deadline == 0) deadline = now + job_.patience_ns;
      has_given_up_ = now > deadline;
      if (has_given_up_) return;
    }
  }

  // A barrier.
  [[nodiscard]] __device__ bool all_go_on() const {
    return __syncthreads_or(has_given_up_ ? 1 : 0) == 0;
  }

  const GpuJob& job_;
  const GpuLaunch& launch_;
  unsigned index_;
  uint64_t own_;
  uint64_t slot_;
  bool has_given_up_ = false;
};

}  // namespace

extern "C" __global__ void __launch_bounds__(most_gpu_threads, 1) move_singly(const GpuLaunch launch) {
  GpuJob* const counted = own_job(launch);
  const GpuJob job = *counted;
  SingleLane lane(job, launch);
  if (job.single == GpuSingle::await || job.single == GpuSingle::check)
    return lane.receive(&counted->mismatch);
  Copying copying{job.slots.to + job.slots.to_offset, job.slots.from + job.slots.from_offset,
                  job.is_non_temporal};
  with_word_of(job, [&](auto word) {
    if (job.loop == GpuLoop::staged_copy) return lane.move(StagedStep<decltype(word)>(job, copying));
    lane.move(WideStep<decltype(word), Copying>(job, copying));
  });
}

// For one thread. An H100's timer moves in steps of 32 ns, and that of older cards in about 1000.
extern "C" __global__ void measure_clock(GpuClock* const clock) {
  constexpr unsigned steps = 32;
  constexpr unsigned most_readings = 1U << 24;
  uint64_t least = ~uint64_t{0};
  const uint64_t first = device_ns();
  uint64_t last = first;
  unsigned readings = 0;
  for (unsigned seen = 0; seen < steps && readings < most_readings; ++readings) {
    const uint64_t now = device_ns();
    if (now == last) continue;
    least = smaller(least, now - last);
    last = now;
    ++seen;
  }
  *clock = {least, static_cast<double>(last - first) / readings};
}

}  // namespace xferbench
