#include "perftest/analysis/load_curve.hpp"

#include <fmt/format.h>

#include <cmath>

#include "perftest/analysis/figures.hpp"
#include "perftest/analysis/ladder.hpp"
#include "perftest/analysis/wording.hpp"
#include "utils/text.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

// Between its two neighbours; absent outside the curve.
std::optional<Figure> latency_at(const LoadCurve& curve, double gb_per_s) {
  for (std::size_t index = 1; index < curve.steps.size(); ++index) {
    const LoadStep& low = curve.steps[index - 1];
    const LoadStep& high = curve.steps[index];
    if (gb_per_s < low.gb_per_s || gb_per_s >= high.gb_per_s || !low.latency.interval ||
        !high.latency.interval)
      continue;
    const double share = (gb_per_s - low.gb_per_s) / (high.gb_per_s - low.gb_per_s);
    return Figure{std::lerp(low.latency.value, high.latency.value, share),
                  Interval{std::lerp(low.latency.interval->low, high.latency.interval->low, share),
                           std::lerp(low.latency.interval->high, high.latency.interval->high, share)}};
  }
  return std::nullopt;
}

bool stays_under_double(const LoadCurve& curve) {
  const std::optional<Figure> idle = curve.idle();
  return idle && std::all_of(curve.steps.begin(), curve.steps.end(),
                             [&](const LoadStep& step) { return is_below(step.latency, idle->times(2)); });
}

// With each further loader, since all get nearly what one gets alone.
bool still_rises(const LoadCurve& curve) {
  return curve.share_of_one_core().value_or(0) >= 0.9;
}

std::string curve_finding(const LoadCurve& curve) {
  const LoadStep& most = curve.busiest();
  const std::optional<Figure> idle = curve.idle();
  const std::string at_most = fmt::format("{} beside the most traffic, {} GB/s",
                                          format_estimate(most.latency, "ns"), format_figure(most.gb_per_s));
  if (!idle) return at_most + ". Add --load 0 to see where it doubles.";
  if (curve.steps.size() == 1) return format_estimate(*idle, "ns") + " when idle.";
  return fmt::format("{} when idle, and {}. {}", format_estimate(*idle, "ns"), at_most, knee_finding(curve));
}

std::string limit_finding(const LoadCurve& curve, const Machine& machine) {
  const auto lines = curve.lines_in_flight(machine.line_bytes);
  if (!lines || !curve.core_read_gb_per_s) return "";
  std::string alone = fmt::format("One core reads {} by itself, so it keeps {:.0f} lines in flight.",
                                  format_estimate(*curve.core_read_gb_per_s, "GB/s"), *lines);
  const std::optional<double> share = curve.share_of_one_core();
  if (!share) return alone;
  std::string limit(unknown_limit);
  if (curve.knee()) limit = limit_text(machine, {curve.cpu_node, curve.memory_node, {}, curve.caches});
  if (stays_under_double(curve) && still_rises(curve)) limit = "the cores are the limit";
  return fmt::format("{} Each core of the traffic gets {:.0f}% of that; {}.", alone, 100 * *share, limit);
}

std::string crossover_finding(const LoadCurve& dram, const LoadCurve& hbm) {
  std::optional<double> dram_until;
  std::optional<double> hbm_from;
  bool dram_leads = true;
  for (const LoadStep& step : dram.steps) {
    const Figure other = latency_at(hbm, step.gb_per_s).value_or(Figure{});
    dram_leads = dram_leads && is_below(step.latency, other);
    if (dram_leads) dram_until = step.gb_per_s;
    if (!hbm_from && is_below(other, step.latency)) hbm_from = step.gb_per_s;
  }
  if (dram_leads)
    return fmt::format("DRAM answers sooner than HBM with any traffic that it can carry, up to {} GB/s.",
                       format_figure(dram.busiest().gb_per_s));
  const std::string later = hbm_from
                                ? fmt::format("HBM answers sooner from {} GB/s", format_figure(*hbm_from))
                                : "HBM is never clearly sooner";
  if (!dram_until)
    return fmt::format("DRAM is not clearly sooner even with the least traffic, and {}.", later);
  return fmt::format("DRAM answers sooner than HBM up to {} GB/s, and {}.", format_figure(*dram_until),
                     later);
}

}  // namespace

std::optional<Figure> LoadCurve::idle() const {
  return steps.front().percent == 0 ? std::optional(steps.front().latency) : std::nullopt;
}

const LoadStep& LoadCurve::busiest() const {
  return *std::max_element(steps.begin(), steps.end(), [](const LoadStep& one, const LoadStep& other) {
    return one.gb_per_s < other.gb_per_s;
  });
}

std::optional<Knee> LoadCurve::knee() const {
  if (!idle()) return std::nullopt;
  const Figure doubled = steps.front().latency.times(2);
  auto above = steps.end();
  while (above != steps.begin() && is_below(doubled, (above - 1)->latency)) --above;
  if (above == steps.end()) return std::nullopt;
  auto below = above - 1;
  while (below != steps.begin() && !is_below(below->latency, doubled)) --below;
  const auto high =
      std::find_if(below, above, [&](const LoadStep& step) { return step.latency.value >= doubled.value; });
  const LoadStep& low = *(high - 1);
  const double share = (doubled.value - low.latency.value) / (high->latency.value - low.latency.value);
  const double gb_per_s = std::lerp(low.gb_per_s, high->gb_per_s, share);
  // A saturated memory may give less the more that is asked.
  const auto [least, most] = std::minmax({below->gb_per_s, gb_per_s, above->gb_per_s});
  return Knee{gb_per_s, {least, most}};
}

