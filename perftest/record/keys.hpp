#pragma once

#include <array>
#include <span>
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
  return {unit.figure_key, "interval", unit.samples_key, "sampled_in"};
}

inline constexpr auto secondary_names = std::span(names_of<Secondary>).subspan<1>();

inline SampledKeys keys_of_secondary(std::string_view secondary) {
  const std::string name(secondary);
  return {name + "_gb_per_s", name + "_interval", "samples_" + name + "_gb_per_s", name + "_sampled_in"};
}

inline constexpr std::array listed_roles{FieldRole::series, FieldRole::point, FieldRole::setting,
                                         FieldRole::figure};

// What a launch keeps of its machine.
inline Json brief_machine(const Json& machine) {
  Json brief;
  for (const char* key : {"host", "cpu_model", "os", "timer"}) brief[key] = member(machine, key);
  if (machine.contains("gpu_model")) brief["gpu_model"] = machine["gpu_model"];
  return brief;
}

// What must be equal for figures to be compared: its CPU, and its GPUs if the run used them.
inline std::string model_of(const Json& machine) {
  const std::string gpu = text_at(machine, "gpu_model");
  return text_at(machine, "cpu_model") + (gpu.empty() ? "" : " with " + gpu);
}

}  // namespace xferbench
