#include "perftest/gpu/cuda/gpu_mover.hpp"

#include "perftest/executor/latency_probe.hpp"
#include "perftest/executor/pe_resources.hpp"
#include "perftest/gpu/cuda/copy_streams.hpp"
#include "perftest/gpu/cuda/gpu_job.hpp"
#include "perftest/gpu/cuda/gpu_routine.hpp"
#include "perftest/plan/gpu_choice.hpp"
#include "perftest/plan/stream.hpp"
#include "utils/error.hpp"
#include "utils/lists.hpp"

namespace xferbench {
namespace {

class GpuMover final : public Mover {
 public:
  GpuMover(const CudaHeap& heap, PeResources& resources, const Point& point)
      : resources_(resources), point_(point), needs_hold_(needs_hold(*point.placement)) {
    const Placement& placement = *point.placement;
    for (const Stream& stream : streams_of(point)) {
      const Flow& flow = placement.flows[stream.flow];
      if (placement.process_of(flow) != resources.pe()) continue;
      CudaDevice& device = heap.device(flow.gpu.value().index);
      GpuSlots slots = slots_of(stream.layout);
      if (flow.destination && flow.operation != Operation::read)
        slots.to =
            heap.address_of(device, flow.destination.value(), Arena::destination) + stream.destination_start;
      if (flow.source && flow.operation != Operation::write)
        slots.from = heap.address_of(device, flow.source.value(), Arena::source) + stream.source_start;
      flows_.push_back({stream, flow, device, slots});
      append_once(devices_, &device);
    }
  }

  void start_at(const std::function<std::uint64_t(const Layout&)>& first_slot) override {
    for (GpuFlow& one : flows_) one.slots.first = first_slot(one.stream.layout);
  }

  Sample run(const Kernel* kernel, const RunLimit& limit) override {
    try {
      return take_sample(kernel, limit);
    } catch (const Error&) {
      // A fault on the GPU shows in whichever call of the driver comes next.
      for (const GpuFlow& one : flows_) {
        if (calls_routine(one)) blame_routine_for_fault(*point_.kernel, one.device, one.slots.size_bytes);
      }
      throw;
    }
  }

  std::string check_reads() override {
    for (const GpuFlow& one : flows_) {
      if (one.job.single == GpuSingle::check) return early_signal(one);
      if (one.flow.operation != Operation::read) continue;
      GpuCheck check = check_of(one.job.slots, pattern_words(origin_of(one.flow)), one.stream.source_start);
      check.transfers = one.made_in_run;
      check.times = one.job.draws_tickets ? nullptr : one.device.own_times() + one.job.first_thread_block;
      check.thread_blocks = one.job.thread_blocks;
      if (finished_job(one).sum != one.device.run(CheckKernel::add_source, check))
        return fmt::format(
            "wrong data on GPU {}: its loads from {} do not add up to the source", one.device.gpu().index,
            describe_end(resources_.plan().cluster, *point_.placement, one.flow, Arena::source));
    }
    return "";
  }

  [[nodiscard]] std::vector<RegionProgress> progress() const override {
    std::vector<RegionProgress> regions;
    regions.reserve(flows_.size());
    for (const GpuFlow& one : flows_) regions.push_back({one.stream.flow, 0, one.made});
    return regions;
  }

 private:
  struct GpuFlow {
    Stream stream;
    const Flow& flow;
    CudaDevice& device;
    GpuSlots slots;  // of its next run
    std::uint64_t made = 0;
    // Of its last run.
    GpuJob job;
    std::optional<CopyStreams> copies;
    std::uint64_t made_in_run = 0;
  };

  Sample take_sample(const Kernel* kernel, const RunLimit& limit) {
    for (CudaDevice* device : devices_) make_jobs(*device, kernel, limit);
    introduce_partners();
    for (CudaDevice* device : devices_) load(*device);
    has_launched_ = false;
    arm();
    bool is_in_time = true;
    resources_.stopwatch().time(
        1,
        [&](std::size_t) {
          is_in_time = release_and_finish();
          while (has_more()) {
            arm();
            is_in_time = release_and_finish() && is_in_time;
          }
        },
        limit.count == 0);
    if (!is_in_time) resources_.stopwatch().note_late();
    std::vector<FlowTiming> timings;
    for (const CudaDevice* device : devices_) collect(*device, limit.count, timings);
    Sample sample = resources_.stopwatch().agree(*point_.placement, std::move(timings));
    sample.tail = std::exchange(tail_, {});
    return sample;
  }

