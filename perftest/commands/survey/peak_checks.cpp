#include "perftest/commands/survey/peak_checks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "perftest/analysis/compare.hpp"
#include "perftest/analysis/wording.hpp"
#include "utils/host/examination.hpp"
#include "utils/lists.hpp"
#include "utils/text.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

// All cores of healthy servers read 71 to 95% of the rated peak.
constexpr double lowest_share = 0.55;
constexpr double normal_share = 0.7;

// What all cores would read if their slow nodes were like the others, since those are problems already.
Figure read_without_faults(const MemoryFigures& memory, const SurveyFigures& figures,
                           const Machine& machine) {
  const Figure& read = memory.all_cores.at("read");
  double lost = 0;
  for (const MeasuredPart& node : figures.nodes)
    lost += node.is_slow && machine.node(node.ids.front()).kind == memory.kind ? node.shortfall() : 0;
  return read.times(1 + lost / read.value);
}

// Why all cores' reads may not have filled the memory.
enum class OtherLimit : std::uint8_t { unknown, link_or_memory, chiplet_links, cores };

std::string limit_text(OtherLimit limit) {
  if (limit == OtherLimit::unknown) return "what limits it was not measured";
  if (limit == OtherLimit::link_or_memory)
    return "a node's two caches read no more than one, so the limit may be a link that they share";
  return fmt::format("the {} are the limit, which is no fault",
                     limit == OtherLimit::cores ? "cores" : "chiplets' links");
}

// Absent if they have filled it.
std::optional<OtherLimit> other_limit(const MemoryFigures& memory, const SurveyFigures& figures,
                                      const Machine& machine) {
  const auto reaches = [read = memory.all_cores.at("read").value](double most) {
    return read >= full_share * most && read * full_share <= most;
  };
  if (!memory.one_core.contains("read") || (has_chiplets(machine) && figures.caches.empty()))
    return OtherLimit::unknown;
  double through_caches = 0;
  for (const MeasuredPart& cache : figures.caches) through_caches += cache.read.value;
  double through_links = 0;
  for (const auto& sharers : figures.caches_by_link())
    through_links +=
        std::ranges::max(sharers, {}, [](const MeasuredPart* one) { return one->read.value; })->read.value;
  if (reaches(through_links)) return OtherLimit::chiplet_links;
  // Every two might share a link, and that was not measured, or cannot be told from a slow memory.
  if (reaches(through_caches / 2) && figures.cache_pairs.empty()) return OtherLimit::unknown;
  if (reaches(through_caches / 2) && 2 * figures.cache_pairs.size() == figures.caches.size())
    return OtherLimit::link_or_memory;
  return reaches(static_cast<double>(memory.cores) * memory.one_core.at("read").value)
             ? std::optional(OtherLimit::cores)
             : std::nullopt;
}

Check check_peak(const MemoryFigures& memory, const RatedPeak& peak, const Background& background,
                 const SurveyFigures& figures, const Machine& machine) {
  const std::string name = fmt::format("{} reads", kind_text(memory.kind));
  if (!memory.all_cores.contains("read")) return {name, "they were not measured", false};
  if (peak.gb_per_s == 0) return {name, "the rated peak is unknown, since " + peak.source, false};
  const Figure share = memory.all_cores.at("read").times(1 / peak.gb_per_s);
  const std::string rating = fmt::format("rated peak of {}{} GB/s ({})", peak.is_bound ? "at most " : "",
                                         format_figure(peak.gb_per_s), peak.source);
  if (share.value > 1 && !peak.may_be_exceeded)
    return {name,
            fmt::format("the reads exceed the {}, so either that is wrong or a cache served them", rating),
            false};
  Check check{name, fmt::format("all cores read {:.0f}% of the {}", 100 * share.value, rating)};
  const auto unjudged = [&](const std::string& reason) {
    return Check{name, check.message + "; " + reason, false};
  };
  if (share.value >= normal_share) {
    check.message += fmt::format("; {:.0f}% or more is normal", 100 * normal_share);
    return check;
  }
  if (peak.is_bound) return unjudged("the true peak may be lower");
  if (background.is_guest || background.is_confined) return unjudged("they are only a part of the machine");
  if (const auto limit = other_limit(memory, figures, machine)) return unjudged(limit_text(*limit));
  const Figure mended = read_without_faults(memory, figures, machine).times(1 / peak.gb_per_s);
  if (mended.value > share.value && mended.value >= lowest_share)
    return unjudged("a slow node holds them back");
  const char* kind = memory.kind == MemoryKind::hbm ? "hbm" : "memory";
  const char* fix = "check the memory's speed, interleaving and power profile in the BIOS";
  if (is_below(mended, exact(lowest_share))) {
    check.problems.push_back(
        {kind,
         fmt::format("the {} gives {:.0f}% of its rated peak, and under {:.0f}% is faulty",
                     kind_text(memory.kind), 100 * share.value, 100 * lowest_share),
         fix});
  } else if (is_below(exact(lowest_share), mended)) {
    check.message += "; that is low";
    check.advice.push_back({kind,
                            fmt::format("the {} gives less than the usual {:.0f}% of its rated peak",
                                        kind_text(memory.kind), 100 * normal_share),
                            fix});
  } else {
    return unjudged(fmt::format("that is too near the limit of {:.0f}% for this noise", 100 * lowest_share));
  }
  return check;
}

