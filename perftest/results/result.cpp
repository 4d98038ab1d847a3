#include "perftest/results/result.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "perftest/plan/warnings.hpp"
#include "utils/statistics.hpp"
#include "utils/text.hpp"
#include "utils/units.hpp"

namespace xferbench {

double RouteTiming::slowest_seconds() const {
  return static_cast<double>(*std::max_element(core_ticks.begin(), core_ticks.end())) / hz;
}

Submitting submitting_of(const RouteTiming& timing, std::uint64_t submissions, std::uint64_t waiting_ticks) {
  const auto ticks = static_cast<double>(
      std::accumulate(timing.core_ticks.begin(), timing.core_ticks.end(), std::uint64_t{0}));
  const auto waiting = static_cast<double>(waiting_ticks);
  return {(ticks - waiting) / timing.hz / static_cast<double>(submissions), waiting / ticks};
}

Unit unit_of(const Point& point) {
  if (point.distributes()) return distribution_unit;
  return point.is_latency() ? latency_unit : bandwidth_unit;
}

std::size_t Result::slowest() const {
  return std::max_element(routes.begin(), routes.end(),
                          [](const RouteTiming& left, const RouteTiming& right) {
                            return left.figure_seconds < right.figure_seconds;
                          }) -
         routes.begin();
}

double Result::figure_of(double seconds) const {
  if (point.distributes()) return seconds;
  return point.is_latency() ? seconds * 1e9
                            : static_cast<double>(point.size_bytes * point.blocks) / seconds / gb;
}

double Result::total_gb_per_s() const {
  const double bytes = static_cast<double>(point.size_bytes) *
                       static_cast<double>(point.distributes() ? point.distribution.passes : point.blocks);
  return bytes * static_cast<double>(routes.size()) / routes[slowest()].figure_seconds / gb;
}

double Result::longest_waiting_seconds() const {
  double longest = 0;
  for (const RouteTiming& route : routes) longest = std::max(longest, route.waiting_seconds);
  return longest;
}

double Result::spread() const {
  return relative_spread(samples);
}

bool Result::has_warning(std::string_view keyword) const {
  return std::any_of(warnings.begin(), warnings.end(),
                     [&](const std::string& warning) { return keyword_of(warning) == keyword; });
}

std::string label_of(const Point& point) {
  if (!point.distributes())
    return fmt::format("{} {}, {}", point.test->name, point.datatype->name, format_size(point.size_bytes));
  const Distribution& how = point.distribution;
  std::string name = point.engine().has_helpers ? point.engine().label() : std::string(how.strategy->name);
  return how.buffers == 0 ? name
                          : fmt::format("{}, tile {}, {}", name, format_size(how.tile_bytes),
                                        count_of(how.buffers, "buffer"));
}

Result unmeasured_result(const Point& point, const Plan& plan) {
  Result result{.point = point, .reason = point.skip_reason()};
  if (result.reason.empty()) {
    result.warnings = planning_warnings(point, plan.cluster);
  } else {
    result.status = Status::skipped;
  }
  return result;
}

void conclude(Result& result) {
  if (*std::min_element(result.samples.begin(), result.samples.end()) <= 0) {
    result.status = Status::skipped;
    result.reason = "one transfer is too quick for this timer to tell it from none";
    return;
  }
  result.status = Status::ok;
  if (result.spread() > 0.05) {
    result.warnings.emplace_back(
        "noisy: the samples spread by over 5%; raise --point-time, or quieten the machine");
  }
  if (result.point.is_latency()) {
    const Tail& tail = result.tail;
    if (tail.timer_step_seconds > tail.p99_seconds / 10) {
      result.warnings.push_back(
          fmt::format("coarse: the timer moves in steps of {} ns, over a tenth of the p99",
                      format_figure(tail.timer_step_seconds * 1e9)));
    }
    if (tail.transfers < 100)
      result.warnings.emplace_back("few: the p99 rests on under 100 transfers; raise --loop-count");
    return;
  }
  const RouteTiming& timing = result.profiled();
  if (!result.point.distributes() && timing.slowest_seconds() < std::max(10e-6, 200 / timing.hz)) {
    result.warnings.emplace_back(
        "short: the timer and the last fence weigh on so short a sample; raise --loop-count, or drop it");
  }
}

std::string keyword_of(const std::string& warning) {
  return warning.substr(0, warning.find(':'));
}

}  // namespace xferbench
