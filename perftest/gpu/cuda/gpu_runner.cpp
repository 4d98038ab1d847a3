#include <algorithm>
#include <cmath>

#include "perftest/executor/transfer_runner.hpp"
#include "perftest/gpu/cuda/copy_streams.hpp"
#include "perftest/gpu/cuda/gpu_arenas.hpp"

namespace xferbench {
namespace {

// The PE's GPU makes the transfers, and times them. Their slots, warm-ups and checks are as on the CPU.
class GpuRunner final : public TransferRunner {
 public:
  explicit GpuRunner(PeResources& resources)
      : TransferRunner(resources), arenas_(resources.memory_as<GpuArenas>()) {}

 private:
  Sample time(const SampleRequest& request, const RunLimit& limit) override {
    const Point& point = *request.point;
    const Placement& placement = resources_.placement();
    FlowTiming timing{.hz = resources_.timer().hz, .flow = placement.flows_of(resources_.pe()).front()};
    const Flow& flow = placement.flows[timing.flow];
    GpuJob job = job_for(point.layout(), flow.operation == Operation::write ? pattern_words(flow.pe, true)
                                                                            : pattern_words(origin_of(flow)));
    job.to = reinterpret_cast<unsigned char*>(
        arenas_.seen_by_gpu(flow.destination.value().pe, Arena::destination));
    job.from = reinterpret_cast<unsigned char*>(arenas_.seen_by_gpu(flow.source.value().pe, Arena::source));
    job.first_slot = begin_run(request, limit.count);
    job.count = limit.count;
    job.batch = point.batch;
    job.stage_bytes = point.stage_bytes();

    // The host's clock only starts the PEs together.
    std::vector<double> times;
    resources_.stopwatch().time(1, [&](std::size_t) {
      times =
          request.kernel == nullptr ? time_copies(job) : time_kernel(*request.kernel, flow.operation, job);
    });
    if (request.kernel == nullptr && arenas_.device().has_given_up()) resources_.stopwatch().note_late();
    if (flow.operation == Operation::read &&
        arenas_.device().run("subtract_source_words", job, true).sum != 0)
      note(request.id, fmt::format("wrong data on PE {}: its loads from PE {} do not add up to the source",
                                   flow.pe, flow.peer));

    // A record has one rate of ticks, which is the host's.
    for (const double ns : times)
      timing.core_ticks.push_back(std::max<std::uint64_t>(std::llround(ns * timing.hz / 1e9), 1));
    timing.figure_seconds = timing.slowest_seconds() / static_cast<double>(limit.count);
    return resources_.stopwatch().agree(placement, {timing});
  }

  std::vector<double> time_copies(const GpuJob& job) {
    return (streams_of_copies_ ? *streams_of_copies_ : streams_of_copies_.emplace(arenas_.device()))
        .time(job);
  }

  // Every thread block's time runs from the start of the first.
  std::vector<double> time_kernel(const Kernel& kernel, Operation operation, const GpuJob& job) {
    CudaDevice& device = arenas_.device();
    const auto thread_blocks = static_cast<unsigned>(
        std::min({job.blocks, device.gpu().multiprocessors, std::uint64_t{most_thread_blocks}}));
    const char* verb = operation == Operation::read    ? "read"
                       : operation == Operation::write ? "write"
                                                       : "copy";
    const GpuResults& results = device.run_timed(fmt::format("{}_{}", verb, kernel.name), job, thread_blocks);
    const std::span spans(results.spans, thread_blocks);
    std::uint64_t begin_ns = UINT64_MAX;
    for (const auto& span : spans) begin_ns = std::min(begin_ns, span.begin_ns);
    std::vector<double> times;
    for (const auto& span : spans) times.push_back(static_cast<double>(span.end_ns - begin_ns));
    return times;
  }

  const GpuArenas& arenas_;
  std::optional<CopyStreams> streams_of_copies_;
};

}  // namespace

std::unique_ptr<Runner> make_gpu_runner(PeResources& resources) {
  return std::make_unique<GpuRunner>(resources);
}

}  // namespace xferbench
