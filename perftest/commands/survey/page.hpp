#pragma once

#include "perftest/commands/survey/verdict.hpp"
#include "perftest/report/conclusions.hpp"

namespace xferbench {

// The first page of a survey: for the console, and for the record from which the plot script makes its own.
struct SurveyPage {
  const Machine& machine;
  const Background& background;
  const SurveyFigures& figures;
  SurveyVerdict verdict;
  std::vector<std::string> omissions;

  [[nodiscard]] Conclusions conclusions(bool verbose) const;
};

// Of a record's `checks`.
Table checks_table(const Json& checks);
// Of its `problems` or its `advice`.
std::vector<std::string> entry_lines(std::string_view lead, const Json& entries);

}  // namespace xferbench
