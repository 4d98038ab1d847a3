#pragma once

#include "perftest/analysis/survey_step.hpp"
#include "perftest/launch/request.hpp"
#include "perftest/report/view.hpp"

namespace xferbench {

struct SurveyOptions {
  bool checks_every_gpu = true;
  bool is_quick = false;
  std::optional<double> max_seconds;
  std::optional<fs::path> dmidecode;
  std::optional<double> peak_gb_per_s;
  std::vector<Json> limits;
  std::optional<double> tolerance;
  std::optional<double> soak_seconds;
};

// One series of the other commands' points, as many as fit the time. What is left out is in the plan's
// omissions.
Plan plan_survey(const Options& options, const SurveyOptions& asked, Cluster cluster,
                 std::span<const Kernel> kernels);

// DRAM and HBM, as far as cores have them for their own. The summary is of the first.
std::vector<MemoryKind> surveyed_kinds(const Machine& machine, int cpu_node);

// Refuses a limit on a figure that the plan will not give.
void require_limits_measured(const Plan& plan, const SurveyOptions& asked);

// Whether the verdict needs more than one launch, so that none may print its own.
inline bool is_concluded_by_launcher(const Request& request) {
  return request.repeats > 1 || request.baseline;
}

// Every check of a survey. `comparison` is that of --expect, once it has been made.
Conclusions conclude_survey(const Record& record, bool verbose, const Comparison* comparison);

// Both must outlive it.
View survey_view(const Request& request, const SurveyOptions& asked);

// Each host starts a survey of its own, into a folder with its name. `survey` runs the request on this host
// alone.
using SurveyRun = std::function<ExitStatus(const Invocation&)>;
bool is_for_every_host(const Request& request);
ExitStatus survey_every_host(Request& request, const Invocation& invocation, const SurveyRun& survey);

}  // namespace xferbench
