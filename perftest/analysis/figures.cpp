#include "perftest/analysis/figures.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "perftest/plan/point.hpp"
#include "utils/statistics.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

bool is_test(const RecordedPoint& point, std::string_view test) {
  return point.text(key::test) == test;
}

const RecordedFlow& slowest_flow(const RecordedPoint& point) {
  return *std::max_element(point.flows.begin(), point.flows.end(),
                           [&](const RecordedFlow& one, const RecordedFlow& other) {
                             return point.unit.lower_is_better ? one.figure.value < other.figure.value
                                                               : one.figure.value > other.figure.value;
                           });
}

template <class Counts>
double sum_of_flows(const RecordedPoint& point, Counts counts) {
  double sum = 0;
  for (const RecordedFlow& flow : point.flows) sum += counts(flow) ? flow.figure.value : 0;
  return sum;
}

Json operation_rate(const RecordedPoint& point) {
  return is_bandwidth(point) ? Json(point.figure.value * 1e3 / static_cast<double>(point.size_bytes()))
                             : Json();
}

// All bytes, over the time of the slowest PE. Flows that share a span have their total for a figure.
Json total_rate(const RecordedPoint& point) {
  if (!is_bandwidth(point)) return {};
  return is_test(point, "flows") ? point.figure.value
                                 : slowest_flow(point).figure.value * static_cast<double>(point.flows.size());
}

Json rate_across_sockets(const RecordedPoint& point) {
  if (!is_test(point, "flows")) return {};
  return sum_of_flows(point, [](const RecordedFlow& flow) { return flow.at(key::crosses_sockets) == true; });
}

Json rate_between_hosts(const RecordedPoint& point) {
  if (!is_test(point, "flows")) return {};
  return sum_of_flows(point, [](const RecordedFlow& flow) {
    return host_of_end(flow, key::from_pe) != host_of_end(flow, key::to_pe);
  });
}

Json number_of_slowest_flow(const RecordedPoint& point) {
  return is_test(point, "flows") ? Json(&slowest_flow(point) - point.flows.data() + 1) : Json();
}

Json node_totals(const RecordedPoint& point) {
  if (!is_test(point, "flows")) return {};
  std::map<std::pair<std::string, int>, std::pair<double, double>> by_node;
  for (const RecordedFlow& flow : point.flows) {
    if (const auto node = flow.source_node())
      by_node[{host_of_end(flow, key::from_pe), *node}].first += flow.figure.value;
    if (const auto node = flow.destination_node())
      by_node[{host_of_end(flow, key::to_pe), *node}].second += flow.figure.value;
  }
  Json totals = Json::array();
  for (const auto& [node, rates] : by_node)
    totals.push_back({{key::host, node.first},
                      {key::node, node.second},
                      {key::read_gb_per_s, rates.first},
                      {key::written_gb_per_s, rates.second}});
  return totals;
}

Json traffic_rate(const RecordedPoint& point) {
  if (point.text(key::mode) != name_of(PointKind::load)) return {};
  return sum_of_flows(point, [&](const RecordedFlow& flow) { return &flow != point.flows.data(); });
}

Json delivered_rate(const RecordedPoint& point) {
  if (!is_test(point, "distribute")) return {};
  return static_cast<double>(point.size_bytes()) *
         static_cast<double>(point.count(key::passes) * point.flows.size()) / point.figure.value / gb;
}

Json longest_waiting(const RecordedPoint& point) {
  if (!is_test(point, "distribute")) return {};
  double seconds = 0;
  for (const RecordedFlow& flow : point.flows)
    seconds = std::max(seconds, flow.number(key::waiting_seconds).value_or(0));
  return seconds;
}

Json slowest_pe(const RecordedPoint& point) {
  return is_test(point, "distribute") ? Json(slowest_flow(point).pe()) : Json();
}

double uncertainty_of(const Figure& figure, const std::vector<Draw>& samples) {
  const std::optional<double> margin = figure.margin();
  return margin ? *margin : samples.empty() ? 0 : relative_spread(values_of(samples));
}

void add_intervals(Entry& entry) {
  const auto add = [](Sampled& sampled) {
    if (!sampled.samples.empty())
      sampled.interval = median_of(sampled.samples).around(sampled.value).interval;
  };
  add(entry.figure);
  for (auto& secondary : entry.secondary) add(secondary.second);
}

void add_slowdown(RecordedFlow& flow) {
  const Sampled* alone = flow.find_secondary(Secondary::alone);
  const std::vector<Draw> ratios =
      alone == nullptr ? std::vector<Draw>() : ratios_by_round(alone->samples, flow.figure.samples);
  if (ratios.empty()) return;
  const Figure slowdown = median_of(ratios).around(alone->value / flow.figure.value);
  flow.fields.update(
      Json{{key::slowdown, slowdown.value}, {"slowdown_interval", interval_json(slowdown.interval)}});
}

// A flow's part of a range is cold only because its PE's other flows push its lines out.
bool has_runaway_flow(const RecordedPoint& point) {
  constexpr double least_multiple = 1.5;
  std::map<int, double> bytes_by_pe;
  for (const RecordedFlow& flow : point.flows)
    bytes_by_pe[flow.pe()] += flow.number(key::moved_bytes).value_or(0);
  return std::any_of(point.flows.begin(), point.flows.end(), [&](const RecordedFlow& flow) {
    const double times_round =
        flow.number(key::moved_bytes).value_or(0) / flow.number(key::walk_bytes).value_or(1);
    return times_round > 1 &&
           bytes_by_pe[flow.pe()] / times_round < least_multiple * point.number(key::cache_bytes).value_or(0);
  });
}

