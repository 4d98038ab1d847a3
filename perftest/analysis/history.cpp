#include "perftest/analysis/history.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "perftest/analysis/value_order.hpp"
#include "utils/error.hpp"
#include "utils/text.hpp"

namespace xferbench {
namespace {

constexpr std::size_t fewest_runs = 2 * shortest_level;

// Of two logarithms; 0 unless it is beyond the threshold.
double loss_between(double before, double after, const Timeline& figures, double threshold) {
  const Tolerance tolerance{threshold, figures.workload().unit.lower_is_better};
  return is_worse(exact(std::exp(after)), exact(std::exp(before)), tolerance)
             ? std::abs(std::expm1(after - before))
             : 0;
}

JudgedTimeline follow(Timeline figures, const Rules& rules, double error_rate) {
  std::vector<TimelineValue> referenced = figures.values;
  std::erase_if(referenced, [&](const TimelineValue& value) {
    return std::isnan(value.reference) || value.reference_version != figures.values.back().reference_version;
  });
  JudgedTimeline timeline{.figures = std::move(figures),
                          .is_relative = rules.relative && referenced.size() >= fewest_runs};
  if (timeline.is_relative) timeline.figures.values = std::move(referenced);
  for (const TimelineValue& value : timeline.figures.values)
    timeline.judged.push_back(value.figure - (timeline.is_relative ? value.reference : 0));
  timeline.levels = find_levels(timeline.judged, rules.threshold, error_rate);
  const double newest = timeline.levels.values.back();
  for (std::size_t level = 0; level < timeline.levels.starts.size(); ++level) {
    const double loss =
        loss_between(timeline.levels.values[level], newest, timeline.figures, rules.threshold);
    if (loss > 0 && timeline.levels.was_luck(level)) {
      timeline.had_luck = true;
    } else {
      timeline.loss = std::max(timeline.loss, loss);
    }
  }
  timeline.is_unsettled = timeline.levels.folded.back() != timeline.levels.cleaned.back() &&
                          loss_between(newest, timeline.judged.back(), timeline.figures, rules.threshold) > 0;
  return timeline;
}

// The two levels are judged as `compare` would, for an interval and a cause.
Judgement judge_levels(const JudgedTimeline& timeline, std::size_t level, const Rules& rules) {
  const std::vector<std::size_t>& starts = timeline.levels.starts;
  const std::vector<TimelineValue>& values = timeline.figures.values;
  const std::size_t first = starts[level];
  const std::size_t end = level + 1 < starts.size() ? starts[level + 1] : values.size();
  MatchedPoint all{timeline.figures.workload(), timeline.figures.series};
  MatchedPoint referenced = all;
  for (std::size_t at = level == 0 ? 0 : starts[level - 1]; at < end; ++at) {
    const std::string launch = std::to_string(at);
    const double figure = std::exp(values[at].figure + timeline.levels.folded[at] - timeline.judged[at]);
    (at < first ? all.base : all.fresh)[launch] = figure;
    if (std::isnan(values[at].reference) || values[at].reference_version != values[first].reference_version)
      continue;
    (at < first ? referenced.base : referenced.fresh)[launch] = figure;
    (at < first ? referenced.base_reference : referenced.fresh_reference)[launch] =
        std::exp(values[at].reference);
  }
  const bool has_references = std::min(referenced.base.size(), referenced.fresh.size()) >= shortest_level;
  Judgement judgement = judge({{has_references ? referenced : all}, {}, {}}, rules).judgements.front();
  judgement.name = timeline.figures.name();
  judgement.fresh_launches = end - first;
  return judgement;
}

HostFacts circumstances_of(const Archive& archive, const TimelineValue& value) {
  const HostRun& run = archive.runs[value.run];
  HostFacts facts = run.facts;
  for (const auto& [name, text] : value.archived->settings) facts.emplace(name, HostFact{text});
  if (value.archived->is_of_gpus && run.gpus) facts["GPU model"] = {run.gpus->model};
  facts[key::host] = {archive.hosts[run.host]};
  return facts;
}

// Noise may misplace a step by one launch, so what changed only just before or after it is told too.
std::vector<std::string> differences_at(const Archive& archive, const Timeline& figures, std::size_t first) {
  std::vector<HostFacts> around;
  std::set<std::string> names;
  for (std::size_t at = first - 2; at < first + 2; ++at) {
    for (const auto& fact : around.emplace_back(circumstances_of(archive, figures.values[at])))
      names.insert(fact.first);
  }
  std::vector<std::string> differences;
  for (const std::string& name : names) {
    const auto changes = [&](std::size_t at) {
      return compared_value(around[at], name) != compared_value(around[at + 1], name);
    };
    const auto shown = [&](std::size_t at) {
      return around[at].contains(name) ? around[at].at(name).text : "none";
    };
    // A runner that is new every night tells nothing by its name.
    if ((!changes(1) && changes(0) == changes(2)) || (name == key::host && changes(0) && changes(2)))
      continue;
    const std::size_t at = changes(1) ? 1 : changes(0) ? 0 : 2;
    differences.push_back(fmt::format("{}: {} -> {}{}", name, shown(at), shown(at + 1),
                                      std::array{" (a launch earlier)", "", " (a launch later)"}.at(at)));
  }
  return differences;
}

// Whether the whole series moved as much then.
bool is_explained(const JudgedTimeline& point, std::size_t level, const JudgedTimeline& whole,
                  double threshold) {
  const std::vector<TimelineValue>& values = point.figures.values;
  const std::size_t first = point.levels.starts[level];
  const double change = point.levels.values[level + 1] - point.levels.values[level];
  for (std::size_t other = 0; other < whole.levels.starts.size(); ++other) {
    const std::size_t run = whole.figures.values[whole.levels.starts[other]].run;
    const double common = whole.levels.values[other + 1] - whole.levels.values[other];
    const bool is_near = run >= values[first - shortest_level].run &&
                         run <= values[std::min(first + shortest_level, values.size() - 1)].run;
    if (is_near && change * common > 0 && std::abs(change) < 1.5 * std::abs(common) + threshold) return true;
  }
  return false;
}

// A drift is cut at other places in each point, but goes as far in all.
bool drifts_alike(const JudgedTimeline& point, const JudgedTimeline& whole, double threshold) {
  const auto reach_of = [](const JudgedTimeline& timeline) {
    const auto [least, most] =
        std::minmax_element(timeline.levels.values.begin(), timeline.levels.values.end());
    return std::copysign(*most - *least, timeline.levels.values.back() - timeline.levels.values.front());
  };
  return !whole.levels.starts.empty() && std::abs(reach_of(point) - reach_of(whole)) < threshold;
}

// From one run of a series to its next.
double spacing_of(const Timeline& series) {
  return static_cast<double>(series.values.back().run - series.values.front().run) /
         static_cast<double>(series.values.size() - 1);
}

class HistoryJudge {
 public:
  HistoryJudge(const Archive& archive, const Rules& rules, const std::vector<SeriesHistory>& all)
      : archive_(archive), rules_(rules), series_(all.size()) {
    for (const SeriesHistory& series : all) {
      points_ += series.points.size();
      if (series.whole.values.size() >= fewest_runs)
        widest_spacing_ = std::max(widest_spacing_, spacing_of(series.whole));
    }
  }

