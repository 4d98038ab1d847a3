#pragma once

#include "perftest/commands/command.hpp"
#include "perftest/launch/measurement.hpp"

namespace xferbench {

// "5%" or "5", as a share.
double parse_threshold(std::string_view text);

// Each group writes into `request`, which must outlive it. `exponents` is the default that --help shows.
OptionGroup transfer_options(Request& request, std::string_view exponents);
OptionGroup method_options(Request& request, std::span<const Kernel> kernels);
OptionGroup engine_options(Request& request);
OptionGroup launch_options(Request& request);
OptionGroup placement_options(Request& request);
// The same, for a command in which -pes is a list.
OptionGroup placement_options_with_counts(Request& request, int fewest_pes, const std::string& usual);
OptionGroup output_options(Request& request);
OptionGroup repeat_options(Request& request);

OptionGroup gate_options(GateOptions& gate);

Option gpus_option(Request& request, std::string help);
Option analysis_option(Analysis& target);
Option hbm_nodes_option(std::optional<std::vector<int>>& target);
Option topology_option(std::optional<fs::path>& target);

// What a measuring command does when it is run.
std::function<ExitStatus(const Invocation&)> measuring(const std::shared_ptr<const Request>& request,
                                                       Measurement measurement);

}  // namespace xferbench