void add_marks(RecordedPoint& point) {
  const auto mark = [&](bool applies, std::string_view keyword, std::string_view explanation) {
    if (applies && !point.has_mark(keyword)) point.warnings.push_back(warning(keyword, explanation));
  };
  mark(is_noisy(point.figure, point.figure.samples), noisy_mark,
       "the figure is uncertain by over 5%; set --precision, or quieten the machine");
  mark(!point.at(key::levels).is_null(), two_levels_mark,
       "the speed flipped between two levels, and the figure is the more common one");
  mark(4 * point.count(key::late_samples) > point.figure.samples.size(), late_mark,
       "cores kept missing the common start, so the figure is too slow; free their CPUs");
  mark(has_runaway_flow(point), small_arena_mark,
       "a flow far outruns the others of its PE, so caches may help it; raise --arena-size");

  const Json& timer = member(point.launch->machine, key::timer);
  if (!timer.is_object()) return;
  const double hz = timer.value(key::hz, 1.0);
  if (const auto p99_ns = point.number(key::latency_p99_ns)) {
    const double step_ns =
        point.number(key::timer_step_ns).value_or(timer.value(key::step_ticks, 0.0) / hz * 1e9);
    mark(step_ns > *p99_ns / 10, "coarse",
         fmt::format("the timer moves in steps of {} ns, over a tenth of the p99", format_figure(step_ns)));
    mark(point.count(key::timed_transfers) < 100, "few",
         "the p99 rests on under 100 transfers; raise --loop-count");
  } else if (point.count(key::loop_count) > 0) {
    const std::vector<std::uint64_t>& ticks = slowest_flow(point).core_ticks;
    mark(static_cast<double>(*std::max_element(ticks.begin(), ticks.end())) < std::max(10e-6 * hz, 200.0),
         "short", "the timer and the last fence weigh on so short a sample; raise --loop-count, or drop it");
  }
}

}  // namespace

std::span<const DerivedFigure> derived_figures() {
  static constexpr auto table = std::to_array<DerivedFigure>({
      {key::mops_per_s, operation_rate},
      {key::total_gb_per_s, total_rate},
      {key::across_sockets_gb_per_s, rate_across_sockets},
      {key::between_hosts_gb_per_s, rate_between_hosts},
      {key::slowest_flow, number_of_slowest_flow},
      {key::node_totals, node_totals},
      {key::load_gb_per_s, traffic_rate},
      {key::delivered_gb_per_s, delivered_rate},
      {key::waiting_seconds, longest_waiting},
      {key::slowest_pe, slowest_pe},
  });
  return table;
}

void derive_figures(RecordedPoint& point, FieldRoles& roles) {
  if (!point.ok()) return;
  add_intervals(point);
  for (RecordedFlow& flow : point.flows) {
    add_intervals(flow);
    add_slowdown(flow);
  }
  for (const DerivedFigure& figure : derived_figures()) {
    Json value = figure.of(point);
    if (value.is_number()) roles.add(FieldRole::figure, figure.key);
    if (!value.is_null()) point.fields[figure.key] = std::move(value);
  }
  const std::vector<double> values = values_of(point.figure.samples);
  point.fields[key::spread] = relative_spread(values);
  if (const auto levels = two_levels(values)) point.fields[key::levels] = {levels->low, levels->high};
  add_marks(point);
}

bool is_noisy(const Figure& figure, const std::vector<Draw>& samples, double limit) {
  return uncertainty_of(figure, samples) > limit;
}

double noise_limit(const Record& record) {
  constexpr std::size_t fewest_points = 4;
  std::vector<double> shares;
  for (const RecordedPoint& point : record.points) {
    if (point.ok()) shares.push_back(uncertainty_of(point.figure, point.figure.samples));
  }
  return shares.size() < fewest_points || median(shares) <= noisy_share ? noisy_share : 2 * median(shares);
}

Record with_standing_out_marks(Record record) {
  const double limit = noise_limit(record);
  for (RecordedPoint& point : record.points) {
    if (point.ok() && !is_noisy(point.figure, point.figure.samples, limit))
      std::erase_if(point.warnings, [](const Warning& one) { return one.mark == noisy_mark; });
  }
  return record;
}

std::optional<Figure> figure_at(const Entry& entry, Key key) {
  const std::optional<double> value = entry.number(key);
  if (!value) return std::nullopt;
  const std::string interval_key = std::string(key) + "_interval";
  const Json& ends = entry.at(Key(interval_key));
  const bool has_ends = ends.is_array() && ends.size() == 2 && ends[0].is_number() && ends[1].is_number();
  return Figure{*value, has_ends ? std::optional(Interval{ends[0], ends[1]}) : std::nullopt};
}

std::optional<Figure> secondary_figure(const Entry& entry, Secondary which) {
  const Sampled* found = entry.find_secondary(which);
  return found == nullptr ? std::nullopt : std::optional<Figure>(*found);
}

std::string kind_of_node(const Record& record, std::string_view host, int node) {
  for (const Json& one : member(record.host_json(host), key::nodes)) {
    if (member(one, key::id) == node) return text_at(one, key::kind);
  }
  return "";
}

std::string host_of_end(const RecordedFlow& flow, Key end) {
  return flow.text(flow.id(end).value_or(flow.pe()) == flow.pe() ? key::host : key::peer_host);
}

}  // namespace xferbench