  [[nodiscard]] bool calls_routine(const GpuFlow& one) const {
    return one.flow.engine->queues_routines() && one.flow.kernel == nullptr && point_.kernel != nullptr &&
           point_.kernel->is_users();
  }

  [[nodiscard]] GpuRoutine* routine_for(const GpuFlow& one, std::size_t first_stream) const {
    if (!calls_routine(one)) return nullptr;
    return &GpuRoutine::ready_for(
        *point_.kernel, one.device,
        {first_stream, one.job.thread_blocks,
         check_of(one.slots, pattern_words(origin_of(one.flow)), one.stream.source_start),
         point_.placement->place_of(one.flow, Arena::source),
         point_.placement->place_of(one.flow, Arena::destination)});
  }

  static GpuJob finished_job(const GpuFlow& one) {
    const std::vector<GpuJob> jobs = one.device.finished_jobs();
    return *std::ranges::find(jobs, one.job.first_thread_block, &GpuJob::first_thread_block);
  }

  [[nodiscard]] std::string early_signal(const GpuFlow& waiter) const {
    const Flow& sender = point_.placement->flows[waiter.flow.awaited.value()];
    const std::string wrong = describe_gpu_mismatch(
        finished_job(waiter).mismatch, {waiter.stream.layout, 0, origin_of(sender)}, waiter.flow.pe);
    return wrong.empty()
               ? ""
               : fmt::format("when the signal came to GPU {} there was {}", waiter.device.gpu().index, wrong);
  }

  void make_jobs(CudaDevice& device, const Kernel* chosen, const RunLimit& limit) {
    unsigned thread_blocks = 0;
    std::size_t streams = 0;
    for (GpuFlow& one : flows_) {
      if (&one.device != &device) continue;
      const Kernel* kernel = one.flow.kernel_in(chosen);
      one.job = job_of(point_, one.flow, one.slots, kernel, limit, device.threads());
      if (kernel == nullptr) {
        one.copies.emplace(device, streams, one.job, routine_for(one, streams));
        streams += one.job.thread_blocks;
      } else {
        one.job.first_thread_block = std::exchange(thread_blocks, thread_blocks + one.job.thread_blocks);
      }
    }
  }

  // Each thread block of a flow that signals has one of the flow that waits.
  void introduce_partners() {
    for (GpuFlow& waiter : flows_) {
      if (!waiter.flow.awaited || waiter.job.single == GpuSingle::signal) continue;
      GpuFlow& sender =
          *std::ranges::find(flows_, waiter.flow.awaited, [](const GpuFlow& one) { return one.stream.flow; });
      sender.job.partners = waiter.job.mailboxes = waiter.device.mailboxes() + waiter.job.first_thread_block;
      waiter.job.arrival =
          check_of(sender.slots, pattern_words(origin_of(sender.flow)), sender.stream.source_start);
    }
  }

  void load(CudaDevice& device) const {
    std::vector<GpuJob> jobs;
    for (const GpuFlow& one : flows_) {
      if (&one.device == &device && !one.copies) jobs.push_back(one.job);
    }
    device.load(jobs);
  }

  [[nodiscard]] bool has_more() const {
    return std::ranges::any_of(flows_,
                               [](const GpuFlow& one) { return one.copies && one.copies->has_more(); });
  }

  void arm() {
    for (CudaDevice* device : devices_) {
      if (needs_hold_) device->hold();
      if (!has_launched_) device->launch_jobs();
    }
    has_launched_ = true;
    for (GpuFlow& one : flows_) {
      if (one.copies) one.copies->queue_ahead();
    }
  }

  // Returns whether all has started at the release, and nothing sooner.
  bool release_and_finish() {
    for (CudaDevice* device : devices_) device->release();
    for (bool is_busy = true; std::exchange(is_busy, false);) {
      for (GpuFlow& one : flows_) is_busy = (one.copies && one.copies->poll()) || is_busy;
    }
    if (std::ranges::count_if(devices_, [](CudaDevice* device) { return !device->finish(); }) == 0)
      return true;
    for (GpuFlow& one : flows_) {
      if (one.copies) one.copies->note_lost_hold();
    }
    return false;
  }

