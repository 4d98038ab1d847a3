#include "perftest/commands/survey/remarks.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "perftest/analysis/compare.hpp"
#include "perftest/analysis/figures.hpp"
#include "perftest/analysis/wording.hpp"
#include "utils/text.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

std::string fan_out_remark(const RecordedPoint* point) {
  if (point == nullptr || is_too_noisy(point->figure)) return "";
  const RecordedFlow& slowest = point->flows.at(point->count(key::slowest_flow) - 1);
  const Figure slowdown = figure_at(slowest, key::slowdown).value_or(Figure{});
  return fmt::format(
      "{} that copy from node {} at once get {} in all{}{}.",
      fmt::format("{} processes", point->flows.size()), slowest.source_node().value_or(0),
      format_estimate(point->figure, "GB/s"),
      is_below(exact(1.05), slowdown)
          ? fmt::format(", and the slowest is {} times slower than alone", format_figure(slowdown.value))
          : "",
      point->has_mark(oversubscribed_mark) ? ", on shared cores" : "");
}

std::string engines_text(const SurveyFigures& figures) {
  std::vector<std::string> costs;
  costs.reserve(figures.engines.size());
  for (const auto& [name, cost] : figures.engines)
    costs.push_back(
        fmt::format("{} {}", name, is_too_noisy(cost) ? "too noisy" : format_estimate(cost, "ns")));
  return costs.empty()
             ? ""
             : fmt::format("One completed put of 8 B, with its data in the caches, by each --engine: {}.",
                           join(costs, ", "));
}

}  // namespace

Findings survey_remarks(const SurveyFigures& figures, const Machine& machine) {
  Findings remarks;
  for (const MemoryFigures& memory : figures.memories) {
    if (memory.copy_by_cores.size() < 2) continue;
    const Saturation found = saturation_of(memory.copy_by_cores);
    if (!is_too_noisy(found.peak) && (found.is_rising || found.enough.surely))
      remarks.push_back(
          remark("saturation", fmt::format("A copy within one {} node {}.", kind_text(memory.kind),
                                           found.text("core", "GB/s", ""))));
  }
  if (const LoadCurve* curve = figures.own_curve(machine); curve != nullptr && curve->steps.size() > 2)
    remarks.push_back(remark("knee", knee_finding(*curve)));
  for (const Finding& finding : figures.ladder.findings()) {
    if (finding.keyword != "levels") remarks.push_back(finding);
  }
  remarks.insert(remarks.end(), {remark("fan_out", fan_out_remark(figures.fan_out)),
                                 remark("engines", engines_text(figures))});
  std::erase_if(remarks, [](const Finding& one) { return one.message.empty(); });
  return remarks;
}

}  // namespace xferbench
