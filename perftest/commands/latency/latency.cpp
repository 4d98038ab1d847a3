#include "perftest/commands/latency/latency.hpp"

#include <cmath>
#include <numeric>

#include "perftest/commands/idle_options.hpp"
#include "perftest/commands/latency/latency_files.hpp"
#include "perftest/commands/shared_options.hpp"
#include "perftest/commands/values.hpp"
#include "perftest/launch/verdict_files.hpp"
#include "utils/error.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

struct LatencyRequest : Request {
  LatencyOptions asked;
};

double parse_load(std::string_view text) {
  text = trim(text);
  return parse_decimal(text.substr(0, text.size() - (text.ends_with('%') ? 1 : 0)), 0, 100);
}

OptionGroup latency_options(LatencyRequest& request) {
  LatencyOptions& asked = request.asked;
  return {
      "What to measure (a LIST is comma-separated, and each value is measured)",
      {{"--mode", "LIST",
        "ladder: by working set. load: against the bandwidth that other cores draw. pairs: core to core. "
        "Default: all.",
        [&](const Values& values) {
          asked.modes = to_lower(trim(values[0])) == "all" ? LatencyOptions().modes
                                                           : parse_list(values[0], parse_enum<LatencyMode>);
        }},
       {"--working-set", "LIST",
        "The ladder's sizes, such as 16KiB,1.5MiB. Default: 4 KiB to four times the caches.",
        [&](const Values& values) { asked.working_sets = parse_list(values[0], parse_size); }},
       {"--mix", "LIST", "The load: read, write, copy, or lines read and written as 3:1. Default: read,copy.",
        [&](const Values& values) { asked.mixes = parse_list(values[0], parse_mix); }},
       {"--load", "LIST", "Percent of what the loaders reach unpaced. Default: 15 from 0 to 100.",
        [&](const Values& values) { asked.loads = sorted(parse_list(values[0], parse_load)); }},
       {"-b,--block-size", "N", "The cores that load. Default: all the others of the chasing core's node.",
        [&](const Values& values) { request.options.blocks = {parse_integer(values[0], 1, most_blocks)}; }}}};
}

std::vector<IdleOptions> idle_in_modes(const LatencyRequest& request) {
  const std::vector<LatencyMode>& modes = request.asked.modes;
  return {idle_beside_memory_nodes(request.options),
          {{"--mix", "--load", "--block-size", "--kernel", "--cpus", "--cpu-nodes", "-gnpus", "-fnpu"},
           "beside --gpus",
           [&] { return request.options.looks_for_gpus; }},
          {{"--working-set"}, "outside --mode ladder", [&] { return !contains(modes, LatencyMode::ladder); }},
          {{"--mix", "--load", "--block-size"},
           "outside --mode load",
           [&] { return !contains(modes, LatencyMode::load); }},
          {{"--kernel", "--arena-size"}, "under --mode pairs", [&] {
             return modes == std::vector{LatencyMode::pairs};
           }}};
}

void check_gpu_request(const LatencyRequest& request) {
  const LatencyOptions& asked = request.asked;
  if (!request.options.looks_for_gpus) {
    if (contains(request.options.memory_types, MemoryType::gpu))
      refuse(
          "--memory-type gpu: no core can chase in a GPU's memory.\nName the GPUs that chase, as in --gpus "
          "0.");
    return;
  }
  if (asked.mess_file ||
      (asked.modes != LatencyOptions().modes && asked.modes != std::vector{LatencyMode::ladder}))
    refuse(
        "--gpus: a GPU has only the ladder, and no curves under load or pairs of cores.\nDrop --mode and "
        "--mess-json, or --gpus.");
}

// Before anything is measured.
void check_mess_file(const LatencyRequest& request) {
  const LatencyOptions& asked = request.asked;
  if (!asked.mess_file) return;
  if (!contains(asked.modes, LatencyMode::load))
    refuse("--mess-json holds the curves under load.\nAdd load to --mode.");
  std::map<double, std::string> names;
  for (const Mix& mix : asked.mixes) {
    if (const auto [first, is_new] = names.emplace(std::round(mix.read_percent()), mix.name()); !is_new)
      refuse(
          "--mess-json has one curve for each whole percent of reads, and {} and {} have the same.\nDrop one "
          "from "
          "--mix.",
          first->second, mix.name());
  }
  if (!request.dry_run) check_user_file(*asked.mess_file);
}

}  // namespace

