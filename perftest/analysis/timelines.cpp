#include "perftest/analysis/timelines.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "utils/error.hpp"
#include "utils/statistics.hpp"

namespace xferbench {
namespace {

struct DatedReading {
  std::size_t run = 0;
  const ArchivedFigure* reading = nullptr;
};
using DatedReadings = std::vector<DatedReading>;  // oldest first

template <class ValueOf>
bool takes_turns(const std::map<std::string, DatedReadings>& points, ValueOf value_of) {
  for (const auto& entry : points) {
    const DatedReadings& readings = entry.second;
    std::set<std::string> values;
    std::size_t stretches = 0;
    for (std::size_t at = 0; at < readings.size(); ++at) {
      if (at > 0 && value_of(readings[at]) == value_of(readings[at - 1])) continue;
      if (at > 0 && readings[at].run == readings[at - 1].run) return true;
      values.insert(value_of(readings[at]));
      ++stretches;
    }
    if (stretches >= 2 * values.size()) return true;
  }
  return false;
}

// The points of one workload's series, under the name of each history that they belong to.
std::map<std::string, std::map<std::string, DatedReadings>> split_series(
    const Archive& archive, const std::map<std::string, DatedReadings>& points) {
  std::set<std::uint32_t> numbers;
  for (const auto& entry : points) {
    for (const DatedReading& one : entry.second) numbers.insert(one.reading->archived);
  }
  std::vector<Configuration> configurations;
  configurations.reserve(numbers.size());
  for (const std::uint32_t number : numbers)
    configurations.push_back(static_cast<const Configuration&>(archive.points[number]));
  std::set<std::string> settings = distinguishing_settings(configurations);
  std::erase_if(settings, [&](const std::string& name) {
    return !takes_turns(points, [&](const DatedReading& one) {
      const NamedValues& own = archive.points[one.reading->archived].settings;
      return own.contains(name) ? own.at(name) : "";
    });
  });
  const auto host_of = [&](const DatedReading& one) -> const std::string& {
    return archive.hosts[archive.runs[one.run].host];
  };
  const auto hardware_at = [&](const DatedReading& one) -> const std::string& {
    return archive.runs[one.run].hardware;
  };
  const bool by_host = takes_turns(points, host_of);
  const bool by_hardware = !by_host && takes_turns(points, hardware_at);

  std::map<std::uint32_t, std::string> names;
  for (const std::uint32_t number : numbers)
    names[number] = configurations.front().workload.series + archive.points[number].suffix(settings);
  std::map<std::string, std::map<std::string, DatedReadings>> histories;
  for (const auto& [point, readings] : points) {
    for (const DatedReading& one : readings) {
      const std::string place = by_host       ? " on " + host_of(one)
                                : by_hardware ? " on " + hardware_at(one)
                                              : "";
      histories[names[one.reading->archived] + place][point].push_back(one);
    }
  }
  return histories;
}

// The launches of one run count by their median.
std::vector<TimelineValue> values_through_time(const Archive& archive, const DatedReadings& readings) {
  std::vector<TimelineValue> values;
  for (auto first = readings.begin(); first != readings.end();) {
    const DatedReading& leader = *first;
    std::vector<double> figures;
    std::vector<double> references;
    for (; first != readings.end() && first->run == leader.run; ++first) {
      if (first->reading->figure > 0) figures.push_back(std::log(first->reading->figure));
      if (first->reading->reference > 0) references.push_back(std::log(first->reading->reference));
    }
    if (!figures.empty())
      values.push_back({leader.run, &archive.points[leader.reading->archived], median(figures),
                        references.empty() ? NAN : median(references), leader.reading->reference_version});
  }
  return values;
}

// On each run, the median of how far the points stand from their usual place. A point that joins later
// is placed by the others, and so makes no step.
std::map<std::size_t, double> common_level(const std::vector<Timeline>& points,
                                           double TimelineValue::*field) {
  std::map<std::size_t, std::vector<std::pair<std::size_t, double>>> by_run;
  for (std::size_t point = 0; point < points.size(); ++point) {
    for (const TimelineValue& value : points[point].values) {
      if (!std::isnan(value.*field)) by_run[value.run].emplace_back(point, value.*field);
    }
  }
  std::map<std::size_t, double> levels;
  std::vector<double> offsets(points.size(), NAN);
  for (int pass = 0; pass < 3; ++pass) {
    std::vector<std::vector<double>> distances(points.size());
    double level = NAN;
    for (const auto& [run, values] : by_run) {
      std::vector<double> placed;
      double mean = 0;
      for (const auto& [point, value] : values) {
        if (!std::isnan(offsets[point])) placed.push_back(value - offsets[point]);
        mean += value / static_cast<double>(values.size());
      }
      level = levels[run] = !placed.empty() ? median(placed) : std::isnan(level) ? mean : level;
      for (const auto& [point, value] : values) {
        if (std::isnan(offsets[point])) offsets[point] = value - level;
        distances[point].push_back(value - level);
      }
    }
    for (std::size_t point = 0; point < points.size(); ++point)
      offsets[point] = distances[point].empty() ? NAN : median(distances[point]);
  }
  return levels;
}

Timeline whole_of(const std::vector<Timeline>& points) {
  const auto figures = common_level(points, &TimelineValue::figure);
  const auto references = common_level(points, &TimelineValue::reference);
  std::map<std::size_t, TimelineValue> values;
  for (const Timeline& point : points) {
    for (const TimelineValue& value : point.values) values.try_emplace(value.run, value);
  }
  Timeline whole{points.front().series, "", {}};
  for (auto& [run, value] : values) {
    value.figure = figures.at(run);
    value.reference = references.contains(run) ? references.at(run) : NAN;
    whole.values.push_back(value);
  }
  return whole;
}

// The newest run, and how many points failed then.
std::pair<std::size_t, std::size_t> newest_failures(const std::map<std::string, DatedReadings>& points) {
  std::map<std::size_t, std::size_t> failures;
  for (const auto& entry : points) {
    for (const DatedReading& one : entry.second) failures[one.run] += one.reading->figure == 0 ? 1 : 0;
  }
  return *failures.rbegin();
}

}  // namespace

std::vector<SeriesHistory> timelines_of(const Archive& archive) {
  std::map<std::string, std::map<std::string, DatedReadings>> by_workload;
  for (std::size_t run = 0; run < archive.runs.size(); ++run) {
    for (const ArchivedFigure& reading : archive.runs[run].readings) {
      const Workload& workload = archive.points[reading.archived].workload;
      by_workload[workload.series_key][workload.point_key].push_back({run, &reading});
    }
  }
  std::vector<SeriesHistory> all;
  for (const auto& entry : by_workload) {
    for (const auto& [name, points] : split_series(archive, entry.second)) {
      const auto [newest, failed] = newest_failures(points);
      SeriesHistory& series = all.emplace_back(SeriesHistory{{name, "", {}}, {}, newest, failed});
      for (const auto& point : points) {
        if (auto values = values_through_time(archive, point.second); !values.empty())
          series.points.push_back({name, values.front().archived->workload.point, std::move(values)});
      }
      if (series.points.size() > 1) series.whole = whole_of(series.points);
      if (series.points.size() == 1) series.whole = std::move(std::exchange(series.points, {}).front());
    }
  }
  std::stable_sort(all.begin(), all.end(), [](const SeriesHistory& left, const SeriesHistory& right) {
    return left.whole.series < right.whole.series;
  });
  return all;
}

}  // namespace xferbench
