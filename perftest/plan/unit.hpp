#pragma once

#include <array>
#include <string_view>

#include "perftest/plan/key.hpp"

namespace xferbench {

// What a figure counts, and its keys in a record.
struct Unit {
  std::string_view name;
  bool lower_is_better = false;
  Key figure_key;
  Key samples_key;
};

inline constexpr Unit bandwidth_unit{"GB/s", false, key::gb_per_s, key::samples_gb_per_s};
inline constexpr Unit latency_unit{"ns", true, key::latency_ns, key::samples_ns};
inline constexpr Unit issue_unit{"ns", true, key::issue_ns, key::samples_ns};
inline constexpr Unit distribution_unit{"s", true, key::seconds, key::samples_seconds};

inline constexpr std::array all_units{bandwidth_unit, latency_unit, issue_unit, distribution_unit};

// One with no name if there is none.
constexpr Unit unit_named(std::string_view name, std::string_view metric) {
  if (name == issue_unit.name && metric == "issue") return issue_unit;
  for (const Unit& unit : all_units) {
    if (unit.name == name) return unit;
  }
  return {};
}

}  // namespace xferbench
