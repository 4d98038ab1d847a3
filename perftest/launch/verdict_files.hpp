#pragma once

#include <optional>
#include <string>
#include <vector>

#include "perftest/report/comparison.hpp"
#include "utils/error.hpp"
#include "utils/files.hpp"

// What the commands that judge share: their options, and the files of their verdicts.
namespace xferbench {

inline constexpr int most_rechecks = 12;

struct GateOptions {
  double threshold = 0.05;
  Allowances allowances;
  bool strict = false;
  bool relative = false;
  std::optional<fs::path> junit_file;
  std::optional<fs::path> markdown_file;
  std::optional<fs::path> benchmark_file;

  [[nodiscard]] Rules rules(Design design) const { return {threshold, design, relative}; }
  // All that a verdict may be written to.
  [[nodiscard]] std::vector<fs::path> files() const;
};

// Whether `path` is `folder` or lies under it, through any links.
bool lies_within(const fs::path& path, const fs::path& folder);

// Refuses a file that cannot be written, or that would replace a record or its CSV.
void check_user_file(const fs::path& file);

// The same for the pairs that a command has yet to save in `folders`. `series` are their paths there, without
// the suffix.
void require_apart(const std::vector<fs::path>& files, const std::vector<fs::path>& folders,
                   const std::vector<std::string>& series);

// Checks each of the gate's files, and refuses one that lies in the baseline.
void check_gate_files(const GateOptions& gate, const std::optional<fs::path>& baseline);

// Sets the files of the last verdict aside as .bak, so that a gate that never ends cannot pass them off as
// its own.
void retire_verdict(const GateOptions& gate, const std::optional<fs::path>& folder,
                    const std::string& document = "comparison.json");

// Writes the files that were asked for, and the document into `folder` if there is one.
void save_verdict(const GateOptions& gate, const VerdictReport& report, const std::optional<fs::path>& folder,
                  const std::string& document = "comparison.json");

}  // namespace xferbench
