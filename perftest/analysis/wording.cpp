#include "perftest/analysis/wording.hpp"

#include <fmt/format.h>

#include <cmath>

#include "utils/text.hpp"
#include "utils/units.hpp"

namespace xferbench {

std::string format_margin(const Figure& figure) {
  const std::optional<double> margin = figure.margin();
  return margin ? fmt::format("±{:.{}f}%", *margin * 100, *margin < 0.0995 ? 1 : 0) : "";
}

std::string format_estimate(const Figure& figure, std::string_view unit) {
  return fmt::format("{} {}{}{}", format_figure(figure.value), unit, figure.interval ? " " : "",
                     format_margin(figure));
}

std::string format_change(const Figure& ratio) {
  const auto percent = [](double value) {
    return fmt::format("{:+.0f}%", std::round((value - 1) * 100) + 0.0);
  };
  if (!ratio.interval) return percent(ratio.value);
  return fmt::format("{} ({} to {})", percent(ratio.value), percent(ratio.interval->low),
                     percent(ratio.interval->high));
}

Crossing crossing_of(const std::map<std::uint64_t, Figure>& curve, double level) {
  Crossing crossing;
  for (const auto& [at, figure] : curve) {
    if (!crossing.perhaps && (!figure.interval || figure.interval->high >= level)) crossing.perhaps = at;
    if (!crossing.surely && figure.interval && figure.interval->low >= level) crossing.surely = at;
  }
  return crossing;
}

Saturation saturation_of(const std::map<std::uint64_t, Figure>& by_blocks) {
  const auto last = by_blocks.rbegin();
  Saturation found{last->second, last->first};
  for (const auto& entry : by_blocks) {
    if (entry.second.value > found.peak.value) found.peak = entry.second;
  }
  found.enough = crossing_of(by_blocks, 0.9 * found.peak.value);
  found.is_rising = found.enough.perhaps == last->first && is_worse(std::next(last)->second, last->second);
  if (found.enough.surely == last->first) found.enough.surely.reset();
  return found;
}

std::string Saturation::text(std::string_view noun, std::string_view unit, std::string_view limit) const {
  const std::string figure = format_estimate(peak, unit);
  if (is_rising)
    return fmt::format("is still rising at {} ({}), so the cores are the limit", count_of(most_blocks, noun),
                       figure);
  if (!enough.surely)
    return fmt::format("reaches {}, and up to {} it is too noisy to tell whether it levels off", figure,
                       count_of(most_blocks, noun));
  return fmt::format("needs {}{} to reach 90% of its peak of {}{}{}",
                     enough.perhaps == enough.surely ? "" : fmt::format("{} to ", enough.perhaps.value_or(0)),
                     count_of(*enough.surely, noun), figure, limit.empty() ? "" : "; ", limit);
}

}  // namespace xferbench
