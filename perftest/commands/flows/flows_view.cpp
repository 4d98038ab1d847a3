#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "perftest/analysis/wording.hpp"
#include "perftest/commands/flows/flow_tables.hpp"
#include "perftest/commands/flows/flows.hpp"
#include "perftest/plan/memory_choice.hpp"
#include "perftest/record/planned.hpp"
#include "utils/lists.hpp"
#include "utils/text.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

// The measured points of one pattern and setting, by PE count. `pairs` has several turns for each.
struct PeCurve {
  std::string pattern;
  std::string setting;
  std::map<std::uint64_t, std::vector<const RecordedPoint*>> by_pes;
};

// Names the points of a record, by no more than tells them apart.
class FlowTitles {
 public:
  explicit FlowTitles(const Record& record) {
    std::map<std::string, std::vector<std::string>> first_by_pattern;
    for (const RecordedPoint& point : record.points) {
      const std::vector<std::string> words = words_of(point);
      std::vector<std::string>& first =
          first_by_pattern.emplace(point.text(key::pattern), words).first->second;
      for (std::size_t index = 0; index < words.size(); ++index) {
        if (words[index] != first[index]) varying_.insert(index);
      }
    }
  }

  [[nodiscard]] bool names_size() const { return varying_.contains(0); }

  // ", 4 KiB, hot", as far as those vary within a pattern.
  [[nodiscard]] std::string setting(const RecordedPoint& point) const {
    const std::vector<std::string> words = words_of(point);
    std::string text;
    for (const std::size_t index : varying_) text += ", " + words[index];
    return text;
  }

  // "fan-out, 4 PEs", and the setting.
  [[nodiscard]] std::string title(const RecordedPoint& point, bool with_turn = true) const {
    if (!point.at(key::flows).is_null()) return count_of(point.flows.size(), "flow") + setting(point);
    const std::uint64_t turn = with_turn ? point.count(key::turn) : 0;
    return fmt::format("{}, {}{}{}", point.text(key::pattern), count_of(point.count(key::pes), "PE"),
                       turn == 0 ? "" : fmt::format(", turn {}", turn), setting(point));
  }

 private:
  static std::vector<std::string> words_of(const RecordedPoint& point) {
    return {format_size(point.size_bytes()),     count_of(point.blocks(), "block"),
            point.text(key::datatype),           point.text(key::cache),
            point.text(key::memory_type),        "engine " + engine_label(point.text(key::engine)),
            "kernel " + point.text(key::kernel), "UB " + point.text(key::ub_kib) + " KiB",
            "batch " + point.text(key::batch)};
  }

  std::set<std::size_t> varying_;
};

Header flows_header(const Plan& plan, bool /*verbose*/) {
  Header header{transfer_facts(plan)};
  header.facts.front() = {
      "Flows", "all run for the whole of each sample, and each is measured alone in the same rounds"};
  return header;
}

std::vector<Section> flows_dry_run(const Plan& plan, bool verbose) {
  constexpr int most_turns = 3;
  const Series& series = plan.series.front();
  Record record = start_record("", {}, plan);
  std::vector<const Point*> shown;
  for (const auto& point : series.points) {
    if (point->scheme->turn > most_turns && !verbose) continue;
    shown.push_back(point.get());
    record.points.push_back(planned_point(*point, series, plan, record));
  }
  const FlowTitles titles(record);
  Table table({{"Point", to_the_left},
               {"Flows"},
               {"Measured alone"},
               {"Blocks a flow"},
               {"Memory"},
               {"", to_the_left}});
  for (std::size_t index = 0; index < shown.size(); ++index) {
    const Point& point = *shown[index];
    table.add_row({titles.title(record.points[index]), point.scheme->flows.size(), point.scheme->solos.size(),
                   point.scheme->listed.empty() ? std::to_string(point.placement->flows[0].blocks) : "",
                   format_size(total_heap_bytes(*point.placement)),
                   record.points[index].status == Status::skipped ? "skipped"
                   : point.scheme->turn == most_turns && !verbose ? "and so on for each turn"
                                                                  : ""});
  }
  const RecordedPoint& largest = *std::max_element(record.points.begin(), record.points.end(),
                                                   [](const RecordedPoint& one, const RecordedPoint& other) {
                                                     return one.flows.size() < other.flows.size();
                                                   });
  return {{"", table}, flows_section(titles.title(largest), largest, record, verbose)};
}

