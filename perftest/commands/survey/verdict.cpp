#include "perftest/commands/survey/verdict.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <span>

#include "perftest/analysis/compare.hpp"
#include "perftest/analysis/wording.hpp"
#include "perftest/commands/survey/channel_check.hpp"
#include "perftest/commands/survey/gpu_checks.hpp"
#include "perftest/commands/survey/health_check.hpp"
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

// Empty if nothing does.
std::string what_bars_a_pass(const SurveyVerdict& verdict) {
  if (!verdict.unfinished.empty()) return verdict.unfinished;
  bool has_passed = false;
  for (const Check& check : verdict.checks) {
    if (check.weight == CheckWeight::required && !check.is_judged) return check.message;
    has_passed = has_passed || (check.weight != CheckWeight::none && check.is_judged);
  }
  return has_passed ? "" : first_filled({verdict.excuse, "no figure could be checked"});
}

std::string passing_text(const SurveyVerdict& verdict) {
  std::vector<std::string> passed;
  for (const Check& check : verdict.checks) {
    if (!check.is_judged) continue;
    if (check.weight == CheckWeight::machine) return "no problem was found";
    const bool are_many = std::ranges::count(verdict.checks, check.name, &Check::name) > 1;
    append_once(passed, fmt::format("the {}{}", to_lower(check.name), are_many ? "s" : ""));
  }
  return fmt::format("only {} passed, since {}", join(passed, " and "),
                     first_filled({verdict.excuse, "no other figure could be checked"}));
}

}  // namespace

std::vector<Problem> SurveyVerdict::problems() const {
  std::vector<Problem> all;
  for (const Check& check : checks) append_all(all, check.problems);
  return all;
}

CheckResult SurveyVerdict::result() const {
  if (!problems().empty()) return CheckResult::fail;
  return what_bars_a_pass(*this).empty() ? CheckResult::pass : CheckResult::not_judged;
}

std::string SurveyVerdict::line() const {
  const std::vector<Problem> all = problems();
  std::string text = result() == CheckResult::pass ? fmt::format("PASS: {}.", passing_text(*this))
                     : all.empty()                 ? fmt::format("NOT JUDGED: {}.", what_bars_a_pass(*this))
                     : all.size() == 1             ? fmt::format("FAIL: {}.", all.front().message)
                                                   : fmt::format("FAIL: {}. That is one of {} problems.",
                                                                 all.front().message, all.size());
  if (!aside.empty()) text += " " + aside + ".";
  std::vector<std::string> unjudged;
  for (const Check& check : checks) {
    if (check.result() == CheckResult::not_judged) append_once(unjudged, check.name);
  }
  return unjudged.empty()
             ? text
             : fmt::format("{} {}: {}.", text,
                           result() == CheckResult::not_judged ? "That leaves open" : "Not judged",
                           join(unjudged, ", "));
}

SurveyVerdict judge_survey(SurveyFigures& figures, const Background& background, const Machine& machine,
                           const std::optional<Check>& soak) {
  const std::vector<Check> of_parts = check_parts(figures, background, machine);
  SurveyVerdict verdict{.checks = check_memories(figures, background, machine)};
  append_all(verdict.checks, of_parts);
  if (soak) verdict.checks.emplace_back(*soak).weight = CheckWeight::required;
  verdict.excuse = disturbance(figures, background);
  for (Check& check : verdict.checks) {
    // One that could not fail here must not pass either.
    if (check.result() != CheckResult::not_judged && !verdict.excuse.empty())
      check = {check.name, check.message + ", but " + verdict.excuse, false};
    append_all(verdict.advice, check.advice);
  }
  // A GPU that is passed through is not shared, so it is judged in a guest and on a busy host too.
  std::map<int, double> node_rates;
  for (const MeasuredPart& node : figures.nodes) node_rates[node.ids.front()] = node.read.value;
  if (const Rates& all = figures.memories.front().all_cores;
      figures.nodes.empty() && all.contains("read") && !background.is_guest && !background.is_confined) {
    for (const Node& node : machine.nodes) node_rates[node.id] = all.at("read").value;
  }
  append_all(verdict.checks, check_gpus(figures.gpus, machine, node_rates, background.tolerance));
  const std::size_t of_speed = verdict.checks.size();
  add_health_checks(background.gpus, machine, figures.gpus.asked, verdict.checks);
  for (const Check& check : std::span(verdict.checks).subspan(of_speed))
    append_all(verdict.advice, check.advice);
  if (figures.memories.front().kind == MemoryKind::dram)
    verdict.checks.emplace_back(check_channels(background.dimms, machine)).weight = CheckWeight::none;
  append_all(verdict.advice, advice_of_doctor(background));
  if (const DimmPeak& dimms = background.dimms;
      dimms.channels > 0 && dimms.channels < dimms.channels_possible)
    verdict.aside = filled_channels(dimms);
  return verdict;
}

}  // namespace xferbench
