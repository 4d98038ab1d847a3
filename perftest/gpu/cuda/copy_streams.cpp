#include "perftest/gpu/cuda/copy_streams.hpp"

#include <algorithm>

namespace xferbench {

CopyStreams::CopyStreams(CudaDevice& device)
    : device_(device),
      release_flag_(SharedMemory::create(1, PageSource::small)),
      flag_for_gpu_(CudaDevice::pin(release_flag_.bytes(), resources_)),
      gate_(open()) {}

CopyStreams::Stream CopyStreams::open() {
  Stream opened;
  check_cuda(cuda().cuStreamCreate(&opened.stream, CU_STREAM_NON_BLOCKING), "making a stream");
  resources_.add([opened] { return cuda().cuStreamDestroy(opened.stream); });
  check_cuda(cuda().cuEventCreate(&opened.event, CU_EVENT_DEFAULT), "making an event");
  resources_.add([opened] { return cuda().cuEventDestroy(opened.event); });
  return opened;
}

std::vector<double> CopyStreams::time_some(const GpuJob& job, std::uint64_t done, std::uint64_t count) {
  auto& is_released = *reinterpret_cast<volatile char*>(release_flag_.bytes().data());
  is_released = 0;
  device_.hold(gate_.stream, flag_for_gpu_);
  check_cuda(cuda().cuEventRecord(gate_.event, gate_.stream), "recording an event");
  for (std::uint64_t block = 0; block < job.blocks; ++block) {
    const auto& [stream, end] = streams_[block];
    check_cuda(cuda().cuStreamWaitEvent(stream, gate_.event, 0), "waiting for an event");
    for (std::uint64_t index = done; index < done + count; ++index) {
      const std::uint64_t at =
          block * job.region_bytes + (job.first_slot + index) % job.slots * job.stride_bytes;
      check_cuda(
          cuda().cuMemcpyAsync(device_address(job.to + job.to_offset + at),
                               device_address(job.from + job.from_offset + at), job.size_bytes, stream),
          "queueing a copy");
    }
    check_cuda(cuda().cuEventRecord(end, stream), "recording an event");
  }
  is_released = 1;
  std::vector<double> times;
  for (std::uint64_t block = 0; block < job.blocks; ++block) {
    check_cuda(cuda().cuStreamSynchronize(streams_[block].stream), "a copy");
    float milliseconds = 0;
    check_cuda(cuda().cuEventElapsedTime(&milliseconds, gate_.event, streams_[block].event),
               "reading an event");
    times.push_back(1e6 * milliseconds);
  }
  return times;
}

std::vector<double> CopyStreams::time(const GpuJob& job) {
  constexpr std::uint64_t most_queued =
      256;  // a full queue would block, while the hold waits for this thread
  while (streams_.size() < job.blocks) streams_.push_back(open());
  const std::uint64_t at_once = most_queued / job.blocks;
  std::vector<double> times{0};
  for (std::uint64_t done = 0; done < job.count; done += at_once) {
    const double before = std::ranges::max(times);
    times = time_some(job, done, std::min(at_once, job.count - done));
    for (double& one : times) one += before;
  }
  return times;
}

}  // namespace xferbench
