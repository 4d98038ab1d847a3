#include "perftest/gpu/cuda/gpu_job.hpp"

#include <cmath>

#include "perftest/memory/pattern.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

constexpr std::uint64_t out_of_reach = 1ULL << 62;

// The widest word to which both ends can be aligned, and of which a transfer has a whole one.
void cut_into_words(OperationTraits traits, GpuJob& job) {
  const GpuSlots& slots = job.slots;
  const std::uint64_t lead = traits.pulls ? slots.from_offset : slots.to_offset;
  for (const unsigned bytes : {16U, 8U, 4U, 1U}) {
    job.word_bytes = bytes;
    job.head_bytes = (bytes - lead % bytes) % bytes;
    if (slots.size_bytes >= job.head_bytes + bytes &&
        (!traits.copies || slots.to_offset % bytes == slots.from_offset % bytes))
      break;
  }
  job.words = (slots.size_bytes - job.head_bytes) / job.word_bytes;
  job.edge_bytes = slots.size_bytes - job.words * job.word_bytes;
}

unsigned transfers_at_once(const GpuJob& job, unsigned threads) {
  const GpuSlots& slots = job.slots;
  // The stage runs empty at the end of a step, so those are short only where the clock or the edges need it.
  const std::uint64_t wanted =
      job.loop == GpuLoop::staged_copy
          ? (job.span_ns == 0 && job.edge_bytes == 0 ? gib : 256 * kib) / slots.stride_bytes
          : threads * (job.loop == GpuLoop::read ? read_words : copied_words) / job.words;
  // Every thread block gets some, and a step's offsets have 32 bits.
  const std::uint64_t most =
      std::min({job.transfers, slots.count, 2 * gib / slots.stride_bytes}) / job.thread_blocks;
  return std::max<std::uint64_t>(std::min(wanted, most), 1);
}

GpuSingle single_of(const Point& point, const Flow& flow, const RunLimit& limit) {
  if (flow.role == Role::answer)
    return limit.checks_arrivals ? GpuSingle::check
           : point.is_latency()  ? GpuSingle::answer
                                 : GpuSingle::await;
  if (flow.operation != Operation::put_signal) return point.is_latency() ? GpuSingle::time : GpuSingle::none;
  return point.is_latency() && !limit.checks_arrivals ? GpuSingle::ask : GpuSingle::signal;
}

}  // namespace

GpuJob job_of(const Point& point, const Flow& flow, const GpuSlots& slots, const Kernel* kernel,
              const RunLimit& limit, unsigned threads) {
  // Thread blocks that draw tickets drift apart by up to three steps each.
  constexpr std::uint64_t fewest_steps_to_draw = 4;
  const GpuShare& share = flow.gpu.value();
  GpuJob job{.slots = slots,
             .thread_blocks = static_cast<unsigned>(share.lanes(point.blocks_of(flow))),
             .transfers = limit.count > 0 ? limit.count * point.blocks_of(flow) : out_of_reach,
             .span_ns = limit.count > 0 ? 0 : static_cast<std::uint64_t>(limit.seconds * 1e9) + 1};
  if (kernel == nullptr) return job;
  if (share.takes_turns) {
    job.turn_ns = job.span_ns / job.thread_blocks;
    job.span_ns = job.turn_ns * 3 / 4 + 1;  // so that its last steps end before the next begins
  }

  const OperationTraits traits = traits_of(flow.operation);
  job.loop = !traits.copies                    ? (traits.pulls ? GpuLoop::read : GpuLoop::write)
             : kernel->on_gpu == OnGpu::staged ? GpuLoop::staged_copy
                                               : GpuLoop::copy;
  job.is_non_temporal = kernel->on_gpu == OnGpu::wide_nt;
  job.leaves_gpu = flow.awaited
                       ? point.placement->flows[*flow.awaited].gpu.value().index != share.index
                       : job.loop != GpuLoop::read &&
                             point.placement->place_of(flow, Arena::destination) != Place::gpu(share.index);
  job.stage_bytes = job.loop == GpuLoop::staged_copy ? point.stage_bytes() : 0;
  job.fill = static_cast<unsigned>(pattern_words(flow.pe, true).first);
  cut_into_words(traits, job);
  job.single = single_of(point, flow, limit);
  if (job.single != GpuSingle::none) {
    constexpr std::uint64_t slowest_ns_a_byte = 20;
    job.patience_ns = gpu_patience_ns + slowest_ns_a_byte * slots.size_bytes * job.thread_blocks;
    return job;
  }
  job.at_once = transfers_at_once(job, threads);
  job.batch = point.batch;
  const std::uint64_t lap = slots.count / job.thread_blocks;
  job.draws_tickets = job.loop != GpuLoop::staged_copy && point.cache == CacheMode::cold && job.batch == 0 &&
                      lap >= fewest_steps_to_draw * job.at_once;
  // Stores to one line that are in flight together merge, so a short lap is complete before the next.
  if (job.loop != GpuLoop::read && lap * slots.stride_bytes <= hot_gpu_bytes) {
    job.draws_tickets = false;
    job.batch = job.batch == 0 ? lap : std::min(job.batch, lap);
  }
  return job;
}

FlowTiming timing_of(const Point& point, const GpuJob& job, std::vector<GpuBlockTime> times,
                     std::uint64_t begin_ns, std::uint64_t count, double hz) {
  std::ranges::stable_sort(times, {}, &GpuBlockTime::multiprocessor);
  double even_share = 0;
  for (const GpuBlockTime& time : times)
    even_share += static_cast<double>(time.transfers) / static_cast<double>(times.size());
  FlowTiming timing{.hz = hz};
  double slowest_seconds = 0;
  double per_second = 0;
  for (const GpuBlockTime& time : times) {
    const auto seconds_until = [&](std::uint64_t ns) {
      return static_cast<double>(
                 std::max<std::uint64_t>(ns - (job.turn_ns > 0 ? time.begin_ns : begin_ns), 1)) *
             1e-9;
    };
    slowest_seconds = std::max(slowest_seconds, seconds_until(time.end_ns));
    double pace = static_cast<double>(time.transfers) / seconds_until(time.end_ns);
    // Past the span's end it may have had the machine to itself.
    if (time.in_span_transfers > 0)
      pace = std::min(pace, static_cast<double>(time.in_span_transfers) / seconds_until(time.in_span_ns));
    per_second += pace;
    // A faster one draws more transfers, so its time is that of an even share at its own pace.
    timing.core_ticks.push_back(std::max<std::uint64_t>(std::llround(even_share / pace * hz), 1));
  }
  const double bytes_per_second = per_second * static_cast<double>(job.slots.size_bytes);
  timing.moved_bytes = bytes_per_second * static_cast<double>(job.span_ns) * 1e-9;
  const double at_once = job.turn_ns > 0 ? 1 / static_cast<double>(times.size()) : 1;
  timing.figure_seconds = count > 0
                              ? slowest_seconds / static_cast<double>(count)
                              : static_cast<double>(point.transfer_bytes()) / (at_once * bytes_per_second);
  return timing;
}

}  // namespace xferbench
