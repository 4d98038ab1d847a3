#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "perftest/record/json.hpp"
#include "utils/names.hpp"

namespace xferbench {

enum class CheckResult : std::uint8_t { pass, fail, not_judged };
template <>
inline constexpr auto names_of<CheckResult> = std::to_array<std::string_view>({"pass", "fail", "not_judged"});

// NOLINTNEXTLINE(bugprone-exception-escape): Json's destructor allocates
struct Problem {
  std::string kind;
  std::string message;
  std::string fix;
  Json part = Json::object();  // its `nodes`, `sockets` or `cpus`
};

struct Advice {
  std::string kind;
  std::string message;
  std::string fix;
};

// What a check does for the verdict where it does not fail.
enum class CheckWeight : std::uint8_t {
  machine,   // its pass is the machine's
  none,      // it judges no figure
  asked,     // the user's own standard: its pass passes the survey, and says no more
  required,  // the same, and the survey cannot pass without it
};

// One line of a survey's table. It has failed if it has problems.
struct Check {
  std::string name;
  std::string message;
  bool is_judged = true;
  std::vector<Problem> problems = {};
  std::vector<Advice> advice = {};
  CheckWeight weight = CheckWeight::machine;

  [[nodiscard]] CheckResult result() const {
    return !problems.empty() ? CheckResult::fail : is_judged ? CheckResult::pass : CheckResult::not_judged;
  }
};

}  // namespace xferbench
