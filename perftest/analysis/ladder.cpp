#include "perftest/analysis/ladder.hpp"

#include <fmt/format.h>

#include <cmath>

#include "perftest/analysis/figures.hpp"
#include "perftest/analysis/wording.hpp"
#include "perftest/plan/point.hpp"
#include "utils/text.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

constexpr int memory_level = 9;
constexpr double least_step = 1.6;  // from one level to the next; missing a TLB adds less

// Rungs from `first` to before `end`, of about one latency.
struct FlatRun {
  std::size_t first = 0;
  std::size_t end = 0;
  int level = 0;

  [[nodiscard]] std::size_t size() const { return end - first; }
  [[nodiscard]] std::size_t middle() const { return first + (size() - 1) / 2; }
};

// A larger working set is never truly quicker, and a disturbance only adds time.
std::vector<double> rising_latencies(const std::vector<Rung>& rungs) {
  std::vector<double> values(rungs.size());
  double least = INFINITY;
  for (std::size_t index = rungs.size(); index-- > 0;)
    values[index] = least = std::min(least, rungs[index].latency.value);
  return values;
}

std::vector<FlatRun> plateaus_in(const std::vector<Rung>& rungs, const std::vector<double>& values) {
  constexpr double flat = 1.3;
  const auto octave = [&](std::size_t index) { return std::log2(static_cast<double>(rungs[index].bytes)); };
  std::vector<FlatRun> plateaus;
  for (FlatRun run; run.end < rungs.size(); run.first = run.end) {
    while (run.end < rungs.size() && values[run.end] <= flat * values[run.first]) ++run.end;
    if (run.first > 0 && run.end < rungs.size()) {
      // It reaches half-way to its neighbours. One that is short, or rises steeply, is part of a step.
      const double octaves =
          (octave(run.end) + octave(run.end - 1) - octave(run.first) - octave(run.first - 1)) / 2;
      if (octaves < (values[run.end - 1] < 1.15 * values[run.first] ? 0.95 : 1.3)) continue;
    }
    if (!plateaus.empty() && values[run.middle()] < least_step * values[plateaus.back().middle()]) {
      plateaus.back().end = run.end;
    } else {
      plateaus.push_back(run);
    }
  }
  return plateaus;
}

int claimed_level(const Ladder& ladder, std::uint64_t bytes) {
  for (const auto& [level, claimed] : ladder.claims) {
    if (bytes <= claimed) return level;
  }
  if (ladder.claims.empty()) return bytes > ladder.cache_bytes ? memory_level : 1;
  // Some firmware leaves the last level out.
  return bytes > ladder.cache_bytes ? memory_level : std::max(ladder.claims.rbegin()->first, 3);
}

// Each gets the level that is claimed to hold its middle. Of two with one level, the shorter is part of a
// step, unless both are long and the next level is free.
std::vector<FlatRun> named(const Ladder& ladder, const std::vector<FlatRun>& plateaus) {
  std::vector<FlatRun> kept;
  for (FlatRun plateau : plateaus) {
    const bool is_last = plateau.end == ladder.rungs.size();
    plateau.level = is_last && ladder.rungs.back().bytes > ladder.cache_bytes
                        ? memory_level
                        : claimed_level(ladder, ladder.rungs[plateau.middle()].bytes);
    if (kept.empty() || plateau.level > kept.back().level) {
      kept.push_back(plateau);
    } else if (kept.back().level < 3 && std::min(plateau.size(), kept.back().size()) >= 3) {
      plateau.level = kept.back().level + 1;
      kept.push_back(plateau);
    } else if (plateau.level == memory_level || plateau.size() > kept.back().size()) {
      plateau.level = kept.back().level;
      kept.back() = plateau;
    }
  }
  return kept;
}

std::string size_finding(const Level& level, const Level& next, bool is_of_gpu) {
  if (!is_below(level.typical.latency, next.typical.latency)) return "";
  const std::string ends =
      fmt::format("between {} and {}", format_size(level.last_bytes), format_size(level.next_bytes));
  if (level.claimed_bytes == 0)
    return fmt::format("The machine lists no {}, but the ladder shows one that ends {}.", level.name(), ends);
  const bool is_smaller = 2 * level.next_bytes <= level.claimed_bytes;
  if (!is_smaller && level.last_bytes < 2 * level.claimed_bytes) return "";
  return fmt::format("{} ends {}, though the machine claims {}{}.", level.name(), ends,
                     format_size(level.claimed_bytes),
                     !is_smaller ? ""
                     : is_of_gpu ? ": a multiprocessor may reach only a part of it at this speed"
                                 : ": other work or guests may hold the rest, or one core cannot reach it");
}

std::string level_name_of(const RecordedPoint& point, const Ladder& ladder,
                          const std::vector<Level>& levels) {
  constexpr double far_half_step = 1.2;  // an H100 reads the far half of its L2 in 265 ns, and its HBM in 351
  const auto level = std::find_if(levels.begin(), levels.end(), [&](const Level& one) {
    return one.next_bytes == 0 || point.size_bytes() <= one.last_bytes;
  });
  if (level == levels.end() || (ladder.gpu && !is_rung(point, ladder.gpu)))
    return std::string(memory_level_name);
  // A cache that has no plateau, as a guest's share of an L3, still serves what is far quicker than memory.
  if (level != levels.begin() && !level->cache && is_rung(point, ladder.gpu) &&
      (ladder.gpu ? far_half_step : least_step) * point.figure.value < level->typical.latency.value)
    return Level{claimed_level(ladder, std::min(point.size_bytes(), ladder.cache_bytes))}.name();
  return level->name();
}

}  // namespace

