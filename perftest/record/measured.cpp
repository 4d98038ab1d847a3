#include "perftest/record/measured.hpp"

#include <cmath>
#include <numeric>

#include "perftest/plan/stream.hpp"
#include "perftest/record/keys.hpp"
#include "utils/statistics.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

// `value_of` gives the figure of a reading.
template <class Value>
std::vector<Draw> draws_of(const SampleLog::Part& part, Value value_of) {
  std::vector<Draw> draws;
  draws.reserve(part.readings.size());
  for (const auto& reading : part.readings)
    draws.push_back({value_of(*reading), reading->draw.round, reading->draw.pass});
  return draws;
}

std::vector<Draw> figures_in(const SampleLog::Part& part, const Point& point) {
  return draws_of(part, [&](const Reading& reading) { return point.figure_of(reading.draw.value); });
}

// Flows that share a span each get their own median sample, and all their samples. Others all come from the
// point's median sample.
std::vector<FlowTiming> enter_flows(const Point& point, const SampleLog::Part& part,
                                    RecordedPoint& recorded) {
  const std::vector<Draw> seconds = draws_of(part, [](const Reading& reading) { return reading.draw.value; });
  std::vector<FlowTiming> timings = part.readings[median_index(values_of(seconds))]->flows;
  for (std::size_t index = 0; index < timings.size(); ++index) {
    RecordedFlow& flow = recorded.flows[index];
    FlowTiming& timing = timings[index];
    const bool is_traffic = point.kind == PointKind::load && index > 0;
    const auto figure_of = [&](const FlowTiming& one) {
      return is_traffic ? static_cast<double>(point.transfer_bytes()) / one.figure_seconds / gb
                        : point.figure_of(one.figure_seconds);
    };
    if (point.has_span()) {
      flow.figure.samples =
          draws_of(part, [&](const Reading& reading) { return figure_of(reading.flows[index]); });
      timing = part.readings[median_index(values_of(flow.figure.samples))]->flows[index];
    }
    flow.unit = is_traffic ? bandwidth_unit : point.unit();
    flow.figure.value = figure_of(timing);
    if (is_traffic && timing.moved_bytes == 0) flow.figure = {};
    flow.core_ticks = timing.core_ticks;
    if (point.placement->bound) flow.fields[key::placement] = "verified";
    if (point.kind == PointKind::flows) flow.fields[key::moved_bytes] = std::round(timing.moved_bytes);
    if (point.kind == PointKind::distribution) flow.fields[key::waiting_seconds] = timing.waiting_seconds;
  }
  return timings;
}

void enter_secondaries(const Point& point, const SampleLog& log, RecordedPoint& recorded, FieldRoles& roles) {
  if (point.scheme && recorded.flows.size() == 1)
    recorded.flows.front().secondary[Secondary::alone] = recorded.flows.front().figure;
  auto part = log.parts.begin();
  for (const Point& secondary : secondaries_of(point)) {
    // A stop may have come before its first sample.
    if ((++part)->readings.empty()) continue;
    Sampled sampled{{}, figures_in(*part, secondary)};
    sampled.value = median(values_of(sampled.samples));
    const Secondary which = secondary.secondary;
    if (which != Secondary::alone) {
      if (which < Secondary::reference_x4) roles.add(FieldRole::figure, Key(keys_of_secondary(which).value));
      recorded.secondary[which] = std::move(sampled);
      continue;
    }
    for (std::size_t flow = 0; flow < recorded.flows.size(); ++flow) {
      if (point.scheme->flows[flow].solo == secondary.solo) recorded.flows[flow].secondary[which] = sampled;
    }
  }
  const bool has_reference = recorded.secondary.contains(Secondary::reference);
  recorded.fields[key::reference_version] = has_reference ? Json(reference_version) : Json();
  if (!has_reference) recorded.fields[key::reference_gb_per_s] = nullptr;
}

void enter_soak(const SoakCurve& soak, RecordedPoint& recorded) {
  const auto rounded = [](double value) { return std::round(1000 * value) / 1000; };
  for (const SoakCurve::Step& step : soak.steps()) {
    recorded.fields[key::soak_seconds].push_back(rounded(step.seconds));
    for (std::size_t flow = 0; flow < step.gb_per_s.size(); ++flow)
      recorded.flows[flow].fields[key::soak_gb_per_s].push_back(rounded(step.gb_per_s[flow]));
  }
}

