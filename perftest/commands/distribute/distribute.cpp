#include "perftest/commands/distribute/distribute.hpp"

#include <algorithm>

#include "perftest/commands/idle_options.hpp"
#include "perftest/commands/shared_options.hpp"
#include "perftest/commands/values.hpp"

namespace xferbench {
namespace {

struct DistributeRequest : Request {
  DistributeOptions asked;
  bool size_given = false;

  // What the user has set holds, whether it comes before the preset or after.
  void apply_preset(std::string_view name) {
    const bool is_first = parse_name(name, {"lx2-case1", "lx2-case2"}) == 0;
    if (!size_given) asked.sizes = {is_first ? 1'600'000'000U : 2'560'000'000U};
    asked.is_lx2_experiment = true;
    if (!pes_given) options.placement.pes = 8;
  }
};

std::vector<IdleOptions> idle_in_strategies(const DistributeRequest& request) {
  const auto outside = [&](std::vector<std::string> options, const std::vector<std::string>& strategies) {
    return IdleOptions{std::move(options), "outside --strategy " + join(strategies, ", "),
                       [&asked = request.asked, strategies] {
                         return !asked.strategies.empty() &&
                                std::ranges::none_of(asked.strategies, [&](const Strategy* one) {
                                  return contains(strategies, one->name);
                                });
                       }};
  };
  return {outside({"--tile", "--buffers"}, {"tiles", "ibcast", "relay", "queue", "sdma"}),
          outside({"--kernel"}, {"copy", "tiles", "relay", "queue"}),
          outside({"--fanout"}, {"relay"}),
          outside({"--copy-threads"}, {"tiles"}),
          outside({"--helpers"}, {"queue"}),
          outside({"--queue-depth"}, {"queue", "sdma"}),
          {{"--mpi-threads"}, "on one host", [&] {
             return request.launch.hosts.empty() && request.launch.mpi_arguments.empty() && !find_job_rank();
           }}};
}

OptionGroup distribution_options(DistributeRequest& request) {
  DistributeOptions& asked = request.asked;
  return {
      "What to distribute, and how (a LIST is comma-separated, and each value is measured)",
      {{"--size", "LIST",
        "Sizes of the FP64 buffer on PE 0, such as 1.6GB. Each gets a ranking. Default: 1GB.",
        [&](const Values& values) {
          asked.sizes = sorted(parse_list(values[0], parse_size));
          request.size_given = true;
        }},
       {"--passes", "N", "How often every PE consumes all of it. Default: 1.",
        [&](const Values& values) { asked.passes = parse_integer(values[0], 1, 1'000'000); }},
       {"--work", "LIST", "Further multiply-adds for each element, for transfers to hide behind. Default: 0.",
        [&](const Values& values) { asked.works = parse_integers(values[0], 0, 1'000'000); }},
       {"--strategy", "LIST",
        "local, direct, copy, tiles, bcast, ibcast, relay, queue, sdma; see `xferbench list`. Default: all.",
        [&](const Values& values) {
          asked.strategies = parse_rows(values[0], all_strategies);
          asked.wants_all = contains(
              parse_list(values[0], [](std::string_view name) { return to_lower(trim(name)); }), "all");
        }},
       {"--tile", "LIST", "Sizes of a tile. Default: 64KiB,512KiB,4MiB; for queue and sdma, 4MiB,32MiB.",
        [&](const Values& values) { asked.tile_bytes = parse_list(values[0], parse_size); }},
       {"--buffers", "LIST", "Tiles that a PE holds at once; 2 is double buffering. Default: 2,4.",
        [&](const Values& values) { asked.buffers = parse_integers(values[0], 1, most_buffers); }},
       {"--fanout", "LIST", "Children of each PE in the relay; 1 is a chain. Default: 2.",
        [&](const Values& values) { asked.fanouts = parse_integers(values[0], 1, most_pes); }},
       {"--copy-threads", "N", "The cores of a PE that copy under tiles. Default: half.",
        [&](const Values& values) { asked.copy_threads = parse_integer(values[0], 1, most_blocks); }},
       {"--preset", "NAME",
        "lx2-case1 (1.6GB) or lx2-case2 (2.56GB), each with 8 PEs of up to 36 blocks, and with sdma among "
        "the strategies.",
        [&](const Values& values) { request.apply_preset(values[0]); }}}};
}

}  // namespace

Command distribute_command(std::span<const Kernel> kernels) {
  const auto request = std::make_shared<DistributeRequest>();
  OptionGroup blocks =
      transfer_options(*request, "")
          .without({"-t,--test-type", "-d,--datatype", "-e,--exponent", "--exponent-range", "--size"});
  blocks.title = "The cores of each PE";
  OptionGroup queue = engine_options(*request).without({"--engine", "--metric", "--batch"});
  queue.title = "The queue and sdma strategies";
  queue.reword("--helpers",
               "CPU cores of each PE that make its copies. Default: a quarter of its cores, at most 8.");
  return {
      "distribute",
      "What is the fastest way to get one buffer to every PE?",
      {distribution_options(*request), blocks, queue,
       method_options(*request, kernels).without({"--cache", "--arena-size", "--ub-size", "--loop-count"}),
       placement_options_with_counts(*request, 2, "2."), launch_options(*request), output_options(*request),
       repeat_options(*request)},
      {"xferbench distribute",
       "xferbench distribute --size 256MB --work 8 --strategy local,tiles,relay --tile 96KiB,1MiB",
       "xferbench distribute --preset lx2-case1 --dry-run"},
      measuring(request, {"distribute", kernels,
                          [request](Options options, Cluster cluster, auto table) {
                            return plan_distribute(std::move(options), request->asked, std::move(cluster),
                                                   table);
                          },
                          distribute_view()}),
      idle_in_any_run(*request, idle_in_strategies(*request))};
}

}  // namespace xferbench