std::vector<PeCurve> pe_curves_of(const Record& record, const FlowTitles& titles) {
  std::vector<PeCurve> curves;
  std::map<std::pair<std::string, std::string>, std::size_t> places;
  for (const RecordedPoint& point : record.points) {
    if (!point.ok()) continue;
    const auto [place, is_new] =
        places.emplace(std::pair(point.text(key::pattern), titles.setting(point)), curves.size());
    if (is_new) curves.push_back({place->first.first, place->first.second});
    curves[place->second].by_pes[point.count(key::pes)].push_back(&point);
  }
  return curves;
}

std::vector<Section> detail_of(const std::vector<const RecordedPoint*>& turns, const Record& record,
                               const FlowTitles& titles, bool verbose) {
  const RecordedPoint& first = *turns.front();
  const std::string title =
      titles.title(first, false) + (titles.names_size() ? "" : ", " + format_size(first.size_bytes()));
  if (first.text(key::pattern) == "pairs")
    return {
        pairs_section(fmt::format("{}: GB/s in {}, both ways at once", title, count_of(turns.size(), "turn")),
                      pair_rates(turns), verbose)};
  const std::string remarks = remarks_on(first);
  const std::string kernel = first.text(key::kernel_used);
  return {flows_section(fmt::format("{}: {} in all{}{}", title, format_estimate(first.figure, "GB/s"),
                                    kernel.empty() ? "" : ", by " + kernel,
                                    remarks.empty() ? "" : " (" + remarks + ")"),
                        first, record, verbose),
          node_totals_section(first, record, verbose)};
}

Section totals_of(const Record& record, const FlowTitles& titles) {
  Table table({{"Point", to_the_left},
               {"Flows"},
               {"GB/s"},
               {"Slowest flow"},
               {"Most slowdown"},
               {"Kernel", to_the_left},
               {"", to_the_left}});
  for (const RecordedPoint& point : record.points) {
    std::optional<double> slowdown;
    double slowest = INFINITY;
    for (const RecordedFlow& flow : point.flows) {
      slowdown = std::max(slowdown, flow.number(key::slowdown));
      slowest = std::min(slowest, flow.figure.value);
    }
    table.add_row({titles.title(point), point.flows.size(), figure_cell(point),
                   point.ok() ? slowest : Table::Cell(), slowdown, point.text(key::kernel_used),
                   remarks_on(point)});
  }
  return {"Totals", table};
}

Findings findings_on_curves(const std::vector<PeCurve>& curves, const Record& record,
                            const FlowTitles& titles) {
  Findings findings;
  bool has_few_samples = false;
  for (const PeCurve& curve : curves) {
    const std::vector<const RecordedPoint*>& turns = curve.by_pes.rbegin()->second;
    has_few_samples = has_few_samples || !turns.front()->figure.interval;
    if (!turns.front()->figure.interval) continue;
    const bool is_pairs = curve.pattern == "pairs";
    append_all(findings,
               about(curves.size() > 1 || curve.by_pes.size() > 1 ? titles.title(*turns.front(), false) : "",
                     is_pairs ? pair_findings(pair_rates(turns)) : flow_findings(*turns.front(), record)));
    if (curve.by_pes.size() < 2 || is_pairs) continue;
    std::map<std::uint64_t, Figure> totals;
    for (const auto& [count, one] : curve.by_pes) totals[count] = one.front()->figure;
    findings.push_back(remark("saturation", fmt::format("The total of {}{} {}.", curve.pattern, curve.setting,
                                                        saturation_of(totals).text("PE", "GB/s"))));
  }
  if (has_few_samples)
    findings.push_back(
        remark("few_samples", "Under six samples there are no intervals, so nothing is concluded."));
  return findings;
}

// The flows of each curve's largest count, and then every total.
Conclusions conclude_flows(const Record& record, bool verbose) {
  constexpr std::size_t most_detailed = 8;
  const FlowTitles titles(record);
  const std::vector<PeCurve> curves = pe_curves_of(record, titles);
  Conclusions found{.findings = findings_on_curves(curves, record, titles)};
  for (const PeCurve& curve : curves) {
    for (const auto& [pes, turns] : curve.by_pes) {
      if (verbose || (curves.size() <= most_detailed && pes == curve.by_pes.rbegin()->first))
        append_all(found.sections, detail_of(turns, record, titles, verbose));
    }
  }
  if (curves.size() != 1 || curves.front().by_pes.begin()->second.size() < record.points.size())
    found.sections.push_back(totals_of(record, titles));
  return found;
}

}  // namespace

View flows_view() {
  return {flows_header, flows_dry_run, conclude_flows, flows_csv};
}

}  // namespace xferbench
