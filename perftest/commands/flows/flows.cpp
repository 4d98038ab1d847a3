#include "perftest/commands/flows/flows.hpp"

#include <climits>

#include "perftest/commands/idle_options.hpp"
#include "perftest/commands/shared_options.hpp"
#include "perftest/commands/values.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

struct FlowsRequest : Request {
  FlowsOptions asked;

  // One for each CPU node of each host, or for each GPU. Hosts that are only paired need one each.
  [[nodiscard]] int pes_on(const Machine& machine) const {
    if (!asked.listed.empty()) return std::max(static_cast<int>(asked.listed.size()), 2);
    const PlacementOptions& where = options.placement;
    if (pes_given) return where.pes;
    int pes = static_cast<int>(
        std::max({where.cpus.size(), where.cpu_nodes.size(), where.memory_nodes.size(), where.gpus.size()}));
    const bool only_pairs = asked.patterns.size() == 1 && asked.patterns.front()->name == "pairs";
    const std::size_t movers =
        machine.gpus.empty() ? machine.default_cpu_nodes().size() : machine.gpus.size();
    const int nodes = std::min(static_cast<int>(movers), where.node_count.value_or(INT_MAX));
    if (pes == 0 && launch.hosts.empty()) pes = nodes;
    for (const std::string& host : pes == 0 ? launch.hosts : std::vector<std::string>()) {
      const std::vector<std::string> parts = split(host, ':');
      pes += parts.size() > 1 ? static_cast<int>(parse_integer(parts[1], 1, most_pes))
             : only_pairs     ? 1
                              : nodes;
    }
    for (const FlowPattern* pattern : asked.patterns) pes = std::max(pes, pattern->fewest_pes);
    return std::clamp(pes, 2, static_cast<int>(most_pes));
  }
};

OptionGroup flow_options(FlowsRequest& request) {
  FlowsOptions& asked = request.asked;
  OptionGroup group = transfer_options(request, "2^20 alone").without({"-t,--test-type"});
  group.reword(
      "-b,--block-size",
      "Blocks per PE, shared out evenly among its flows; of a listed flow, unless it says. Default: all the "
      "physical cores.");
  group.options.insert(
      group.options.begin(),
      {{"FLOW", "[FLOW...]",
        "cores=NODE, cpus=0-3+8 or gpu=N, then from=END, to=END and perhaps blocks=N or engine=cuda_copy, "
        "with commas between them. "
        "An END is a node, gpuN or none: from=none only stores, and to=none only loads. All run at once.",
        [&](const Values& values) {
          asked.listed = parse_flows(values);
          request.options.looks_for_gpus =
              std::ranges::any_of(asked.listed, [](const ListedFlow& one) { return one.gpu.has_value(); });
        }},
       {"--pattern", "LIST",
        "local, fan-out, fan-in, all-to-all, halo, relay, pairs, to-host, from-host; see `xferbench list`. "
        "Default: local.",
        [&](const Values& values) {
          asked.patterns = parse_rows(values[0], all_patterns());
          if (std::ranges::any_of(asked.patterns, &FlowPattern::joins_host_and_gpu))
            request.options.looks_for_gpus = true;
        }},
       flag_option("--same-lines",
                   "Readers of one node read the same lines, so a cache that they share may serve them.",
                   asked.same_lines),
       {"--each-alone", "", "Measure every flow alone. Default: of many, one for all that are symmetric.",
        [&](const Values&) { asked.each_alone = true; }}});
  return group;
}

}  // namespace

Command flows_command(std::span<const Kernel> kernels) {
  const auto request = std::make_shared<FlowsRequest>();
  OptionGroup method = method_options(*request, kernels);
  method.reword("--loop-count",
                "A sample lasts until the slowest flow's blocks have made about N transfers. Default: 8, and "
                "2 ms or more.");
  OptionGroup engines = engine_options(*request).without({"--metric"});
  engines.reword(
      "--batch",
      "Also wait for completion every N transfers. Default: 0, which waits about 20 times a sample.");
  OptionGroup where =
      placement_options_with_counts(*request, 1, "one for each CPU node or GPU, and at least 2.");
  where.options.push_back(gpus_option(*request, "The GPUs of a pattern, in PE order. Default: all."));
  return {"flows",
          "How fast are these transfers at once, and what does each cost the others?",
          {flow_options(*request), method, engines, where, launch_options(*request), output_options(*request),
           repeat_options(*request)},
          {"xferbench flows", "xferbench flows --pattern fan-out,all-to-all -pes 2,4,8",
           "xferbench flows cores=1,from=16,to=17 cores=2,from=16,to=none,blocks=8",
           "xferbench flows gpu=0,from=gpu0,to=0,engine=cuda_copy cores=0,from=0,to=none",
           "xferbench flows --pattern pairs --hosts n01,n02,n03,n04"},
          measuring(request,
                    {"flows", kernels,
                     [request](Options options, Cluster cluster, auto table) {
                       return plan_flows(std::move(options), request->asked, std::move(cluster), table);
                     },
                     flows_view(), [request](const Machine& machine) { return request->pes_on(machine); }}),
          idle_in_transfers(*request)};
}

}  // namespace xferbench
