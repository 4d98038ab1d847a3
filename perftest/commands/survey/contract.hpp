#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "perftest/commands/survey/check.hpp"
#include "perftest/commands/survey/summary.hpp"

// --at-least and --at-most: the limits of an acceptance contract, on keys of a survey's summary.
namespace xferbench {

// What the record's `limits` holds of "KEY=VALUE". Refuses a key that no summary has.
Json parse_limit(std::string_view text, bool is_least);

// Refuses a limit on a figure that those points will not give.
void require_figures_for(const Json& limits, const std::vector<SummaryFigure>& summary,
                         std::span<const RecordedPoint> planned);

// One for each. It is judged only where its figure's whole interval lies on one side of it.
std::vector<Check> check_limits(const Json& limits, const std::vector<SummaryFigure>& summary);

// The points, by index, of the figures that are too uncertain for their limits.
std::vector<std::size_t> points_near_limits(const Json& limits, const std::vector<SummaryFigure>& summary,
                                            std::span<const RecordedPoint> points);

}  // namespace xferbench
