#include <map>
#include <tuple>

#include "perftest/measure/arenas.hpp"
#include "perftest/measure/measurer.hpp"
#include "perftest/measure/sampler.hpp"
#include "perftest/measure/walker.hpp"
#include "perftest/plan/kernel_choice.hpp"
#include "utils/statistics.hpp"
#include "utils/text.hpp"

namespace xferbench {
namespace {

std::uint64_t calibrate(Walker& walker, const Kernel* kernel, double target_seconds) {
  return calibrate_loop_count(
      [&](std::uint64_t count) { return walker.run(kernel, count).sample.slowest_seconds(); },
      target_seconds);
}

std::size_t run_trial(Walker& walker, const std::vector<const Kernel*>& candidates) {
  std::vector<std::uint64_t> counts(candidates.size());
  return choose_fastest(candidates.size(), [&](std::size_t index) {
    std::uint64_t& count = counts[index];
    if (count == 0) count = calibrate(walker, candidates[index], sample_seconds / 2);
    walker.warm_up(candidates[index], count);
    return std::max(walker.run(candidates[index], count).slowest_figure(), 1e-12);
  });
}

// One active PE's side of the samples.
struct Timing {
  struct Totals {
    std::uint64_t loop_count = 0;
    std::uint64_t transfers_done = 0;
    std::uint64_t timed_transfers = 0;
    double median_figure = 0;
    double p99_seconds = 0;
    Offload offload;
  } totals;
  std::vector<double> profiled_figures;
  std::vector<std::uint64_t> median_core_ticks;
};

Timing take_samples(Walker& walker, const Kernel* kernel, const SamplingOptions& options, const Rig& rig) {
  Timing timing;
  const std::uint64_t count =
      options.loop_count ? *options.loop_count : calibrate(walker, kernel, sample_seconds);
  const std::size_t profiled = rig.active_rank_of(rig.placement().profiled().pe);
  walker.warm_up(kernel, count);
  std::vector<Reading> readings;
  for (double elapsed_seconds = 0; wants_another_sample(options, timing.profiled_figures, elapsed_seconds);) {
    Reading& reading = readings.emplace_back(walker.run(kernel, count));
    elapsed_seconds += reading.sample.wall_seconds;
    timing.profiled_figures.push_back(reading.pe_figures[profiled]);
    reading.pe_figures = {reading.pe_figures[rig.active().rank()]};
    reading.sample.pe_seconds = {};
  }
  const Reading& middle = readings[median_index(timing.profiled_figures)];
  timing.median_core_ticks = middle.sample.core_ticks;
  timing.totals = {count,
                   walker.transfers_done(),
                   walker.timed_transfers(),
                   middle.pe_figures.front(),
                   walker.p99_seconds(),
                   middle.offload};
  return timing;
}

// Collective. Runs `step` with a walker that starts from the first slot.
void walk(Rig& rig, const Point& point, const std::function<void(Walker&)>& step) {
  // A walk that may stop short of a lap would find there the lines that the one before it left.
  if (point.cache == CacheMode::cold && !point.runs_at_memory_speed()) {
    flush_arena(rig.workers(), rig.heap().first_lines(Arena::source, point.layout().arena_bytes));
  }
  rig.heap().synchronise();
  rig.world().barrier();
  rig.on_active_pes([&] {
    Walker walker(rig, point);
    step(walker);
  });
  rig.heap().synchronise();
}

// The owner of each destination checks it, which proves that the data reached its heap.
std::string check_destination(Rig& rig, const Point& point, std::uint64_t written_slots) {
  for (const Route& route : rig.placement().all_routes()) {
    if (route.destination_pe != rig.pe()) continue;
    // A latency run has checked and blanked each of its gets already, and `read` stores nothing.
    const bool is_left_blank =
        point.test->direction == Direction::from_peer && (point.is_latency() || point.test->has_one_end());
    const Expected expected{point.layout(), is_left_blank ? 0 : written_slots, route.source_pe,
                            point.test->has_one_end()};
    return (point.is_latency() ? check_and_blank_shuffled : check_and_blank)(
        rig.workers(), rig.heap().own(Arena::destination), expected, rig.pe());
  }
  return "";
}

// Collective.
void gather_figures(const Rig& rig, Timing timing, const std::vector<Timing::Totals>& totals,
                    Result& result) {
  const Point& point = result.point;
  const int profiled_pe = rig.placement().profiled().pe;
  const Timing::Totals& profiled = totals[profiled_pe];
  result.loop_count = profiled.loop_count;
  if (rig.pe() != profiled_pe) timing.profiled_figures.clear();
  result.samples = rig.world().all_gather_lists(timing.profiled_figures)[profiled_pe];
  const auto core_ticks = rig.world().all_gather_lists(timing.median_core_ticks);
  for (const Route& route : rig.placement().routes) {
    result.routes.push_back(
        {core_ticks[route.pe], rig.cluster().host_of(route.pe).timer.hz, totals[route.pe].median_figure});
  }
  if (point.is_latency()) {
    const Timer& timer = rig.cluster().host_of(profiled_pe).timer;
    result.tail = {std::max(profiled.p99_seconds, profiled.median_figure), profiled.timed_transfers,
                   static_cast<double>(timer.step_ticks) / timer.hz};
  } else if (point.engine().has_helpers) {
    result.submitting =
        submitting_of(result.profiled(), profiled.offload.submissions, profiled.offload.waiting_ticks);
  }
}

class TransferMeasurer final : public Measurer {
 public:
  using Measurer::Measurer;

