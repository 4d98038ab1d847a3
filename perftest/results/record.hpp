#pragma once

#include <map>
#include <string>
#include <vector>

#include "perftest/results/json.hpp"
#include "perftest/results/result.hpp"

// The JSON record; docs/formats.md describes it. It is written in three parts, so that a record of any length
// can be streamed.
namespace xferbench {

inline constexpr int record_format = 1;

// Names one start of the PEs.
struct LaunchId {
  std::string id;
  std::string started;

  static LaunchId now();
};

// A launch, and what the user typed for it.
struct Launch {
  LaunchId name;
  std::string kind;  // the command
  std::vector<std::string> command;
  std::map<std::string, std::string> environment;  // the variables that act as options
};

// What a dry run would say of a point.
Json planned_json(const Point& point, const Plan& plan);

std::string record_head(const Launch& launch, const Plan& plan);
std::string record_point(const Result& result, const Plan& plan, bool is_first);

// `complete` is false where a stop left points unmeasured.
std::string record_tail(bool complete, const std::vector<std::string>& findings = {});

}  // namespace xferbench
