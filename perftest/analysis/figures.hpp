#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "perftest/record/record.hpp"

namespace xferbench {

// What follows from the samples of one point: its intervals, its further figures and its marks.

struct DerivedFigure {
  Key key;
  Json (*of)(const RecordedPoint& point);  // null where the point has none
  const char* column = nullptr;            // if set, every CSV that has such a point ends with this column
};

std::span<const DerivedFigure> derived_figures();

// Adds all that to a point that has just been measured. `roles` learns of its figures.
void derive_figures(RecordedPoint& point, FieldRoles& roles);

// Whether a figure is too uncertain to pass without a mark.
inline constexpr double noisy_share = 0.05;
bool is_noisy(const Figure& figure, const std::vector<Draw>& samples, double limit = noisy_share);

// A mark on most points says nothing. So where most are noisy, a point is shown as such only from twice the
// usual.
double noise_limit(const Record& record);
Record with_standing_out_marks(Record record);

// A figure that is kept as KEY and KEY_interval.
std::optional<Figure> figure_at(const Entry& entry, Key key);
std::optional<Figure> secondary_figure(const Entry& entry, Secondary which);

// The host that holds one end of a flow that runs beside others; `end` is "from_pe" or "to_pe".
std::string host_of_end(const RecordedFlow& flow, Key end);

// "dram", or nothing for a node that the record lacks.
std::string kind_of_node(const Record& record, std::string_view host, int node);

inline bool is_bandwidth(const RecordedPoint& point) {
  return point.unit.name == bandwidth_unit.name;
}

}  // namespace xferbench
