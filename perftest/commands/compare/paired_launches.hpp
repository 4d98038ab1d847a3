#pragma once

#include <array>
#include <optional>

#include "perftest/analysis/judge.hpp"
#include "perftest/report/console.hpp"

namespace xferbench {

struct PairedRequest {
  std::array<std::string, 2> commands;
  Rules judging;
  Allowances allowances;
  double max_seconds = 0;
  double timeout_seconds = 0;             // of one command
  std::optional<fs::path> folder;         // where the launches are kept, if they are
  std::vector<std::string> own_commands;  // a command line that begins with one is for this program
  bool is_time_fixed = false;
};

struct PairedResults {
  std::array<ResultSet, 2> results;
  Comparison comparison;
};

// Runs the commands in pairs, each pair in random order, until the ratios decide or the time is up.
PairedResults run_pairs(const PairedRequest& rules, Console& console);

}  // namespace xferbench
