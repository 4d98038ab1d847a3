#include "perftest/gpu/cuda/copy_streams.hpp"

#include <algorithm>
#include <cmath>

#include "utils/units.hpp"

namespace xferbench {
namespace {

constexpr std::size_t groups_ahead = std::tuple_size_v<decltype(CopyStream::ends)>;

}  // namespace

CopyStreams::CopyStreams(CudaDevice& device, std::size_t first_stream, const GpuJob& job, GpuRoutine* routine)
    : device_(device),
      job_(job),
      routine_(routine),
      each_(job.transfers / job.thread_blocks),
      times_(job.thread_blocks) {
  for (unsigned block = 0; block < job.thread_blocks; ++block)
    streams_.push_back(&device.copy_stream(first_stream + block));
}

// In a span, a group is short against that, and long against the cost of its event.
std::uint64_t CopyStreams::copies_in_a_group() const {
  const std::uint64_t most =
      (routine_ != nullptr ? routine_->most_queued() : most_queued_copies) / job_.thread_blocks;
  const std::uint64_t in_span =
      std::min(4 * mib / job_.slots.size_bytes / job_.thread_blocks, most / (groups_ahead + 1));
  return std::max<std::uint64_t>(job_.span_ns == 0 ? most : in_span, 1);
}

void CopyStreams::note_lost_hold() {
  if (routine_ != nullptr) routine_->queue_fewer();
}

void CopyStreams::queue_group() {
  const GpuSlots& slots = job_.slots;
  for (const std::uint64_t end = std::min(queued_ + copies_in_a_group(), each_); queued_ < end; ++queued_) {
    for (std::size_t block = 0; block < streams_.size(); ++block) {
      const std::uint64_t at =
          (slots.first + queued_ * streams_.size() + block) % slots.count * slots.stride_bytes;
      unsigned char* to = slots.to + slots.to_offset + at;
      const unsigned char* from = slots.from + slots.from_offset + at;
      CUstream stream = streams_[block]->stream;
      if (routine_ != nullptr) {
        routine_->queue(to, from, slots.size_bytes, stream);
      } else {
        check_cuda(cuda().cuMemcpyAsync(device_address(to), device_address(from), slots.size_bytes, stream),
                   "queueing a copy");
      }
    }
  }
  const Group& group = under_way_.emplace_back(Group{groups_++ % groups_ahead, queued_});
  for (const CopyStream* one : streams_)
    check_cuda(cuda().cuEventRecord(one->ends.at(group.event), one->stream), "recording an event");
}

void CopyStreams::queue_ahead() {
  device_.make_current();
  earlier_ns_ = std::ranges::max(times_, {}, &GpuBlockTime::end_ns).end_ns;
  for (const CopyStream* one : streams_)
    check_cuda(cuda().cuStreamWaitEvent(one->stream, device_.start_event(), 0), "waiting for an event");
  while (under_way_.size() < (job_.span_ns == 0 ? 1 : groups_ahead)) queue_group();
}

bool CopyStreams::poll() {
  if (under_way_.empty()) return false;
  device_.make_current();
  const Group group = under_way_.front();
  for (const CopyStream* one : streams_) {
    const CUresult result = cuda().cuEventQuery(one->ends.at(group.event));
    if (result == CUDA_ERROR_NOT_READY) return true;
    check_cuda(result, "a copy");
  }
  under_way_.pop_front();
  bool is_in_span = true;
  for (std::size_t block = 0; block < streams_.size(); ++block) {
    float milliseconds = 0;
    check_cuda(cuda().cuEventElapsedTime(&milliseconds, device_.start_event(),
                                         streams_[block]->ends.at(group.event)),
               "reading an event");
    GpuBlockTime& time = times_[block];
    time.end_ns = earlier_ns_ + std::llround(1e6 * milliseconds);
    time.transfers = group.queued;
    is_in_span = is_in_span && time.end_ns <= job_.span_ns;
    if (time.end_ns <= job_.span_ns)
      std::tie(time.in_span_ns, time.in_span_transfers) = std::tie(time.end_ns, time.transfers);
  }
  if (is_in_span && job_.span_ns > 0) queue_group();
  return !under_way_.empty();
}

}  // namespace xferbench
