#include "perftest/commands/sweep/sweep_summary.hpp"
#include "utils/statistics.hpp"
#include "utils/text.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

std::string marks_text(const Cell& cell) {
  return cell.marks.empty() ? "" : " [" + join(cell.marks, ", ") + "]";
}

// Round by round, on the sizes and the block count of the one-way plateau.
std::string two_way_finding(const Curve& both_ways, const Curve& one_way) {
  const Plateau plateau = plateau_of(one_way);
  if (!both_ways.cells.contains(plateau.blocks)) return "";
  Cell pooled;
  for (const auto& [size, cell] : both_ways.cells.at(plateau.blocks)) {
    if (size >= plateau.sizes.first && size <= plateau.sizes.second) pooled.add(cell);
  }
  const std::vector<Draw> ratios = ratios_by_round(pooled.samples, plateau.pooled.samples);
  if (ratios.size() < fewest_for_an_interval) return "";
  const Figure ratio = median_of(ratios);
  const std::string change = fmt::format("from {} to {}, a PE's rate changes by {}{}", one_way.label,
                                         both_ways.label, format_change(ratio), marks_text(pooled));
  if (pooled.cores != plateau.pooled.cores)
    return fmt::format("Two-way traffic is not judged, since a PE has {} in it and {} alone: {}.",
                       count_of(pooled.cores, "core"), plateau.pooled.cores, change);
  if (!differs_from_one(ratio) && ratio.interval && ratio.interval->low < 0.9)
    return fmt::format("Too noisy to tell what two-way traffic costs: {}.", change);
  return fmt::format("Two-way traffic {}: {}.",
                     !differs_from_one(ratio) ? "has no clear cost"
                     : ratio.value < 1        ? "costs"
                                              : "gains",
                     change);
}

// A sweep's figure is easily taken for the machine's.
std::string coverage_finding(const Curves& curves, const Record& record, const Machine& machine) {
  if (curves.all.empty() || record.host_count() > 1 || !is_bandwidth(*curves.all.front().point)) return "";
  const RecordedPoint& widest = *curves.all.front().cells.rbegin()->second.begin()->second.point;
  const RecordedFlow& flow = widest.flow_of(record.profiled_pe);
  const Json& cores = member(record.host_json(""), key::cores);
  if (flow.id(key::gpu)) return "";
  if (machine.nodes.size() == 1 && cores <= flow.cpus.size()) return "";
  const Route route = route_of(widest, flow);
  const auto end_text = [&](const char* way, std::optional<int> node) {
    return node ? fmt::format(" {} {}", way, machine.describe_node(*node)) : "";
  };
  return fmt::format(
      "These figures are of one route: {} uses {} of {} cores,{}{}. `xferbench flows` measures the whole "
      "machine at once, and `xferbench matrix` each route.",
      widest.text(key::test), flow.cpus.size(), text_of(cores), end_text("from", route.source_node),
      end_text("to", route.destination_node));
}

// Equivalent points run the same code, so whatever tells them apart is noise.
std::string agreement_finding(const Curves& curves) {
  std::vector<double> ranges;
  std::size_t most_alike = 0;
  for (const Curve& curve : curves.all) {
    for (const auto& row : curve.cells) {
      for (const auto& [size, cell] : row.second) {
        if (cell.equivalents.size() < 2) continue;
        const auto [lowest, highest] = std::minmax_element(
            cell.equivalents.begin(), cell.equivalents.end(),
            [](const Figure& left, const Figure& right) { return left.value < right.value; });
        ranges.push_back(highest->value / lowest->value);
        most_alike = std::max(most_alike, cell.equivalents.size());
      }
    }
  }
  if (ranges.empty()) return "";
  return fmt::format(
      "Points that run the same code, such as data types, should agree. Groups of up to {} usually differ by "
      "{:.0f}%, and at most "
      "by {:.0f}%: that is noise.",
      most_alike, 100 * (median(ranges) - 1), 100 * (quantile(ranges, 1) - 1));
}

}  // namespace

Findings sweep_findings(const Curves& curves, const Record& record) {
  const Machine machine = record.machine();
  Findings findings;
  const auto add = [&](const char* keyword, const std::string& message) {
    if (!message.empty()) findings.push_back(remark(keyword, message));
  };
  for (const Curve& curve : curves.all) {
    for (const Curve& other : curves.all) {
      if (curve.is_two_way() && test_of(*curve.point).two_way && !test_of(*other.point).two_way &&
          test_of(*other.point).operation == test_of(*curve.point).operation &&
          other.setting == curve.setting)
        add("two_way", two_way_finding(curve, other));
    }
  }
  for (const Curve& curve : curves.all) {
    const Plateau plateau = plateau_of(curve);
    const std::string_view unit = curve.point->unit.name;
    if (const auto levels = two_levels(values_of(plateau.pooled.samples))) {
      add("two_levels",
          fmt::format("Two levels: {} ran at about {} {} in {:.0f}% of its samples, and at {} in the rest.",
                      curve.label, format_figure(levels->low), unit, levels->low_share * 100,
                      format_figure(levels->high)));
    }
    const auto saturations = saturations_of(curve);
    if (const auto found = saturations.find(plateau.sizes.second); found != saturations.end()) {
      // The most blocks that each have a core.
      const auto& cells = curve.cells;

      const auto with_cores = std::find_if(cells.rbegin(), cells.rend(), [](const auto& by_size) {
        return !by_size.second.rbegin()->second.point->has_mark(oversubscribed_mark);
      });
      const auto& cell = (with_cores == cells.rend() ? cells.rbegin() : with_cores)->second.rbegin()->second;
      const RecordedPoint& widest = *cell.point;

      const std::string limit =
          streams_through_memory(widest) && record.host_count() == 1 && !curve.is_two_way()
              ? limit_text(machine, route_of(widest, widest.flow_of(record.profiled_pe)),
                           found->second.enough.surely)
              : std::string(unknown_limit);
      add("saturation", fmt::format("Saturation: {} at {} {}{}.", curve.label, format_size(found->first),
                                    found->second.text("block", unit, limit), marks_text(cell)));
    }
  }
  add("coverage", coverage_finding(curves, record, machine));
  add("agreement", agreement_finding(curves));
  return findings;
}

}  // namespace xferbench
