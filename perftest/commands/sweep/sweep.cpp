#include "perftest/commands/sweep/sweep.hpp"

#include <algorithm>

#include "perftest/commands/idle_options.hpp"
#include "perftest/commands/shared_options.hpp"
#include "perftest/commands/sweep/sweep.hpp"
#include "perftest/commands/values.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

// What the user has set holds, whether it comes before the preset or after.
void apply_mte_preset(Request& request) {
  Options& options = request.options;
  if (!request.caches_given) options.caches = {CacheMode::hot};
  if (options.batches.empty()) options.batches = {1};
  if (options.ub_kib.empty()) options.ub_kib = {default_ub_kib};
  if (options.blocks.empty()) options.blocks = {32};
  if (!options.sampling.loop_count) options.sampling.loop_count = 1000;
}

std::pair<std::uint64_t, std::uint64_t> parse_offsets(std::string_view text) {
  constexpr std::uint64_t most_bytes = 4095;
  const std::size_t colon = text.find(':');
  return {parse_integer(text.substr(0, colon), 0, most_bytes),
          parse_integer(text.substr(colon + 1), 0, most_bytes)};
}

bool has_only_atomics(const Options& options) {
  return !options.tests.empty() && std::ranges::all_of(options.tests, [](const Test* test) {
    return test->operation == Operation::atomic;
  });
}

OptionGroup shape_options(Options& options) {
  return {
      "The shape of a transfer",
      {{"--run", "LIST",
        "Elements in each run of iput and iget. The size is the sum of the runs. Default: 1.",
        [&](const Values& values) { options.runs = sorted(parse_integers(values[0], 1, UINT64_MAX)); }},
       {"--stride", "LIST",
        "Elements from the start of one run to that of the next, at both ends. Default: 2.",
        [&](const Values& values) { options.strides = parse_integers(values[0], 1, UINT64_MAX); }},
       {"--offset", "LIST",
        "Bytes past the start of a cache line: N at both ends, or SOURCE:DESTINATION. Default: 0.",
        [&](const Values& values) { options.offsets = parse_list(values[0], parse_offsets); }},
       flag_option("--contend", "All blocks of all PEs make their atomics on one word.", options.contends)}};
}

}  // namespace

Command sweep_command(std::span<const Kernel> kernels) {
  const auto request = std::make_shared<Request>();
  OptionGroup method = method_options(*request, kernels);
  method.options.push_back({"--preset", "NAME",
                            "mte is mte_perftest's method: --cache hot --batch 1 --ub-size 16 -b 32 "
                            "--loop-count 1000. Other options override it.",
                            [request](const Values& values) {
                              parse_name(values[0], {"mte"});
                              apply_mte_preset(*request);
                            }});
  OptionGroup where = placement_options(*request);
  where.options.push_back(
      gpus_option(*request, "The GPU of each PE, in PE order. Default: the PEs take them in turn."));
  return {
      "sweep",
      "How fast is this transfer, by size and core count?",
      {transfer_options(*request, "3 17"), shape_options(request->options), method, engine_options(*request),
       where, launch_options(*request), output_options(*request), repeat_options(*request)},
      {"xferbench -t all -d all", "xferbench -t put,get --block-list 1,2,4,8 -e 20",
       "xferbench --cache hot --kernel all --exponent-range 6 24", "xferbench --engine all -b 1 -e 12,20",
       "xferbench -t get,put_signal --metric lat -b 1 -e 3",
       "xferbench -t iput -d double --size 24000 --run 1,10,100 --stride 200",
       "xferbench -t atomics --contend", "xferbench -t all --memory-type gpu",
       "xferbench -b 1 --kernel ./libmine.so:my_copy,memcpy", "xferbench -t bi_put -pes 4 --dry-run"},
      measuring(request, {"sweep", kernels, plan_sweep, sweep_view()}),
      idle_in_transfers(*request,
                        {{{"--exponent", "--exponent-range", "--size", "--cache", "--arena-size", "--offset"},
                          "on atomics, which work on one cached word",
                          [request] { return has_only_atomics(request->options); }}}),
      true};
}

}  // namespace xferbench