Mix parse_mix(std::string_view text) {
  constexpr std::uint64_t most_lines = 100;
  const std::vector<std::string> parts = split(text, ':');
  if (parts.size() == 1)
    return std::array<Mix, 3>{{{1, 0}, {0, 1}, {1, 1, true}}}[parse_name(text, {"read", "write", "copy"})];
  if (parts.size() > 2)
    refuse("'{}' is no mix.\nWrite read, write, copy, or lines read and written as 3:1.", printable(text));
  const std::uint64_t reads = parse_integer(parts[0], 0, most_lines);
  const std::uint64_t writes = parse_integer(parts[1], 0, most_lines);
  const std::uint64_t common = std::gcd(reads, writes);
  if (common == 0) refuse("0:0 neither reads nor writes.\nFor the idle latency, use --load 0.");
  return {reads / common, writes / common};
}

Command latency_command(std::span<const Kernel> kernels) {
  const auto request = std::make_shared<LatencyRequest>();
  OptionGroup method = method_options(*request, kernels).without({"--cache", "--ub-size"});
  method.reword("--kernel", "The one that loads, and that reads the ladder's sizes. Default: auto.");
  method.reword("--loop-count",
                "Loads in one sample of the ladder; round trips of each of a pair's 8 lines. Default: as "
                "many as take 2 ms; 0.5 ms.");
  OptionGroup where = placement_options(*request).without({"--pes,-pes", "--prof-pe", "-ipport", "-fpe"});
  where.reword("--cpu-nodes",
               "The nodes whose cores chase. The ladder has the first. Default: all when idle, and the first "
               "under load.");
  where.reword("--mem-nodes",
               "The nodes to chase in. The ladder has the first. Default: all when idle, and one of each "
               "kind of route under load.");
  where.reword("--memory-type",
               "Only nodes of these kinds: hbm, dram. Default: auto, which is all, with the ladder in the "
               "nearest HBM if there is any.");
  where.reword("--cpus", "Use only these CPUs. A node's first one chases.");
  where.reword("-gnpus", "Use only so many CPU nodes. Default: all.");
  where.options.push_back({"--gpus", "A,B,..",
                           "Let these GPUs chase instead of the cores: each one's ladder, and its idle "
                           "latency to each node and each other GPU.",
                           [&options = request->options](const Values& values) {
                             options.placement.gpus = parse_ids(values[0]);
                             options.looks_for_gpus = true;
                           }});
  OptionGroup output = output_options(*request);
  output.options.push_back(
      {"--mess-json", "FILE",
       "Write the curves under load as {\"READ_PERCENT\": [[GB/s, ns], ...]}, counting reads and writes. "
       "Each further route gets a file beside it.",
       [&asked = request->asked](const Values& values) { asked.mess_file = parse_path(values[0]); }});
  request->more_files = [&file = request->asked.mess_file](const Plan& plan) {
    return file ? mess_files(*file, plan) : std::vector<fs::path>();
  };
  View view = latency_view();
  view.save_more = [request](const Record& record) {
    if (const auto& file = request->asked.mess_file) save_mess_curves(*file, load_curves_of(record));
  };
  const auto measure =
      measuring(request, {"latency", kernels,
                          [request](const Options& options, Cluster cluster, auto table) {
                            if (options.looks_for_gpus)
                              return plan_gpu_latency(options, request->asked, std::move(cluster), table);
                            return plan_latency(options, request->asked, std::move(cluster), table);
                          },
                          view});
  return {"latency",
          "How long does a load take: by working set, under load, and from core to core?",
          {latency_options(*request), method, where, launch_options(*request).without({"--mpi-threads"}),
           output, repeat_options(*request)},
          {"xferbench latency -a html", "xferbench latency --mode ladder --working-set 16KiB,512KiB,1GiB",
           "xferbench latency --mode load --mix read,3:1,copy --mem-nodes 0 --mess-json curves.json",
           "xferbench latency --mode pairs --cpus 0-15", "xferbench latency --gpus 0,1"},
          [request, measure](const Invocation& invocation) {
            check_gpu_request(*request);
            check_mess_file(*request);
            return measure(invocation);
          },
          idle_in_any_run(*request, idle_in_modes(*request))};
}

}  // namespace xferbench
