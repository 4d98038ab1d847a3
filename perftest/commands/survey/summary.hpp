#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "perftest/commands/survey/background.hpp"
#include "perftest/commands/survey/figures.hpp"

// The headline figures of a survey. The record's `summary` and the limits come from this one table.

namespace xferbench {

struct SummaryFigure {
  std::string key;
  std::optional<Figure> figure;
  // Whether it rests on a point, planned or measured. Null for a figure that is known without measuring.
  std::function<bool(const RecordedPoint&)> rests_on = {};
  std::string obstacle = {};  // why no plan could give it here
  bool is_count = false;
  bool is_listed = true;  // false for one of a part that the machine lacks
};

// Every key, whatever the machine has. `figures` need hold only the kinds of memory. The arguments must
// outlive the result, and the parts must have been judged.
std::vector<SummaryFigure> summary_figures(const SurveyFigures& figures, const Background& background,
                                           const Machine& machine);

Json summary_json(const SurveyFigures& figures, const Background& background, const Machine& machine);

}  // namespace xferbench