  // Series and points get half of the 5% each, as under `compare`.
  void add(SeriesHistory series) {
    const bool is_short = series.whole.values.size() < fewest_runs;
    const bool is_retired = static_cast<double>(archive_.runs.size() - 1 - series.newest_run) >
                            fewest_runs * (is_short ? widest_spacing_ : spacing_of(series.whole));
    if (is_retired)
      history.retired.push_back(
          fmt::format("{}, since {}", series.whole.name(), archive_.runs[series.newest_run].started));
    if (series.failed_points > 0 && !is_retired) history.failed.push_back(series.whole.name());
    if (is_short && !is_retired) history.too_short.push_back(series.whole.name());
    if (is_short) return;
    const std::size_t whole = history.timelines.size();
    history.timelines.push_back(follow(std::move(series.whole), rules_,
                                       (points_ == 0 ? 0.05 : 0.025) / static_cast<double>(series_)));
    for (std::size_t level = 0; level < history.timelines[whole].levels.starts.size(); ++level)
      add_step(level);
    for (Timeline& figures : series.points) {
      if (figures.values.size() < fewest_runs) continue;
      history.timelines.push_back(follow(std::move(figures), rules_, 0.025 / static_cast<double>(points_)));
      const std::size_t before = history.steps.size();
      const JudgedTimeline& point = history.timelines.back();
      const JudgedTimeline& common = history.timelines[whole];
      const bool stays_behind = point.loss > 0 && common.loss == 0;
      for (std::size_t level = 0; level < point.levels.starts.size(); ++level) {
        if (stays_behind || !(is_explained(point, level, common, rules_.threshold) ||
                              drifts_alike(point, common, rules_.threshold)))
          add_step(level);
      }
      if (history.steps.size() == before) history.timelines.pop_back();
    }
    for (std::size_t index = whole; is_retired && index < history.timelines.size(); ++index) {
      history.timelines[index].loss = 0;
      history.timelines[index].is_unsettled = false;
    }
  }

