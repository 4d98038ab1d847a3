#pragma once

#include "perftest/launch/request.hpp"
#include "perftest/report/view.hpp"

namespace xferbench {

// The `step` of a point.
inline constexpr std::string_view all_core_step = "all-core";  // and then copy, read, write or triad
inline constexpr std::string_view scaling_step = "scaling";
inline constexpr std::string_view each_node_step = "each node";
inline constexpr std::string_view each_core_step = "each core";
inline constexpr std::string_view each_cache_step = "each cache";
inline constexpr std::string_view each_link_step = "each link";
inline constexpr std::string_view routes_step = "routes";
inline constexpr std::string_view fan_out_step = "fan-out";
inline constexpr std::string_view ladder_step = "ladder";
inline constexpr std::string_view load_step = "load";
inline constexpr std::string_view engines_step = "engines";

struct SurveyOptions {
  bool is_quick = false;
  std::optional<double> max_seconds;
  std::optional<fs::path> dmidecode;
  std::optional<double> peak_gb_per_s;
  std::vector<Json> limits;
};

// One series of the other commands' points, as many as fit the time. What is left out is in the plan's
// omissions.
Plan plan_survey(const Options& options, const SurveyOptions& asked, Cluster cluster,
                 std::span<const Kernel> kernels);

// DRAM and HBM, as far as cores have them for their own. The summary is of the first.
std::vector<MemoryKind> surveyed_kinds(const Machine& machine, int cpu_node);

// `asked` must outlive it.
View survey_view(const SurveyOptions& asked);

// Each host starts a survey of its own, into a folder with its name. `survey` runs the request on this host
// alone.
using SurveyRun = std::function<ExitStatus(const Invocation&)>;
bool is_for_every_host(const Request& request);
ExitStatus survey_every_host(Request& request, const Invocation& invocation, const SurveyRun& survey);

}  // namespace xferbench
