#include "perftest/commands/survey/expected.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "perftest/analysis/survey_step.hpp"
#include "perftest/commands/survey/figures.hpp"
#include "perftest/report/conclusions.hpp"
#include "utils/lists.hpp"
#include "utils/text.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

// What a point measures.
// NOLINTNEXTLINE(bugprone-exception-escape): Json's destructor allocates
struct MeasuredSubject {
  std::string name;
  Json part = Json::object();  // empty unless one part of the machine is its limit
};

MeasuredSubject subject_of_point(const RecordedPoint& point, const Machine& machine) {
  const RecordedFlow& flow = point.flows.front();
  const int node = flow.source_node().value_or(flow.destination_node().value_or(0));
  const std::string memory = machine.describe_node(node);
  const std::string test = point.text(key::test) == "put" ? "copy" : point.text(key::test);
  std::vector<int> cpus;
  for (const RecordedFlow& one : point.flows) append_all(cpus, one.cpus);
  const std::optional<SurveyStep> step = survey_step_of(point.fields);
  if (const std::optional<int> gpu = flow.id(key::gpu); gpu && point.flows.size() == 1) {
    const std::optional<int> peer = flow.id(key::dst_gpu);
    if (step == SurveyStep::gpu_peer_link)
      return {fmt::format("the link from GPU {} to GPU {}", *gpu, peer.value_or(0)),
              {{key::gpus, std::vector{*gpu, peer.value_or(0)}}}};
    return {step == SurveyStep::gpu_host_link
                ? fmt::format("GPU {}'s link {} the host", *gpu, peer ? "from" : "to")
                : fmt::format("a {} within GPU {}", test, *gpu),
            {{key::gpus, std::vector{*gpu}}}};
  }
  if (step == SurveyStep::each_node) return {memory, {{key::nodes, std::vector{node}}}};
  if (step == SurveyStep::each_link) {
    const std::vector sockets{machine.socket_of(node).value_or(-1), machine.node(flow.cpu_node()).socket};
    return {fmt::format("the link from socket {} to socket {}", sockets[0], sockets[1]),
            {{key::sockets, sockets}}};
  }
  if (step == SurveyStep::each_cache)
    return {fmt::format("the read through the last-level cache{} of CPUs {}",
                        point.flows.size() > 1 ? "s" : "", cpus_text(cpus)),
            {{key::cpus, sorted(cpus)}}};
  if (step == SurveyStep::each_core)
    return {fmt::format("the read of CPUs {} in their own caches", cpus_text(cpus)),
            {{key::cpus, sorted(cpus)}}};
  if (step == SurveyStep::cache_pairs)
    return {fmt::format("the read through two caches by CPUs {}", cpus_text(cpus))};
  if (runs_all_cores(step))
    return {fmt::format("the {} of the {}", point.text(key::step), kind_text(machine.node(node).kind))};
  if (step == SurveyStep::scaling || step == SurveyStep::routes)
    return {fmt::format("a {} of {} by {} of node {}", test, memory, count_of(cpus.size(), "core"),
                        flow.cpu_node())};
  if (step == SurveyStep::load)
    return {fmt::format("a read from {} at a load of {:g}%", memory,
                        point.number(key::load_percent).value_or(0))};
  if (step == SurveyStep::ladder)
    return {fmt::format("a read from a working set of {}", format_size(point.size_bytes()))};
  if (step == SurveyStep::engines) return {fmt::format("a put by the {} engine", point.text(key::engine))};
  return {fmt::format("the step '{}'", point.text(key::step))};
}

std::string shortfall_text(const std::string& subject, const Judgement& one, const RecordedPoint& point) {
  if (one.whole_series)
    return fmt::format("the figures of the step '{}' are together {:.0f}% worse than expected",
                       point.text(key::step), 100 * one.loss());
  // As STREAM counts a triad, and so the first page.
  const double factor = survey_step_of(point.fields) == SurveyStep::all_core_triad ? 1.5 : 1;
  return fmt::format("{} {} {} {}, where {} is expected", subject,
                     one.workload.unit.lower_is_better ? "takes" : "gives", format_figure(factor * one.fresh),
                     one.workload.unit.name, format_figure(factor * one.base));
}

