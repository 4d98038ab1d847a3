#include "perftest/plan/planning.hpp"

#include <utility>

#include "perftest/plan/caveats.hpp"
#include "perftest/plan/engine_choice.hpp"
#include "perftest/plan/gpu_choice.hpp"
#include "perftest/plan/kernel_choice.hpp"
#include "perftest/plan/key.hpp"
#include "utils/error.hpp"
#include "utils/lists.hpp"
#include "utils/machine/memory_kinds.hpp"

namespace xferbench {

Plan start_plan(const Options& options, Cluster cluster, std::span<const Kernel> kernels) {
  if (options.placement.profiled_pe >= cluster.pes()) {
    refuse("--prof-pe (or SHMEM_CYCLE_PROF_PE): there is no PE {}.\nChoose a PE from 0 to {}, or raise -pes.",
           options.placement.profiled_pe, cluster.pes() - 1);
  }
  require_gpus(options, cluster);
  for (const Test* test : options.tests) {
    const OperationTraits traits = traits_of(test->operation);
    if (traits.is_plain && !traits.copies && options.metric != Metric::bandwidth)
      refuse("--metric {}: {} is a bound on bandwidth, and completes no transfer.\nUse -t put or -t get.",
             name_of(options.metric), test->name);
  }
  if (options.sampling.samples && (options.sampling.precision || options.sampling.max_seconds))
    refuse(
        "--samples fixes the number of samples, so --precision and --max-time can add none.\nGive only one "
        "of the two.");
  Plan plan{.cluster = std::move(cluster),
            .pages = options.pages,
            .sampling = options.sampling,

            .profiled_pe = options.placement.profiled_pe,
            .queue_depth = options.queue.depth};
  if (contains(options.kernels, "all")) plan.all_of.emplace_back(key::kernel);
  if (contains(options.engines, "all")) plan.all_of.emplace_back(key::engine);
  for (const std::uint64_t size : options.sizes) {
    for (const DataType* datatype : options.datatypes) {
      if (size % datatype->bytes != 0)
        refuse("--size {}: that is no whole number of {} elements.\nUse a multiple of {}, or -d int8.", size,
               datatype->name, datatype->bytes);
    }
  }
  if (options.metric == Metric::issue && !options.batches.empty())
    plan.notes.emplace_back("--batch has no effect on the time to issue.");
  if (options.metric == Metric::latency && !options.batches.empty() &&
      options.batches != std::vector<std::uint64_t>{0}) {
    plan.notes.emplace_back(
        "--batch has no effect on latency: each transfer is complete before the next starts.");
  }
  for (const EngineChoice& engine : choose_engines(options, plan.cluster)) {
    if (engine.kind->runs_kernels || (options.kernels.empty() && options.ub_kib.empty())) continue;
    if (engine.kind->queues_routines() && std::ranges::any_of(options.kernels, names_a_library)) continue;
    plan.notes.push_back(fmt::format(
        "--kernel and --ub-size have no effect under the {} engine, which runs none of our kernels.",
        engine.kind->name));
  }
  for (Host& host : plan.cluster.hosts) classify_memory(host.machine, options.placement.hbm_nodes);
  offer_kernels(kernels, plan);
  return plan;
}

void require_something_to_measure(const Plan& plan, std::string_view options) {
  for (const Series& series : plan.series) {
    for (const auto& point : series.points) {
      if (skip_reason(*point).empty()) return;
    }
  }
  refuse("nothing is left to measure: {}.\nChange {}.", skip_reason(*plan.series.front().points.front()),
         options);
}

}  // namespace xferbench