std::optional<double> LoadCurve::share_of_one_core() const {
  if (mix.writes > 0 || steps.back().percent < 100 || !core_read_gb_per_s) return std::nullopt;
  return busiest().gb_per_s / static_cast<double>(loaders) / core_read_gb_per_s->value;
}

std::optional<double> LoadCurve::lines_in_flight(std::uint64_t line_bytes) const {
  if (!core_read_gb_per_s) return std::nullopt;
  return core_read_gb_per_s->value * steps.front().latency.value / static_cast<double>(line_bytes);
}

LoadCurve curve_of(const RecordedPoint& point) {
  const RecordedFlow& chase = point.flows.front();
  return {chase.cpu_node(),
          chase.source_node().value_or(0),
          {point.count(key::mix_reads), point.count(key::mix_writes), point.text(key::mix) == "copy"},
          point.blocks(),
          {},
          secondary_figure(point, Secondary::read),
          point.flows.back().count(key::last_level_caches)};
}

std::vector<LoadCurve> load_curves_of(const Record& record) {
  std::vector<LoadCurve> curves;
  for (const RecordedPoint& point : record.points) {
    if (!point.ok() || !has_mode(point, PointKind::load)) continue;
    const LoadCurve own = curve_of(point);
    auto curve = std::find_if(curves.begin(), curves.end(), [&](const LoadCurve& one) {
      return one.cpu_node == own.cpu_node && one.memory_node == own.memory_node && one.mix == own.mix;
    });
    if (curve == curves.end()) curve = curves.insert(curve, own);
    const double percent = point.number(key::load_percent).value_or(0);
    const auto later = std::find_if(curve->steps.begin(), curve->steps.end(),
                                    [&](const LoadStep& step) { return step.percent > percent; });
    curve->steps.insert(later, {percent, point.number(key::load_gb_per_s).value_or(0), point.figure});
  }
  return curves;
}

std::string name_of(const LoadCurve& curve, const Machine& machine) {
  return fmt::format("{} load, node {}'s cores to {}", curve.mix.name(), curve.cpu_node,
                     machine.describe_node(curve.memory_node));
}

std::string knee_finding(const LoadCurve& curve) {
  if (const auto knee = curve.knee())
    return fmt::format("Latency has doubled at {} GB/s ({} to {}).", format_figure(knee->gb_per_s),
                       format_figure(knee->range.low), format_figure(knee->range.high));
  if (!stays_under_double(curve)) return "Too noisy to tell whether traffic doubles the latency.";
  if (!still_rises(curve)) return "This much traffic does not double the latency.";
  return fmt::format("The traffic of {} cannot saturate this memory, so its latency does not climb.",
                     count_of(curve.loaders, "core"));
}

Json curves_json(const std::vector<LoadCurve>& curves, const Machine& machine) {
  Json json = Json::array();
  for (const LoadCurve& curve : curves) {
    const std::optional<Figure> idle = curve.idle();
    const std::optional<Knee> knee = curve.knee();
    const std::optional<double> lines = curve.lines_in_flight(machine.line_bytes);
    json.push_back({{key::cpu_node, curve.cpu_node},
                    {key::memory_node, curve.memory_node},
                    {key::mix, curve.mix.name()},
                    {key::idle_latency_ns, idle ? Json(idle->value) : Json()},
                    {"most_gb_per_s", curve.busiest().gb_per_s},
                    {"knee_gb_per_s", knee ? Json(knee->gb_per_s) : Json()},
                    {"knee_interval", knee ? interval_json(knee->range) : Json()},
                    {"lines_in_flight", lines ? Json(*lines) : Json()}});
  }
  return json;
}

Findings load_findings(const std::vector<LoadCurve>& curves, const Machine& machine) {
  const auto is_local = [&](const LoadCurve& curve, MemoryKind kind) {
    return machine.nearest(curve.cpu_node, kind) == curve.memory_node;
  };
  Findings findings;
  for (const LoadCurve& curve : curves) {
    const auto add = [&](const char* keyword, const std::string& text) {
      if (!text.empty())
        findings.push_back(remark(keyword, fmt::format("[{}] {}", name_of(curve, machine), text)));
    };
    add("knee", curve_finding(curve));
    if (curve.mix == curves.front().mix || curve.mix.writes == 0) add("limit", limit_finding(curve, machine));
    for (const LoadCurve& dram : curves) {
      if (is_local(curve, MemoryKind::hbm) && is_local(dram, MemoryKind::dram) &&
          dram.cpu_node == curve.cpu_node && dram.mix == curve.mix)
        add("crossover", crossover_finding(dram, curve));
    }
  }
  return findings;
}

}  // namespace xferbench