  History history;

 private:
  void add_step(std::size_t level) {
    const JudgedTimeline& timeline = history.timelines.back();
    const std::size_t first = timeline.levels.starts[level];
    history.steps.push_back({history.timelines.size() - 1, timeline.figures.values[first].run,
                             judge_levels(timeline, level, rules_),
                             differences_at(archive_, timeline.figures, first)});
  }

  const Archive& archive_;
  Rules rules_;
  std::size_t series_;
  std::size_t points_ = 0;
  double widest_spacing_ = 1;
};

}  // namespace

void order_by_label(Archive& archive, const std::string& key) {
  const std::string fact = label_fact(key);
  for (const HostRun& run : archive.runs) {
    if (!run.facts.contains(fact))
      refuse(
          "--order needs the {} on every launch, and that of {} has none.\nMeasure with --label {}=VALUE, "
          "and leave out the folders without it.",
          fact, run.started, printable(key));
  }
  const auto order_of = [&](const HostRun& run) { return ValueOrder(run.facts.at(fact).text); };
  std::stable_sort(archive.runs.begin(), archive.runs.end(), [&](const HostRun& left, const HostRun& right) {
    return order_of(left) < order_of(right);
  });
  for (std::size_t at = 0; at < archive.runs.size(); ++at) {
    const HostRun& run = archive.runs[at];
    const HostRun& other = archive.runs[at > 0 ? at - 1 : archive.runs.size() - 1];
    if (order_of(run).has_number() && (at == 0 || order_of(run).is_ordered_with(order_of(other)))) continue;
    refuse(
        "--order: the {} has no order, since no number tells whether '{}' comes before '{}'.\nLeave --order "
        "out, "
        "or measure with a count, a date or a version, such as --label n=$(git rev-list --count HEAD).",
        fact, printable(other.facts.at(fact).text), printable(run.facts.at(fact).text));
  }
}

History judge_history(const Archive& archive, const Rules& rules) {
  std::vector<SeriesHistory> all = timelines_of(archive);
  HistoryJudge judging(archive, rules, all);
  std::size_t longest = 0;
  std::string longest_name = "any";
  for (SeriesHistory& series : all) {
    if (series.whole.values.size() > longest) longest_name = series.whole.name();
    longest = std::max(longest, series.whole.values.size());
    judging.add(std::move(series));
  }
  History history = std::move(judging.history);
  if (history.timelines.empty()) {
    refuse(
        "a history needs {} launches of one series, and these results have {} at most, of {}.{}\nThose of "
        "one --repeat "
        "count as one, and hosts that take turns count apart. For two, use `xferbench compare`.",
        fewest_runs, longest, longest_name,
        history.failed.empty()
            ? ""
            : fmt::format(" Points FAILED in the newest launch of {}.", history.failed.front()));
  }
  std::stable_sort(
      history.steps.begin(), history.steps.end(), [](const LevelStep& left, const LevelStep& right) {
        return std::pair(left.run, -left.judgement.loss()) < std::pair(right.run, -right.judgement.loss());
      });
  return history;
}

}  // namespace xferbench
