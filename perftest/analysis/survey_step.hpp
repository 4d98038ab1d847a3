#pragma once

#include <cstdint>
#include <optional>

#include "perftest/record/json.hpp"
#include "utils/names.hpp"

namespace xferbench {

// What a point of a survey is for. Records hold these names as its `step`.
enum class SurveyStep : std::uint8_t {
  all_core_copy,
  all_core_read,
  all_core_write,
  all_core_triad,
  scaling,
  each_node,
  each_core,
  each_cache,
  each_link,
  routes,
  fan_out,
  ladder,
  load,
  engines,
  cache_pairs,
  soak,
  gpu_read,
  gpu_copy,
  gpu_pieces,
  gpu_multiprocessors,
  gpu_host_link,
  gpu_peer_link
};
template <>
inline constexpr auto names_of<SurveyStep> = std::to_array<std::string_view>(
    {"all-core copy", "all-core read", "all-core write", "all-core triad", "scaling",
     "each node",     "each core",     "each cache",     "each link",      "routes",
     "fan-out",       "ladder",        "load",           "engines",        "cache pairs",
     "soak",          "gpu read",      "gpu copy",       "gpu pieces",     "gpu multiprocessors",
     "gpu host link", "gpu peer link"});

// Absent for the fields of another command's point.
inline std::optional<SurveyStep> survey_step_of(const Json& fields) {
  return value_named<SurveyStep>(text_at(fields, key::step));
}

inline bool runs_all_cores(std::optional<SurveyStep> step) {
  return step && *step <= SurveyStep::all_core_triad;
}

}  // namespace xferbench
