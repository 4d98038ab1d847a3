#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "perftest/record/record.hpp"

namespace xferbench {

// What a point measured. Only points with equal workloads are ever compared.
struct Workload {
  std::string series;  // for people: "put float cold"
  std::string point;   // "4 KiB, 2 blocks"
  Unit unit;
  std::uint64_t size_bytes = 0;
  std::uint64_t blocks = 0;
  // What is matched: the same fields as sets, since releases list them in different orders.
  std::string series_key;
  std::string point_key;

  [[nodiscard]] std::string name() const { return series + ", " + point; }
  [[nodiscard]] std::string key() const { return series_key + point_key; }
};

// `unnamed` are series fields to leave out.
Workload workload_of(const RecordedPoint& point, const Record& record,
                     const std::vector<std::string>& unnamed = {});

// Short enough to name thousands of workloads to another process of this program.
inline std::size_t fingerprint(const Workload& workload) {
  return std::hash<std::string>{}(workload.key());
}

using NamedValues = std::map<std::string, std::string>;

// A workload, and how it was measured: kernel, engine, nodes and so on.
struct Configuration {
  Workload workload;
  NamedValues settings;

  [[nodiscard]] std::string key() const;
  // " kernel=avx2", for those of its settings.
  [[nodiscard]] std::string suffix(const std::set<std::string>& names) const;
};
Configuration configuration_of(const RecordedPoint& point, const Record& record);

// The settings of which some workload has several values.
std::set<std::string> distinguishing_settings(const std::vector<Configuration>& configurations);

// Equal for two copies of one measurement, such as a record and the same launch's saved --json.
std::size_t fingerprint(const Configuration& configuration, const Launch& launch);

// What else bears on a figure. Unlike a setting, a condition never tells two points of one launch apart.
NamedValues conditions_of(const RecordedPoint& point);

// The reference copy's rate in the rounds that gave the figure. The version is empty where there is none.
struct ReferenceRate {
  double gb_per_s = 0;
  std::string version;
};
ReferenceRate reference_of(const RecordedPoint& point, Secondary which = Secondary::reference);

}  // namespace xferbench
