#include "perftest/commands/idle_options.hpp"

#include <algorithm>

#include "perftest/launch/launcher.hpp"
#include "perftest/plan/gpu_choice.hpp"
#include "utils/lists.hpp"

namespace xferbench {

std::vector<IdleOptions> idle_in_any_run(const Request& request, std::vector<IdleOptions> own) {
  const Options& options = request.options;
  own.insert(own.begin(),
             {{{"--threshold"},
               "without a baseline to judge against",
               [&] { return !request.baseline && request.repeats == 1; }},
              {{"--recheck-time", "--allow-other-cpu", "--allow-missing"},
               "without a baseline to judge against",
               [&] { return !request.baseline; }},
              {{"-gnpus", "-fnpu"},
               "beside --cpus or --cpu-nodes",
               [&] {
                 return !wants_gpus(options) &&
                        !(options.placement.cpus.empty() && options.placement.cpu_nodes.empty());
               }},
              {{"--point-time"},
               "beside --samples, which fixes their number",
               [&] { return options.sampling.samples.has_value(); }},
              {{"--verbose"}, "beside --json, which prints everything", [&] { return request.json; }}});
  return own;
}

IdleOptions idle_beside_memory_nodes(const Options& options) {
  return {{"--memory-type"}, "beside --mem-nodes", [&] {
            return !wants_gpus(options) && !options.placement.memory_nodes.empty();
          }};
}

std::vector<IdleOptions> idle_in_transfers(const Request& request, std::vector<IdleOptions> own) {
  const Options& options = request.options;
  const auto lacks = [](const std::vector<std::string>& given,
                        std::initializer_list<std::string_view> names) {
    return !contains(given, "all") &&
           std::ranges::none_of(names, [&](std::string_view name) { return contains(given, name); });
  };
  const auto may_default_to_mpi = [&] {
    return options.engines.empty() &&
           (!request.launch.hosts.empty() || !request.launch.mpi_arguments.empty() || find_job_rank() ||
            contains(options.tests, test_named("send")));
  };
  own.insert(
      own.begin(),
      {{{"--arena-size"}, "on hot transfers", [&] { return !contains(options.caches, CacheMode::cold); }},
       {{"--ub-size"},
        "outside --kernel staged",
        [&, lacks] { return !options.kernels.empty() && lacks(options.kernels, {"staged"}); }},
       {{"--helpers"}, "outside --engine queue", [&, lacks] { return lacks(options.engines, {"queue"}); }},
       {{"--queue-depth"},
        "outside --engine queue and sdma",
        [&, lacks] {
          return lacks(options.engines, {"queue", "sdma"}) && options.metric != Metric::issue;
        }},
       {{"--batch"},
        "under --engine cuda_copy, whose streams finish each copy before the next",
        [&] { return options.engines == std::vector<std::string>{"cuda_copy"}; }},
       {{"--mpi-threads"}, "outside --engine mpi and shmem", [&, lacks, may_default_to_mpi] {
          return lacks(options.engines, {"mpi", "shmem"}) && !may_default_to_mpi();
        }}});
  return idle_in_any_run(request, std::move(own));
}

}  // namespace xferbench
