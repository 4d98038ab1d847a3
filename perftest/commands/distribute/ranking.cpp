#include "perftest/commands/distribute/ranking.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "perftest/analysis/wording.hpp"
#include "perftest/plan/engine_kind.hpp"
#include "perftest/report/conclusions.hpp"
#include "utils/lists.hpp"
#include "utils/text.hpp"
#include "utils/units.hpp"

namespace xferbench {

std::string Ranking::strategy_of(const RecordedPoint& point) const {
  return engine_label(point.text(key::strategy)) +
         (names_fanout && point.count(key::fanout) > 0 ? " with fanout " + point.text(key::fanout) : "");
}

Findings Ranking::advice() const {
  // Launches often differ by this much.
  constexpr Tolerance noise{0.05, true};
  const auto described = [&](const RecordedPoint& point) {
    const std::uint64_t buffers = point.count(key::buffers);
    return fmt::format("{}{} ({}{}{})", strategy_of(point),
                       buffers == 0 ? ""
                                    : fmt::format(", tile {}, {}", format_size(point.count(key::tile_bytes)),
                                                  count_of(buffers, "buffer")),
                       format_estimate(point.figure, "s"), point.warnings.empty() ? "" : "; ",
                       remarks_on(point));
  };
  std::vector<const RecordedPoint*> best;  // of each strategy
  std::set<std::string> seen{"local"};
  for (const RecordedPoint* entry : entries) {
    if (entry->ok() && seen.insert(entry->text(key::strategy)).second) best.push_back(entry);
  }
  if (best.empty()) return {};
  const Figure& leader = best.front()->figure;
  if (best.size() > 1 && !(leader.interval && best[1]->figure.interval))
    return {remark("few_samples",
                   "Under six samples there are no intervals, so the ranking may be luck. For advice, give "
                   "--samples 7.")};
  std::vector<std::string> level;
  for (const RecordedPoint* entry : best) {
    if (!is_worse(entry->figure, leader, noise)) level.push_back(described(*entry));
  }
  if (level.size() > 1)
    return {
        remark("level", fmt::format("The leaders are within noise of each other: {}.", join(level, "; ")))};
  std::string text = "Use " + level.front();
  if (local != nullptr)
    text += differ(leader, local->figure) ? fmt::format(": it takes {:.2f} times as long as local copies",
                                                        leader.value / local->figure.value)
                                          : ": it is as fast as local copies, within the noise";
  if (best.size() > 1) text += fmt::format(". The next strategy is {}", described(*best[1]));
  return {remark("advice", text + ".")};
}

Findings Ranking::device_against_cores() const {
  const auto best_of = [&](const std::vector<std::string>& names) {
    return std::ranges::find_if(entries, [&](const RecordedPoint* one) {
      return one->ok() && contains(names, one->text(key::strategy));
    });
  };
  const auto device = best_of({"sdma"});
  const auto cores = best_of({"copy", "tiles"});
  if (device == entries.end() || cores == entries.end()) return {};
  return {remark(
      "device",
      fmt::format("SDMA in place of the CPU's best copy, which is {}, changes the time by {}.",
                  strategy_of(**cores), format_change(ratio_of((*device)->figure, (*cores)->figure))))};
}

std::vector<Ranking> rank(const Record& record) {
  constexpr std::array keys{key::memory_type, key::blocks, key::size_bytes, key::passes, key::work, key::pes};
  std::map<std::vector<Json>, Ranking> by_setting;
  std::map<std::string, std::set<Json>> values;
  for (const RecordedPoint& point : record.points) {
    std::vector<Json> setting;
    for (const Key key : keys) values[key].insert(setting.emplace_back(point.at(key)));
    if (point.count(key::fanout) > 0) values[key::fanout].insert(point.at(key::fanout));
    Ranking& ranking = by_setting[setting];
    ranking.entries.push_back(&point);
    if (point.ok() && point.text(key::strategy) == "local") ranking.local = &point;
  }
  std::vector<Ranking> rankings;
  for (auto& entry : by_setting) {
    Ranking& ranking = rankings.emplace_back(std::move(entry.second));
    const RecordedPoint& first = *ranking.entries.front();
    if (by_setting.size() > 1)
      ranking.setting =
          fmt::format("{}, {}", first.text(key::memory_type), count_of(first.blocks(), "block"));
    if (values[key::size_bytes].size() > 1) ranking.setting += ", " + format_size(first.size_bytes());
    if (values[key::pes].size() > 1) ranking.setting += ", " + count_of(first.count(key::pes), "PE");
    if (values[key::work].size() > 1) ranking.setting += ", work " + first.text(key::work);
    ranking.names_fanout = values[key::fanout].size() > 1;
    std::stable_sort(ranking.entries.begin(), ranking.entries.end(),
                     [](const RecordedPoint* left, const RecordedPoint* right) {
                       return left->ok() && (!right->ok() || left->figure.value < right->figure.value);
                     });
  }
  return rankings;
}

}  // namespace xferbench