Check check_hbm(const SurveyFigures& figures, const Machine& machine) {
  constexpr double least_gain = 1.5;
  const MemoryFigures& dram = figures.memories.front();
  const MemoryFigures& hbm = figures.memories.back();
  Check check{"HBM against DRAM", "they were not measured", false};
  if (!dram.all_cores.contains("read") || !hbm.all_cores.contains("read")) return check;
  const Figure gain =
      ratio_of(read_without_faults(hbm, figures, machine), read_without_faults(dram, figures, machine));
  check.message = fmt::format("the HBM reads {} times as fast; under {} is a problem",
                              format_figure(hbm.all_cores.at("read").value / dram.all_cores.at("read").value),
                              least_gain);
  check.is_judged = is_below(exact(least_gain), gain);
  const std::optional<OtherLimit> limit = other_limit(hbm, figures, machine);
  if (check.is_judged) {
    if (limit == OtherLimit::cores) check.message += "; the cores cannot fill it";
    return check;
  }
  if (limit || !is_below(gain, exact(least_gain))) {
    check.message += fmt::format(", but {}", limit ? limit_text(*limit) : "this is too noisy to tell");
    return check;
  }
  check.problems.push_back(
      {"hbm", fmt::format("the HBM is full at {} times the DRAM's reads", format_figure(gain.value)),
       "check its mode in the BIOS; if these nodes are no HBM, say so with --hbm-nodes none"});
  return check;
}

}  // namespace

RatedPeak rated_peak(const Background& background, const Machine& machine, MemoryKind kind, bool is_first) {
  if (is_first && background.given_peak) return {*background.given_peak, false, "by --peak"};
  const DimmPeak& dimms = background.dimms;
  const bool is_dram = kind == MemoryKind::dram;
  if (is_dram && dimms.gb_per_s > 0)
    return {dimms.gb_per_s, false,
            fmt::format("{}{} at {:g} MT/s, by {}", dimms.peak_is_assumed ? "presumably " : "",
                        count_of(dimms.channels, "channel"), dimms.mt_per_s, dimms.source)};
  double rated = 0;
  bool all_rated = !background.is_guest;
  for (const Node& node : machine.nodes) {
    if (node.kind != kind || node.bytes == 0) continue;
    rated += static_cast<double>(node.rated_mib_per_s) * mib / gb;
    all_rated = all_rated && node.rated_mib_per_s > 0;
  }
  if (all_rated) return {.gb_per_s = rated, .source = "by the firmware's HMAT", .may_be_exceeded = true};
  if (is_dram && dimms.at_most_gb_per_s > 0)
    return {dimms.at_most_gb_per_s, true,
            fmt::format("{}, by {}; {}", count_of(dimms.dimms, "DIMM"), dimms.source, dimms.why_unknown)};
  return {0, false,
          is_dram && !dimms.why_unknown.empty() ? dimms.why_unknown
          : background.is_guest                 ? "a virtual machine does not give its host's real ratings"
                                                : "the firmware does not rate it"};
}

std::vector<Check> check_memories(const SurveyFigures& figures, const Background& background,
                                  const Machine& machine) {
  std::vector<Check> checks;
  for (const MemoryFigures& memory : figures.memories) {
    const bool is_first = &memory == figures.memories.data();
    const RatedPeak peak = rated_peak(background, machine, memory.kind, is_first);
    if (is_first || peak.gb_per_s > 0)
      checks.push_back(check_peak(memory, peak, background, figures, machine));
  }
  if (figures.memories.size() > 1) {
    Check hbm = check_hbm(figures, machine);
    if (!hbm.problems.empty() && checks.size() > 1) checks.pop_back();  // one cause, one problem
    checks.push_back(std::move(hbm));
  }
  return checks;
}

}  // namespace xferbench