std::vector<Level> Ladder::levels() const {
  const std::vector<double> values = rising_latencies(rungs);
  const std::vector<FlatRun> plateaus = named(*this, plateaus_in(rungs, values));
  std::vector<Level> found;
  for (std::size_t index = 0; index < plateaus.size(); ++index) {
    const FlatRun& plateau = plateaus[index];
    const bool is_last = index + 1 == plateaus.size();
    const double limit =
        is_last ? INFINITY : std::sqrt(values[plateau.middle()] * values[plateaus[index + 1].middle()]);
    const auto end =
        static_cast<std::size_t>(std::upper_bound(values.begin(), values.end(), limit) - values.begin());
    const bool is_memory = plateau.level == memory_level;
    found.push_back({is_memory ? std::nullopt : std::optional(plateau.level),
                     rungs[is_memory ? plateau.end - 1 : plateau.middle()], rungs[end - 1].bytes,
                     is_last ? 0 : rungs[end].bytes,
                     claims.contains(plateau.level) ? claims.at(plateau.level) : 0});
  }
  return found;
}

Findings Ladder::findings() const {
  const std::vector<Level> found = levels();
  if (found.empty()) return {};
  std::vector<std::string> parts;
  parts.reserve(found.size());
  for (const Level& level : found)
    parts.push_back(fmt::format("{} in {}", format_estimate(level.typical.latency, "ns"), level.name()));
  Findings sentences{remark("levels", fmt::format("A read takes {}.", join(parts, ", ")))};
  for (std::size_t index = 0; index + 1 < found.size(); ++index)
    sentences.push_back(remark("cache_size", size_finding(found[index], found[index + 1], gpu.has_value())));
  std::uint64_t below = 0;
  for (const auto& [level, bytes] : claims) {
    const auto within = std::count_if(rungs.begin(), rungs.end(), [&, most = bytes](const Rung& rung) {
      return rung.bytes > below && rung.bytes <= most;
    });
    if (within >= 3 && rungs.front().latency.interval &&
        std::none_of(found.begin(), found.end(),
                     [wanted = level](const Level& one) { return one.cache == wanted; }))
      sentences.push_back(remark(
          "missing_level", fmt::format("The machine claims {} of L{}, but the ladder has no level for it.",
                                       format_size(bytes), level)));
    below = bytes;
  }
  if (found.back().cache)
    sentences.push_back(remark(
        "no_memory_level",
        "No working set is past the caches, so the last level has the name that the machine claims for it."));
  std::erase_if(sentences, [](const Finding& one) { return one.message.empty(); });
  return sentences;
}

bool is_rung(const RecordedPoint& point, std::optional<int> gpu) {
  if (!has_mode(point, PointKind::ladder) || chasing_gpu(point) != gpu) return false;
  return gpu ? point.flows.front().id(key::src_gpu) == gpu : !point.at(key::read_kernel).is_null();
}

Ladder ladder_of(const std::vector<RecordedPoint>& points, std::optional<int> gpu) {
  Ladder ladder{.gpu = gpu};
  for (const RecordedPoint& point : points) {
    if (!point.ok() || !is_rung(point, gpu)) continue;
    for (const Json& claim : point.at(key::claimed_caches))
      ladder.claims.insert(claim.get<std::pair<int, std::uint64_t>>());
    ladder.cache_bytes = point.count(key::cache_bytes);
    ladder.rungs.push_back({point.size_bytes(), point.figure, secondary_figure(point, Secondary::read)});
  }
  return ladder;
}

std::vector<Ladder> ladders_of(const std::vector<RecordedPoint>& points) {
  std::vector<Ladder> ladders;
  for (const RecordedPoint& point : points) {
    const std::optional<int> gpu = chasing_gpu(point);
    if (has_mode(point, PointKind::ladder) && std::ranges::count(ladders, gpu, &Ladder::gpu) == 0)
      ladders.push_back(ladder_of(points, gpu));
  }
  return ladders;
}

void name_levels(std::vector<RecordedPoint>& points) {
  for (const Ladder& ladder : ladders_of(points)) {
    const std::vector<Level> levels = ladder.levels();
    for (RecordedPoint& point : points) {
      if (point.ok() && has_mode(point, PointKind::ladder) && chasing_gpu(point) == ladder.gpu)
        point.fields[key::level] = level_name_of(point, ladder, levels);
    }
  }
}

Json levels_json(const Ladder& ladder) {
  Json levels = Json::array();
  for (const Level& level : ladder.levels()) {
    const std::optional<Figure>& read = level.typical.read_gb_per_s;
    levels.push_back(
        {{key::level, level.name()},
         {key::latency_ns, level.typical.latency.value},
         {key::interval, interval_json(level.typical.latency.interval)},
         {key::read_gb_per_s, read ? Json(read->value) : Json()},
         {"ends_between_bytes", level.next_bytes == 0 ? Json() : Json{level.last_bytes, level.next_bytes}},
         {"claimed_bytes", level.claimed_bytes == 0 ? Json() : Json(level.claimed_bytes)}});
    if (ladder.gpu) levels.back()[key::gpu] = *ladder.gpu;
  }
  return levels;
}

}  // namespace xferbench
