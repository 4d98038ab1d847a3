#include "perftest/commands/survey/parts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include "perftest/analysis/compare.hpp"
#include "perftest/analysis/wording.hpp"
#include "perftest/commands/survey/channel_check.hpp"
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

// The best of its like.
void find_usual(std::vector<MeasuredPart>& parts) {
  for (MeasuredPart& part : parts) {
    const MeasuredPart* best = nullptr;
    for (const MeasuredPart& other : parts) {
      if (&other != &part && other.likeness == part.likeness &&
          are_alike_counts(other.cpus.size(), part.cpus.size()) &&
          (best == nullptr || is_surely_better(other.read, best->read)))
        best = &other;
    }
    if (best != nullptr) part.usual = is_surely_better(best->read, part.read) ? best->read : part.read;
  }
}

class PartStudy {
 public:
  PartStudy(SurveyFigures& figures, const Background& background, const Machine& machine)
      : figures_(figures), background_(background), machine_(machine) {
    // Some cores of a processor may be allowed a higher clock, so the best is no measure of the rest.
    for (MeasuredPart& core : figures.cores)
      core.usual = figures.cores.size() > 1 ? std::optional(exact(1)) : std::nullopt;
    for (std::vector<MeasuredPart>* parts : {&figures.caches, &figures.nodes, &figures.links})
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

  // The share of its like's figure that its cores and caches allow it, should they be its limit.
  [[nodiscard]] double allowed_share(const MeasuredPart& part, const std::vector<MeasuredPart>& parts) const {
    const auto share_of = [&](const std::vector<MeasuredPart>& narrower) {
      double sum = 0;
      double count = 0;
      for (const MeasuredPart& one : narrower) {
        if (!contains(part.cpus, one.ids.front())) continue;
        sum += one.is_slow ? one.share() : 1;
        ++count;
      }
      return count == 0 || &narrower == &parts ? 1 : sum / count;
    };
    std::size_t most_cores = 0;
    for (const MeasuredPart& other : parts) {
      if (other.likeness == part.likeness && are_alike_counts(other.cpus.size(), part.cpus.size()))
        most_cores = std::max(most_cores, other.cpus.size());
    }
    // Cores that would read far more by themselves do not miss one of their number.
    const Rates& one_core = figures_.memories.back().one_core;
    const auto cores = static_cast<double>(part.cpus.size());
    const bool are_plenty =
        one_core.contains("read") && cores * one_core.at("read").value > 2 * part.usual.value().value;
    return std::min(share_of(figures_.cores) * (are_plenty ? 1 : cores / static_cast<double>(most_cores)),
                    share_of(figures_.caches));
  }

  [[nodiscard]] double tolerance_of(const PartKind& kind) const {
    return background_.tolerance.value_or(kind.tolerance);
  }

  [[nodiscard]] Verdict judge(const MeasuredPart& part, const PartKind& kind, double allowed = 1) const {
    return part.usual ? judge_ratio(ratio_of(part.read, part.usual->times(allowed)), {tolerance_of(kind)})
                      : Verdict::inconclusive;
  }

  [[nodiscard]] bool is_held_back(const MeasuredPart& part, const std::vector<MeasuredPart>& parts,
                                  const PartKind& kind) const {
    if (&kind == &core_kind) return false;
    if (&kind != &node_kind && has_filled_its_nodes(part)) return true;
    return judge(part, kind, allowed_share(part, parts)) != Verdict::regressed;
  }

  Check check(std::vector<MeasuredPart>& parts, const PartKind& kind) const {
    if (parts.empty()) return {kind.check, "they were not measured", false};
    std::map<std::string, std::size_t> unjudged;  // by reason
    double most_loss = 0;
    for (MeasuredPart& part : parts) {
      const Verdict verdict = judge(part, kind);
      if (verdict == Verdict::inconclusive) {
        ++unjudged[part.usual ? "too noisy to tell" : "unlike all others"];
      } else if (verdict == Verdict::improved && 1 / part.share() < 1 - tolerance_of(kind)) {
        ++unjudged["far faster than most, by design or because the others are slow"];
      } else if (verdict != Verdict::regressed) {
        most_loss = std::max(most_loss, 1 - part.share());
      } else if (is_held_back(part, parts, kind)) {
        ++unjudged["held back by another part"];
      } else {
        part.is_slow = true;
      }
    }
    Check found{kind.check, "", unjudged.empty(), problems_of(parts, kind)};
    std::vector<std::string> counts;
    if (const auto slow = std::ranges::count_if(parts, &MeasuredPart::is_slow); slow > 0)
      counts.push_back(fmt::format("{} {} slow", slow, slow == 1 ? "is" : "are"));
    for (const auto& [reason, count] : unjudged)
      counts.push_back(fmt::format("{} {} {}", count, count == 1 ? "is" : "are", reason));
    if (counts.empty())
      counts.push_back(fmt::format("the slowest is {:.1f}% below the {}; {:g}% would be a problem",
                                   100 * most_loss, &kind == &core_kind ? "median" : "best",
                                   100 * tolerance_of(kind)));
    found.message = fmt::format("of {}, {}", count_of(parts.size(), kind.noun), join(counts, ", and "));
    return found;
  }

  // Caches that are slow behind one link have one cause.
  [[nodiscard]] std::vector<Problem> problems_of(const std::vector<MeasuredPart>& parts,
                                                 const PartKind& kind) const {
    std::vector<std::vector<const MeasuredPart*>> groups;
    groups.reserve(parts.size());
    for (const MeasuredPart& part : parts) groups.push_back({&part});
    if (&kind == &cache_kind) groups = figures_.caches_by_link();
    std::vector<Problem> problems;
    for (std::vector<const MeasuredPart*>& group : groups) {
      std::erase_if(group, [](const MeasuredPart* part) { return !part->is_slow; });
      if (group.empty()) continue;
      MeasuredPart slow = *group.front();
      for (const MeasuredPart* part : std::span(group).subspan(1)) append_all(slow.ids, part->ids);
      Problem& problem = problems.emplace_back(
          Problem{kind.problem, slowness(slow, kind), kind.fix, {{kind.key, slow.ids}}});
      if (&kind != &node_kind) continue;
      const std::vector<std::string> slots = slots_of_node(background_.dimms, machine_, slow.ids.front());
      if (slots.empty()) continue;
      problem.fix += fmt::format("; its slots are {}", join(slots, ", "));
      problem.part[key::slots] = slots;
    }
    return problems;
  }

  [[nodiscard]] std::string slowness(const MeasuredPart& part, const PartKind& kind) const {
    const std::string name = kind.name(part, machine_);
    if (&kind == &core_kind)
      return fmt::format("{} runs at {:.0f}% of the other cores' speed", name, 100 * part.share());
    return fmt::format("{} gives {} GB/s, where the best of its like gives {}", name,
                       format_figure(part.read.value), format_figure(part.read.value + part.shortfall()));
  }

  SurveyFigures& figures_;
  const Background& background_;
  const Machine& machine_;
};

}  // namespace

std::vector<Check> check_parts(SurveyFigures& figures, const Background& background, const Machine& machine) {
  return PartStudy(figures, background, machine).checks();
}

}  // namespace xferbench