  void collect(const CudaDevice& device, std::uint64_t count, std::vector<FlowTiming>& timings) {
    const std::vector<GpuBlockTime> launched = device.times();
    if (std::ranges::any_of(launched, &GpuBlockTime::has_given_up))
      fail(
          "GPU {} gave up waiting for a signal.\nBoth ends must run at once: end other jobs on the GPUs, and "
          "lift any limit of MPS on their multiprocessors.",
          device.gpu().index);
    const std::uint64_t begin_ns =
        launched.empty() ? 0 : std::ranges::min(launched, {}, &GpuBlockTime::begin_ns).begin_ns;
    for (GpuFlow& one : flows_) {
      if (&one.device != &device) continue;
      const std::vector<GpuBlockTime> times =
          one.copies ? copy_times(one, count)
                     : std::vector(&launched[one.job.first_thread_block],
                                   &launched[one.job.first_thread_block] + one.job.thread_blocks);
      timings
          .emplace_back(
              timing_of(point_, one.job, times, one.copies ? 0 : begin_ns, count, resources_.timer().hz))
          .flow = one.stream.flow;
      if (one.job.single == GpuSingle::time || one.job.single == GpuSingle::ask)
        enter_latencies(one, times, launched.size(), timings.back());
      one.made_in_run = 0;
      for (const GpuBlockTime& time : times) one.made_in_run += time.transfers;
      one.made += one.made_in_run;
      one.slots.first = (one.slots.first + one.made_in_run) % one.slots.count;
    }
  }

  void enter_latencies(const GpuFlow& one, const std::vector<GpuBlockTime>& times, std::size_t columns,
                       FlowTiming& timing) {
    const GpuClock& clock = one.device.clock();
    TimedTransfers timed{{}, 1e9, clock.step_ns, clock.reading_ns, one.job.single == GpuSingle::ask};
    const auto rows_of = [&](std::size_t lane) { return std::min(times[lane].transfers, kept_gpu_readings); };
    const std::vector<std::uint64_t> readings = one.device.readings(rows_of(0));
    for (std::size_t lane = 0; lane < times.size(); ++lane) {
      for (std::uint64_t row = 0; row < rows_of(lane); ++row)
        timed.ticks.add(readings[row * columns + one.job.first_thread_block + lane]);
    }
    timing.figure_seconds = timed.median_seconds();
    if (timing.flow != point_.placement->profiled_flow) return;
    tail_ = timed.tail();
    tail_.gpu_step_ns = clock.step_ns;
  }

  // The driver may serve the streams of one route in turn. So in a run of a count, a flow lasts until all
  // those on its route are done, or the first would seem to have had no rival.
  [[nodiscard]] std::vector<GpuBlockTime> copy_times(const GpuFlow& own, std::uint64_t count) const {
    const auto route_of = [&](const GpuFlow& one) {
      return std::tuple(&one.device, point_.placement->place_of(one.flow, Arena::source),
                        point_.placement->place_of(one.flow, Arena::destination));
    };
    std::vector<GpuBlockTime> times = own.copies.value().times();
    for (const GpuFlow& other : flows_) {
      if (count == 0 || &other == &own || !other.copies || route_of(other) != route_of(own)) continue;
      const std::uint64_t end_ns = std::ranges::max(other.copies->times(), {}, &GpuBlockTime::end_ns).end_ns;
      for (GpuBlockTime& time : times) time.end_ns = std::max(time.end_ns, end_ns);
    }
    return times;
  }

  PeResources& resources_;
  const Point& point_;
  bool needs_hold_;
  std::deque<GpuFlow> flows_;
  std::vector<CudaDevice*> devices_;
  bool has_launched_ = false;  // in this run
  Tail tail_;
};

}  // namespace

bool needs_hold(const Placement& placement) {
  const Flow& first = placement.flows.front();
  return !first.gpu || std::ranges::any_of(placement.flows, [&](const Flow& flow) {
    return !flow.gpu || !flow.engine->runs_kernels || flow.gpu->index != first.gpu.value().index ||
           placement.process_of(flow) != placement.process_of(first);
  });
}

std::unique_ptr<Mover> make_gpu_mover(const CudaHeap& heap, PeResources& resources, const Point& point) {
  return std::make_unique<GpuMover>(heap, resources, point);
}

}  // namespace xferbench