// The payload that was found right in one destination.
std::uint64_t verified_bytes(const Point& point, const std::vector<FlowTiming>& flows,
                             std::uint64_t iterations) {
  const std::uint64_t line_bytes = point.placement->line_bytes;
  if (point.kind == PointKind::distribution) return point.size_bytes;
  if (point.kind == PointKind::pairs) return bounced_lines * sizeof(std::uint64_t);
  if (point.kind == PointKind::ladder)
    return std::min(iterations, point.size_bytes / line_bytes) * line_bytes;
  std::uint64_t bytes = 0;
  for (const Stream& stream : point.has_span() ? streams_of(point) : std::vector<Stream>())
    bytes += std::min(static_cast<std::uint64_t>(flows[stream.flow].moved_bytes),
                      stream.layout.blocks * stream.layout.slots * stream.layout.size_bytes);
  return point.has_span() ? bytes
                          : std::min(iterations, point.layout().iterations()) * point.iteration_bytes();
}

// The figures that need more than the times of whole samples.
Json finer_figures(const Point& point, const FlowTiming& profiled, const Tail& tail) {
  if (point.is_latency())
    return {{key::latency_p99_ns, point.figure_of(std::max(tail.p99_seconds(), profiled.figure_seconds))}};
  if (!point.is_bandwidth() || point.has_span() || profiled.submissions == 0) return Json::object();
  const double seconds =
      std::accumulate(profiled.core_ticks.begin(), profiled.core_ticks.end(), 0.0) / profiled.hz;
  const double waiting = profiled.waiting_seconds * static_cast<double>(profiled.core_ticks.size());
  return {{key::submit_ns, (seconds - waiting) * 1e9 / static_cast<double>(profiled.submissions)},
          {key::submitter_free_share, waiting / seconds}};
}

}  // namespace

void enter_outcome(const PointOutcome& outcome, const Point& point, const Plan& plan, RecordedPoint& recorded,
                   FieldRoles& roles) {
  const SampleLog& log = outcome.log;
  recorded.status = outcome.status;
  recorded.reason = outcome.reason;
  if (outcome.status == Status::skipped) return recorded.warnings.clear();
  recorded.fields[key::kernel_used] = text_or_null(log.kernel);
  recorded.fields[key::pages] = name_of(log.pages);
  if (!recorded.ok()) return;

  const SampleLog::Part& own = log.parts.front();
  const auto& readings = own.readings;
  if (std::any_of(readings.begin(), readings.end(),
                  [](const auto& reading) { return reading->draw.value <= 0; })) {
    recorded.status = Status::skipped;
    recorded.reason = "one transfer is too quick for this timer to tell it from none";
    return;
  }
  const std::vector<FlowTiming> flows = enter_flows(point, own, recorded);
  recorded.figure = {{point.figure_of(figure_seconds(point, flows))}, figures_in(own, point)};
  roles.add(FieldRole::figure, point.unit().figure_key);
  const Json finer = finer_figures(point, flows[point.placement->profiled_flow.value_or(0)], log.tail);
  for (const auto& figure : finer.items()) roles.add(FieldRole::figure, Key(figure.key()));
  enter_secondaries(point, log, recorded, roles);
  enter_soak(log.soak, recorded);

  Json& fields = recorded.fields;
  fields.update(finer);
  fields["span_seconds"] = std::max(readings.back()->unix_seconds - readings.front()->unix_seconds, 0.0);
  fields[key::late_samples] = std::count_if(readings.begin(), readings.end(),
                                            [](const auto& reading) { return reading->started_late; });
  fields["verified_bytes"] = verified_bytes(point, flows, own.loop_count * readings.size());
  if (point.is_latency()) fields[key::timed_transfers] = log.tail.transfers;
  if (log.tail.gpu_step_ns > 0) fields[key::timer_step_ns] = log.tail.gpu_step_ns;
  if (point.has_loop_count())
    fields.update(Json{{key::loop_count, own.loop_count},
                       {key::loop_count_is_set, plan.sampling.loop_count.has_value()}});
  if (outcome.is_partial) {
    fields[key::unfinished] = nlohmann::json(log);
    recorded.warnings.push_back(
        warning(partial_mark, "the run ended before its last round; --resume adds the rest"));
  }
  if (log.is_resumed)
    recorded.warnings.push_back(warning("resumed", "its first samples are from an earlier launch"));
  if (outcome.is_imprecise)
    recorded.warnings.push_back(
        warning("imprecise", "its interval is still wider than --precision; raise --max-time"));
}

}  // namespace xferbench
