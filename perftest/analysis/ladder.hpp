#pragma once

#include <fmt/format.h>

#include <map>

#include "perftest/plan/point.hpp"
#include "perftest/record/record.hpp"
#include "utils/finding.hpp"

// The levels of a ladder, found from its steps.

namespace xferbench {

struct Rung {
  std::uint64_t bytes = 0;
  Figure latency;
  std::optional<Figure> read_gb_per_s;
};

// The `level` of a point that no cache serves.
inline constexpr std::string_view memory_level_name = "memory";

struct Level {
  std::optional<int> cache;  // its level; absent for the memory
  Rung typical;
  std::uint64_t last_bytes = 0;     // the largest working set that it serves
  std::uint64_t next_bytes = 0;     // the smallest that it does not; 0 if there is none
  std::uint64_t claimed_bytes = 0;  // 0 where the machine lists no such cache

  [[nodiscard]] std::string name() const {
    return cache ? fmt::format("L{}", *cache) : std::string(memory_level_name);
  }
};

struct Ladder {
  std::vector<Rung> rungs;              // by size
  std::map<int, std::uint64_t> claims;  // the bytes of the core's cache of each level
  std::uint64_t cache_bytes = 0;        // no cache holds more
  std::optional<int> gpu;               // whose it is

  // In order. A rung between two belongs to the one that it is nearer in ratio.
  [[nodiscard]] std::vector<Level> levels() const;
  // The levels, and where they are not as claimed.
  [[nodiscard]] Findings findings() const;
};

inline std::optional<int> chasing_gpu(const RecordedPoint& point) {
  return point.flows.empty() ? std::nullopt : point.flows.front().id(key::gpu);
}

// Whether it is on the route that has the whole ladder of that GPU, or else of the cores.
bool is_rung(const RecordedPoint& point, std::optional<int> gpu = std::nullopt);

// Of the measured ones of those.
Ladder ladder_of(const std::vector<RecordedPoint>& points, std::optional<int> gpu = std::nullopt);

// That of the cores, or one for each GPU.
std::vector<Ladder> ladders_of(const std::vector<RecordedPoint>& points);

// Gives each measured point of the ladder's mode its `level`.
void name_levels(std::vector<RecordedPoint>& points);

// As a record holds them.
Json levels_json(const Ladder& ladder);

inline bool has_mode(const RecordedPoint& point, PointKind mode) {
  return point.text(key::mode) == name_of(mode);
}

}  // namespace xferbench