 private:
  void fill(Rig& rig, const Point& /*point*/) override {
    winners_.clear();
    fill_source(rig.workers(), rig.heap().own(Arena::source), rig.pe());
  }
  void measure_on(Rig& rig, Result& result) override;

  // Null under an engine that runs no kernel.
  const Kernel* kernel_for(const Point& point, Rig& rig);

  // By cache mode, size, blocks and batch. Data types share a trial, because the candidates move bytes.
  std::map<std::tuple<CacheMode, std::uint64_t, std::uint64_t, std::uint64_t>, const Kernel*> winners_;
};

const Kernel* TransferMeasurer::kernel_for(const Point& point, Rig& rig) {
  if (point.kernel != nullptr || !point.engine().runs_kernels()) return point.kernel;
  const Kernel*& winner = winners_[{point.cache, point.size_bytes, point.blocks, point.batch}];
  if (winner != nullptr) return winner;
  const std::vector<const Kernel*> candidates = candidates_for(rig.plan(), *point.test, point.size_bytes);
  std::size_t fastest = 0;
  walk(rig, point, [&](Walker& walker) { fastest = run_trial(walker, candidates); });
  // What the losers wrote must not cover for a byte that the winner leaves out.
  blank_destination(rig.workers(), rig.heap().first_lines(Arena::destination, point.layout().arena_bytes));
  winner = candidates[rig.world().all_gather(fastest)[rig.placement().profiled().pe]];
  return winner;
}

void TransferMeasurer::measure_on(Rig& rig, Result& result) {
  const Point& point = result.point;
  const Kernel* kernel = kernel_for(point, rig);
  if (kernel != nullptr) result.kernel_used = kernel->name;

  std::vector<std::string> faults;
  if (point.test->signals()) {
    walk(rig, point, [&](Walker& walker) {
      walker.prove_signals(kernel);
      faults.push_back(walker.fault());
    });
  }
  Timing timing;
  walk(rig, point, [&](Walker& walker) {
    timing = take_samples(walker, kernel, rig.plan().sampling, rig);
    if (point.test->operation == Operation::loads) walker.check_reads();
    faults.push_back(walker.fault());
  });
  const std::vector<Timing::Totals> totals = rig.world().all_gather(timing.totals);
  const std::uint64_t written_slots =
      std::min(totals[rig.placement().profiled().pe].transfers_done, point.layout().slots);
  faults.push_back(check_destination(rig, point, written_slots));
  if (!passes_checks(rig, first_filled(faults), result)) return;
  result.verified_bytes = written_slots * point.size_bytes * point.blocks;
  gather_figures(rig, std::move(timing), totals, result);
  conclude(result);
}

}  // namespace

std::unique_ptr<Measurer> make_transfer_measurer(const Group& world, const Topology& topology,
                                                 const Plan& plan) {
  return std::make_unique<TransferMeasurer>(world, topology, plan);
}

}  // namespace xferbench
