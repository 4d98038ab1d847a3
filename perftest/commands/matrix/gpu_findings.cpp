#include "perftest/commands/matrix/gpu_findings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "perftest/analysis/wording.hpp"
#include "perftest/commands/survey/gpu_checks.hpp"
#include "utils/units.hpp"

namespace xferbench {

Findings gpu_matrix_findings(const Record& record, const Machine& machine) {
  // By what must be equal for routes to be held against each other.
  std::map<std::string, std::vector<const RecordedPoint*>> groups;
  for (const RecordedPoint& point : record.points) {
    const RecordedFlow& flow = point.flows.front();
    const auto gpu = static_cast<std::size_t>(flow.id(key::gpu).value_or(0));
    if (gpu >= machine.gpus.size() || !machine.gpus[gpu].shared_because.empty()) continue;
    const bool is_wide =
        flow.at(key::multiprocessors).is_null()
            ? point.size_bytes() * point.blocks() >= std::min(16 * mib, machine.gpus[gpu].bytes / 16)
            : point.size_bytes() >= 4 * kib && 2 * point.blocks() >= machine.gpus[gpu].multiprocessors;
    const std::string test = point.text(key::test);
    if (is_wide && point.count(key::batch) == 0 && point.text(key::cache) == name_of(CacheMode::cold) &&
        point.text(key::metric) == name_of(Metric::bandwidth) && (test == "put" || test == "get"))
      groups[identity_of(point, {key::engine, key::kernel, key::ub_kib, key::size_bytes, key::blocks})]
          .push_back(&point);
  }
  Findings findings;
  std::set<std::string> named;
  bool has_judged = false;
  for (const auto& [identity, points] : groups) {
    GpuFigures figures = gpu_figures_of(points, machine);
    has_judged = has_judged || (points.front()->figure.interval && !figures.host_links.empty());
    for (const Check& check : check_gpus(figures, machine)) {
      has_judged = has_judged || check.is_judged;
      for (const Problem& problem : check.problems) {
        if (named.insert(problem.kind + problem.part.dump()).second)
          findings.push_back(
              remark(problem.kind, fmt::format("Slow: {}. Fix: {}.", problem.message, problem.fix)));
      }
    }
  }
  if (findings.empty() && has_judged)
    findings.push_back(remark(
        "gpu_routes", "No route is clearly a tenth below its like, or a host link under 70% of its rating."));
  return findings;
}

}  // namespace xferbench
