#include "perftest/commands/survey/verdict.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "perftest/analysis/compare.hpp"
#include "perftest/analysis/wording.hpp"
#include "perftest/commands/survey/channel_check.hpp"
#include "perftest/commands/survey/parts.hpp"
#include "utils/host/examination.hpp"
#include "utils/lists.hpp"
#include "utils/text.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

// Why a slow figure need not be the hardware's fault; empty if it must be.
std::string disturbance(const SurveyFigures& figures, const Background& background) {
  if (background.is_guest) return "a virtual machine shares its hardware with others";
  const bool is_busy = std::any_of(
      background.findings.begin(), background.findings.end(),
      [](const Finding& one) { return one.keyword == "load" && one.severity >= Severity::warning; });
  if (is_busy || figures.has_late_cores) return "other work ran on this host";
  constexpr double noisy_margin = 0.1;
  const Rates& rates = figures.memories.front().all_cores;
  return rates.contains("read") && rates.at("read").margin().value_or(0) > noisy_margin
             ? "this host is too noisy"
             : "";
}

std::vector<Advice> advice_of_doctor(const Background& background) {
  constexpr int most_of_one_check = 3;
  std::vector<Advice> advice;
  std::map<std::string, int> seen;
  for (const Finding& finding : background.findings) {
    if (finding.severity >= Severity::warning && ++seen[finding.keyword] <= most_of_one_check)
      advice.push_back(
          {finding.keyword, fmt::format("{}: {}", title_of(finding), finding.message), finding.fix});
  }
  return advice;
}

std::string verdict_line(const SurveyVerdict& verdict, const DimmPeak& dimms, const std::string& excuse) {
  const std::vector<Problem> problems = verdict.problems();
  std::string line = verdict.result == CheckResult::pass ? "PASS: no problem was found."
                     : problems.empty()                  ? fmt::format("NOT JUDGED: {}.",
                                                                       first_filled({excuse, "no figure could be checked"}))
                     : problems.size() == 1              ? fmt::format("FAIL: {}.", problems.front().message)
                                            : fmt::format("FAIL: {} problems were found.", problems.size());
  if (dimms.channels > 0 && dimms.channels < dimms.channels_possible)
    line += " " + filled_channels(dimms) + ".";
  std::vector<std::string> unjudged;
  for (const Check& check : verdict.checks) {
    if (check.result() == CheckResult::not_judged) append_once(unjudged, check.name);
  }
  return unjudged.empty()
             ? line
             : fmt::format("{} {}: {}.", line,
                           verdict.result == CheckResult::not_judged ? "That leaves open" : "Not judged",
                           join(unjudged, ", "));
}

}  // namespace

std::vector<Problem> SurveyVerdict::problems() const {
  std::vector<Problem> all;
  for (const Check& check : checks) append_all(all, check.problems);
  return all;
}

SurveyVerdict judge_survey(SurveyFigures& figures, const Background& background, const Machine& machine,
                           const std::vector<Check>& others) {
  const std::vector<Check> of_parts = check_parts(figures, background, machine);
  SurveyVerdict verdict{.checks = check_memories(figures, background, machine)};
  append_all(verdict.checks, of_parts);
  const std::string excuse = disturbance(figures, background);
  for (Check& check : verdict.checks) {
    // One that could not fail here must not pass either.
    if (check.result() != CheckResult::not_judged && !excuse.empty())
      check = {check.name, check.message + ", but " + excuse, false};
    if (check.result() == CheckResult::pass) verdict.result = CheckResult::pass;
    append_all(verdict.advice, check.advice);
  }
  if (figures.memories.front().kind == MemoryKind::dram)
    verdict.checks.push_back(check_channels(background.dimms, machine));
  append_all(verdict.checks, others);
  for (const Check& check : others) {
    if (check.result() == CheckResult::pass) verdict.result = CheckResult::pass;
  }
  if (!verdict.problems().empty()) verdict.result = CheckResult::fail;
  append_all(verdict.advice, advice_of_doctor(background));
  verdict.line = verdict_line(verdict, background.dimms, excuse);
  return verdict;
}

}  // namespace xferbench
