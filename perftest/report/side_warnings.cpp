#include "perftest/report/side_warnings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "perftest/analysis/matching.hpp"
#include "utils/text.hpp"

namespace xferbench {
namespace {

// Each with the launch that gave it.
std::vector<std::pair<Warning, std::string>> warnings_in(const ResultSet& results) {
  std::vector<std::pair<Warning, std::string>> found;
  for (const Record& record : results.records) {
    for (const Json& one : member(record.head, key::host_warnings))
      found.emplace_back(warning(text_at(one, key::check), text_at(one, key::message)), record.launch->id);
    for (const RecordedPoint& point : record.points) {
      for (const Warning& one : point.warnings) found.emplace_back(one, point.launch->id);
    }
  }
  return found;
}

}  // namespace

std::vector<std::string> side_warnings(const ResultSet& base, const ResultSet& fresh) {
  struct Kind {
    std::string text;  // the last, where its numbers change from launch to launch
    std::array<std::set<std::string>, 2> launches;
  };
  const std::array sides{&base, &fresh};
  std::map<std::string, Kind> kinds;
  std::array<std::set<std::string>, 2> all;
  for (std::size_t side = 0; side < sides.size(); ++side) {
    for (const auto& launch : launches_of(*sides.at(side))) all.at(side).insert(launch.first);
    for (const auto& [one, launch] : warnings_in(*sides.at(side))) {
      kinds[one.mark].text = one.text;
      kinds[one.mark].launches.at(side).insert(launch);
      all.at(side).insert(launch);
    }
  }
  std::vector<std::string> lines;
  lines.reserve(kinds.size());
  for (const auto& [mark, kind] : kinds) {
    lines.push_back(fmt::format("In {} of {} base and {} of {} new launches, {}.", kind.launches[0].size(),
                                all[0].size(), kind.launches[1].size(), all[1].size(), printable(kind.text)));
  }
  return lines;
}

bool repeats_a_warning(const std::string& note, const ResultSet& results) {
  return std::ranges::any_of(warnings_in(results),
                             [&](const auto& one) { return note.starts_with(one.first.text); });
}

}  // namespace xferbench
