#pragma once

#include <string>
#include <vector>

#include "perftest/record/record.hpp"
#include "utils/finding.hpp"

namespace xferbench {

// The points that can be held against each other: those of one size, memory type, block count and work.
struct Ranking {
  std::string setting;                        // empty if a record has only one
  std::vector<const RecordedPoint*> entries;  // fastest first, then those with no figure
  const RecordedPoint* local = nullptr;       // in which every PE has a copy already
  bool names_fanout = false;                  // since the record has several

  [[nodiscard]] std::string strategy_of(const RecordedPoint& point) const;
  // What to use, or that the leaders are within noise of each other. Nothing if nothing was measured.
  [[nodiscard]] Findings advice() const;
  // The best of sdma against the best of the strategies in which cores copy into local memory.
  [[nodiscard]] Findings device_against_cores() const;
};

// They point into the record.
std::vector<Ranking> rank(const Record& record);

}  // namespace xferbench
