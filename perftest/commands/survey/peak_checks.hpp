#pragma once

#include "perftest/commands/survey/background.hpp"
#include "perftest/commands/survey/check.hpp"
#include "perftest/commands/survey/figures.hpp"

namespace xferbench {

struct RatedPeak {
  double gb_per_s = 0;  // 0 if it is unknown
  bool is_bound = false;
  std::string source;            // or why it is unknown
  bool may_be_exceeded = false;  // by healthy nodes
};

// Of all memory of one kind. `is_first` is set for the kind that --peak means.
RatedPeak rated_peak(const Background& background, const Machine& machine, MemoryKind kind, bool is_first);

// Holds all cores' reads against the rated peak, and the HBM's against the DRAM's. Slow parts must be marked.
std::vector<Check> check_memories(const SurveyFigures& figures, const Background& background,
                                  const Machine& machine);

}  // namespace xferbench
