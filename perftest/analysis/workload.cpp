#include "perftest/analysis/workload.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "utils/lists.hpp"
#include "utils/statistics.hpp"
#include "utils/text.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

// A sample that took twice the usual time has most likely lost its core for a while. The other copy of its
// round has not, so their ratio tells nothing.
std::vector<Draw> unstalled(std::vector<Draw> rates) {
  if (rates.empty()) return rates;
  std::erase_if(rates,
                [usual = median(values_of(rates))](const Draw& rate) { return rate.value < usual / 2; });
  return rates;
}

}  // namespace

// Texts stand bare in a name, and numbers with their key.
Workload workload_of(const RecordedPoint& point, const Record& record,
                     const std::vector<std::string>& unnamed) {
  const std::uint64_t size = point.size_bytes();
  const auto named = [&](const std::string& name) {
    const Key key(name);
    if (key == key::size_bytes)
      return (size & (size - 1)) == 0 ? format_size(size) : fmt::format("{} B", size);
    if (key == key::blocks) return count_of(point.blocks(), "block");
    if (key == key::metric && point.text(key) != "issue")
      return std::string(point.text(key) == "lat" ? "latency" : "");
    return (point.at(key).is_number() ? name + " " : "") + point.text(key);
  };
  std::vector<std::string> series_keys = record.fields.of(FieldRole::series);
  std::erase_if(series_keys, [&](const std::string& key) { return contains(unnamed, key); });
  const std::vector<std::string>& point_keys = record.fields.of(FieldRole::point);
  std::vector<std::string> words{record.kind == "sweep" ? "" : record.kind};
  std::vector<std::string> numbers;
  std::vector<std::string> place(point_keys.size());
  for (const std::string& key : series_keys)
    (point.at(Key(key)).is_number() ? numbers : words).push_back(named(key));
  std::transform(point_keys.begin(), point_keys.end(), place.begin(), named);
  std::erase(words, "");
  std::erase(place, "");
  return {join(without_repeats(words), " ") + (numbers.empty() ? "" : " (" + join(numbers, ", ") + ")"),
          join(place, ", "),
          point.unit,
          size,
          point.blocks(),
          record.kind + "\n" + identity_of(point, series_keys),
          identity_of(point, point_keys)};
}

std::string Configuration::key() const {
  std::string text = workload.key();
  for (const auto& [name, value] : settings) text.append(name).append("=").append(value) += '\n';
  return text;
}

std::string Configuration::suffix(const std::set<std::string>& names) const {
  std::string text;
  for (const auto& [name, value] : settings) {
    if (names.contains(name)) text += fmt::format(" {}={}", name, value);
  }
  return text;
}

Configuration configuration_of(const RecordedPoint& point, const Record& record) {
  Configuration configuration{workload_of(point, record)};
  for (const std::string& key : record.fields.of(FieldRole::setting)) {
    if (std::string value = point.text(Key(key)); !value.empty())
      configuration.settings[key] = std::move(value);
  }
  if (const std::string copier = point.text(key::copied_by); !copier.empty())
    configuration.settings[key::engine] += " (" + copier + ")";
  return configuration;
}

std::set<std::string> distinguishing_settings(const std::vector<Configuration>& configurations) {
  std::set<std::string> names;
  std::map<std::string, NamedValues> first_seen;
  for (const Configuration& configuration : configurations) {
    NamedValues& settings = first_seen[configuration.workload.key()];
    for (const auto& [name, value] : configuration.settings) {
      if (settings.emplace(name, value).first->second != value) names.insert(name);
    }
  }
  return names;
}

std::size_t fingerprint(const Configuration& configuration, const Launch& launch) {
  return std::hash<std::string>{}(
      join({configuration.key(), launch.id, launch.started, text_at(launch.machine, key::host)}, "\n"));
}

NamedValues conditions_of(const RecordedPoint& point) {
  if (!point.ok()) return {};
  std::vector<std::string> cpus;
  cpus.reserve(point.flows.size());
  for (const RecordedFlow& flow : point.flows) cpus.push_back(format_ids(flow.cpus));
  NamedValues conditions{{key::pages, point.text(key::pages)},
                         {key::cpus, join(cpus, ":")},
                         {key::mpi_threads, point.text(key::mpi_threads)}};
  if (const Json& is_set = point.at(key::loop_count_is_set); !is_set.is_null())
    conditions[key::loop_count] = is_set == true ? point.text(key::loop_count) : "calibrated";
  if (const std::uint64_t bytes = point.count(key::working_set_bytes);
      bytes > 0 && point.text(key::cache) == "cold")
    conditions["arena size (working set)"] = format_size(bytes);
  std::erase_if(conditions, [](const auto& entry) { return entry.second.empty(); });
  return conditions;
}

ReferenceRate reference_of(const RecordedPoint& point, Secondary which) {
  const Sampled* reference = point.find_secondary(which);
  if (reference == nullptr) return {};
  ReferenceRate rate{reference->value, first_filled({point.text(key::reference_version), "1"})};
  // More of the noise cancels in the rounds' ratios than in the ratio of two medians.
  const std::vector<Draw> rates = unstalled(point.figure.samples);
  std::vector<Draw> ratios = ratios_by_round(rates, unstalled(reference->samples));
  // `auto` takes one stream or four, whichever the machine favours just then, so only the faster follows it.
  if (const Sampled* one_stream = point.find_secondary(Secondary::reference);
      one_stream && which == Secondary::reference_x4) {
    for (const Draw& other : ratios_by_round(rates, one_stream->samples)) {
      const auto same = std::ranges::find(ratios, other.round, &Draw::round);
      if (same != ratios.end()) same->value = std::min(same->value, other.value);
    }
  }
  if (!ratios.empty())
    rate.gb_per_s = median(values_of(point.figure.samples)) / trimmed_mean(values_of(ratios));
  return rate;
}

}  // namespace xferbench
