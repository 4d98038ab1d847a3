#pragma once

#include <array>
#include <string>

#include "perftest/plan/field_role.hpp"
#include "perftest/plan/point.hpp"
#include "perftest/plan/unit.hpp"
#include "perftest/record/json.hpp"

namespace xferbench {

// What the reader and the writer of records must agree on.

// The keys of one figure that has samples.
struct SampledKeys {
  std::string value;
  std::string interval;
  std::string samples;
  std::string times;  // their rounds and passes
};

inline SampledKeys keys_of_figure(const Unit& unit) {
  return {unit.figure_key, key::interval, unit.samples_key, key::sampled_in};
}

inline constexpr auto all_secondaries = [] {
  std::array<Secondary, names_of<Secondary>.size() - 1> all{};
  for (std::size_t index = 0; index < all.size(); ++index) all[index] = static_cast<Secondary>(index + 1);
  return all;
}();

inline SampledKeys keys_of_secondary(Secondary secondary) {
  const std::string name(name_of(secondary));
  return {name + "_gb_per_s", name + "_interval", "samples_" + name + "_gb_per_s", name + "_sampled_in"};
}

inline constexpr std::array listed_roles{FieldRole::series, FieldRole::point, FieldRole::setting,
                                         FieldRole::figure};

// What a launch keeps of its machine.
inline Json brief_machine(const Json& machine) {
  Json brief;
  for (const Key key : {key::host, key::cpu_model, key::os, key::timer}) brief[key] = member(machine, key);
  if (machine.contains(key::gpu_model)) brief[key::gpu_model] = machine[key::gpu_model];
  return brief;
}

// What must be equal for figures to be compared: its CPU, and its GPUs if the run used them.
inline std::string model_of(const Json& machine) {
  const std::string gpu = text_at(machine, key::gpu_model);
  return text_at(machine, key::cpu_model) + (gpu.empty() ? "" : " with " + gpu);
}

}  // namespace xferbench
