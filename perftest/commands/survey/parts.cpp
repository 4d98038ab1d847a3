#include "perftest/commands/survey/parts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include "perftest/analysis/compare.hpp"
#include "perftest/analysis/wording.hpp"
#include "utils/lists.hpp"
#include "utils/statistics.hpp"
#include "utils/text.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

struct PartKind {
  const char* check;
  const char* problem;  // its `kind`
  Key key;              // under which a problem lists the part's ids
  const char* noun;
  double tolerance;
  const char* fix;
  std::string (*name)(const MeasuredPart& part, const Machine& machine);
};

const PartKind core_kind{
    "Cores",
    "core",
    key::cpus,
    "core",
    0.2,
    "look for other work on it, a frequency limit or throttling",
    [](const MeasuredPart& part, const Machine&) { return fmt::format("CPU {}", part.ids.front()); }};
const PartKind cache_kind{
    "Caches",
    "cache",
    key::cpus,
    "last-level cache",
    0.2,
    "check the fabric's clock in the BIOS, and then have the processor replaced",
    [](const MeasuredPart& part, const Machine&) { return "the cache of CPUs " + format_ids(part.ids); }};
const PartKind node_kind{
    "Nodes",
    "node",
    key::nodes,
    "memory node",
    0.1,
    "look for a missing, failed or throttled DIMM or HBM stack there",
    [](const MeasuredPart& part, const Machine& machine) { return machine.describe_node(part.ids.front()); }};
const PartKind link_kind{"Socket links",
                         "link",
                         key::sockets,
                         "direction",
                         0.2,
                         "check the link's width and speed in the BIOS, and then reseat the processors",
                         [](const MeasuredPart& part, const Machine&) {
                           return fmt::format("the link from socket {} to socket {}", part.ids.at(0),
                                              part.ids.at(1));
                         }};

// The usual figure is the median of its like, and of two the better, since a fault makes a part slower.
void find_usual(std::vector<MeasuredPart>& parts) {
  std::map<std::string, std::vector<MeasuredPart*>> by_likeness;
  for (MeasuredPart& part : parts) by_likeness[part.likeness].push_back(&part);
  for (const auto& [likeness, alike] : by_likeness) {
    std::vector<double> values;
    for (const MeasuredPart* part : alike) values.push_back(part->read.value);
    const Figure usual = alike[median_index(values)]->read;
    for (MeasuredPart* part : alike) part->usual = alike.size() > 1 ? std::optional(usual) : std::nullopt;
  }
}

Verdict judge_part(const MeasuredPart& part, const PartKind& kind) {
  if (!part.usual) return Verdict::inconclusive;
  return judge_ratio(ratio_of(part.read, *part.usual), {kind.tolerance});
}

class PartStudy {
 public:
  PartStudy(SurveyFigures& figures, const Machine& machine) : figures_(figures), machine_(machine) {
    for (std::vector<MeasuredPart>* parts : {&figures.cores, &figures.caches, &figures.nodes, &figures.links})
      find_usual(*parts);
  }

  // Narrow parts go first, since their faults show in the wider ones.
  std::vector<Check> checks() {
    std::vector<int> cpu_nodes = machine_.cpu_nodes();
    std::erase_if(cpu_nodes, [&](int node) { return machine_.node(node).is_system; });
    std::vector<Check> found;
    if (figures_.memories.front().cores != 1) found.push_back(check(figures_.cores, core_kind));
    if (has_chiplets(machine_)) found.push_back(check(figures_.caches, cache_kind));
    if (cpu_nodes.size() > 1) found.push_back(check(figures_.nodes, node_kind));
    if (machine_.socket_count() > 1) found.push_back(check(figures_.links, link_kind));
    return found;
  }

 private:
  // Whether it reads all that its nodes give, so that they are the limit.
  [[nodiscard]] bool has_filled_its_nodes(const MeasuredPart& part) const {
    double given = 0;
    for (const MeasuredPart& node : figures_.nodes)
      given += contains(part.nodes, node.ids.front()) ? node.read.value : 0;
    return given > 0 && part.read.value >= full_share * given;
  }

  // The GB/s that its slow cores and caches may have cost it.
  [[nodiscard]] double lost_on_the_way(const MeasuredPart& part) const {
    const Rates& one_core = figures_.memories.back().one_core;
    const double core_rate = one_core.contains("read") ? one_core.at("read").value : 0;
    double lost = 0;
    for (const MeasuredPart& core : figures_.cores)
      lost += core.is_slow && contains(part.cpus, core.ids.front()) ? core_rate * (1 - core.share()) : 0;
    for (const MeasuredPart& cache : figures_.caches)
      lost += cache.is_slow && contains(part.cpus, cache.ids.front()) ? cache.shortfall() : 0;
    return lost;
  }

  [[nodiscard]] bool is_held_back(const MeasuredPart& part, const PartKind& kind) const {
    if (&kind == &core_kind) return false;
    if (&kind != &node_kind && has_filled_its_nodes(part)) return true;
    return lost_on_the_way(part) > part.shortfall() / 2;
  }

  Check check(std::vector<MeasuredPart>& parts, const PartKind& kind) const {
    if (parts.empty()) return {kind.check, "they were not measured", false};
    Check found{kind.check, ""};
    std::map<std::string, std::size_t> unjudged;  // by reason
    double most_loss = 0;
    for (MeasuredPart& part : parts) {
      const Verdict verdict = judge_part(part, kind);
      if (verdict == Verdict::inconclusive) {
        ++unjudged[part.usual ? "too noisy to tell" : "unlike all others"];
      } else if (verdict != Verdict::regressed) {
        most_loss = std::max(most_loss, 1 - part.share());
      } else if (is_held_back(part, kind)) {
        ++unjudged["held back by another part"];
      } else {
        part.is_slow = true;
        found.problems.push_back({kind.problem, slowness(part, kind), kind.fix, {{kind.key, part.ids}}});
      }
    }
    std::vector<std::string> counts;
    if (const std::size_t slow = found.problems.size(); slow > 0)
      counts.push_back(fmt::format("{} {} slow", slow, slow == 1 ? "is" : "are"));
    for (const auto& [reason, count] : unjudged)
      counts.push_back(fmt::format("{} {} {}", count, count == 1 ? "is" : "are", reason));
    if (counts.empty())
      counts.push_back(fmt::format("the slowest is {:.1f}% below the usual; {:.0f}% would be a problem",
                                   100 * most_loss, 100 * kind.tolerance));
    found.message = fmt::format("of {}, {}", count_of(parts.size(), kind.noun), join(counts, ", and "));
    found.is_judged = unjudged.empty();
    return found;
  }

  [[nodiscard]] std::string slowness(const MeasuredPart& part, const PartKind& kind) const {
    const std::string name = kind.name(part, machine_);
    if (&kind == &core_kind)
      return fmt::format("{} runs at {:.0f}% of the other cores' speed", name, 100 * part.share());
    return fmt::format("{} gives {} GB/s, where {} is usual here", name, format_figure(part.read.value),
                       format_figure(part.read.value + part.shortfall()));
  }

  SurveyFigures& figures_;
  const Machine& machine_;
};

}  // namespace

std::vector<Check> check_parts(SurveyFigures& figures, const Background& /*background*/,
                               const Machine& machine) {
  return PartStudy(figures, machine).checks();
}

}  // namespace xferbench