// One for each part that falls short. Its fault shows in wider figures too, so the worst of those is a
// problem only where no part is.
std::vector<Problem> shortfalls_in(const Comparison& comparison, const Record& record) {
  const char* fix = "compare this node's BIOS settings, firmware and parts with the good nodes'";
  const Machine machine = record.machine();
  std::map<std::string, const RecordedPoint*> points;
  for (const RecordedPoint& point : record.points) {
    const Workload workload = workload_of(point, record);
    points.emplace(workload.key(), &point);
    points.emplace(workload.series_key, &point);
  }
  std::vector<Problem> of_parts;
  std::vector<Problem> others;
  std::vector<Problem> of_series;
  for (const Judgement& one : comparison.judgements) {
    if (one.verdict != Verdict::regressed) continue;
    const auto found = points.find(one.whole_series ? one.workload.series_key : one.workload.key());
    if (found == points.end()) {
      others.push_back({"expected", one.name + " is worse than expected", fix});
      continue;
    }
    const MeasuredSubject subject =
        one.whole_series ? MeasuredSubject() : subject_of_point(*found->second, machine);
    std::vector<Problem>& list = one.whole_series ? of_series : subject.part.empty() ? others : of_parts;
    if (std::ranges::count(list, subject.part, &Problem::part) == 0)
      list.push_back({"expected", shortfall_text(subject.name, one, *found->second), fix, subject.part});
  }
  return !of_parts.empty() ? of_parts : first_of(others.empty() ? of_series : others, 1);
}

}  // namespace

Check check_expected(const Comparison* comparison, const Record& record) {
  Check check{.name = "Expected figures", .weight = CheckWeight::asked};
  if (comparison == nullptr)
    return {.name = check.name,
            .message = "it was not held against the expected figures",
            .is_judged = false,
            .weight = CheckWeight::required};
  // A quick survey lacks points of a full one, but every survey has the copy on all cores.
  if (std::ranges::any_of(comparison->gaps, [](const UnmatchedPoint& gap) {
        return survey_step_of(gap.fields) == SurveyStep::all_core_copy;
      })) {
    check.message = "its cores or nodes are not those expected";
    check.problems = {{"expected", check.message, "compare `xferbench topo` of this node and of a good one"}};
    return check;
  }
  const auto has_gpu_gap = [&](bool is_new) {
    return std::ranges::any_of(comparison->gaps, [&](const UnmatchedPoint& gap) {
      return gap.is_new == is_new && survey_step_of(gap.fields) == SurveyStep::gpu_read;
    });
  };
  const std::vector<Gpu> gpus = record.machine().gpus;
  if (has_gpu_gap(false) && member(record.head, key::every_gpu) == true &&
      std::ranges::all_of(gpus, &std::string::empty, &Gpu::shared_because)) {
    check.message =
        fmt::format("it has {}, and the expected nodes have others", count_of(gpus.size(), "GPU"));
    check.problems = {{"expected", check.message, "compare `xferbench topo` of this node and of a good one"}};
    return check;
  }
  const std::string figures =
      count_of(std::ranges::count(comparison->judgements, false, &Judgement::whole_series), "figure");
  const std::string worse =
      fmt::format("clearly {:g}% worse than expected", 100 * comparison->rules.threshold);
  const std::size_t short_ones = comparison->count(Verdict::regressed, false);
  const std::size_t unsure = comparison->count(Verdict::inconclusive, false);
  check.problems = shortfalls_in(*comparison, record);
  check.is_judged = comparison->verdict() != Verdict::inconclusive;
  if (short_ones > 0) {
    check.message =
        fmt::format("of {}, {} {} {}", figures, short_ones, short_ones == 1 ? "is" : "are", worse);
  } else {
    check.message = fmt::format("of {}, none is {}", figures, worse);
    if (!check.problems.empty()) {
      check.message += ", but a whole step is";
    } else if (!check.is_judged) {
      check.message += fmt::format(
          ", but {} too uncertain to rule it out",
          unsure == 0 ? "a whole step is" : fmt::format("{} {}", unsure, unsure == 1 ? "is" : "are"));
    }
  }
  if (has_gpu_gap(true)) check.message += "; the expected surveys lack figures of its GPUs";
  return check;
}

}  // namespace xferbench
