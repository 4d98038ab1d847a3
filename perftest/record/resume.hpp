#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "perftest/plan/plan.hpp"
#include "perftest/plan/sample.hpp"
#include "perftest/record/record.hpp"
#include "utils/files.hpp"

namespace xferbench {

// What --resume finds of one series in the output folder.
// NOLINTNEXTLINE(bugprone-exception-escape): Json's destructor allocates
struct EarlierSeries {
  // For each planned point, a verified one of the same work, CPU, software, environment, cores and nodes.
  std::vector<std::optional<RecordedPoint>> kept;
  std::map<std::size_t, SampleLog> unfinished;  // of those that have rounds to go
  std::vector<RecordedPoint> others;            // they stay, unless a new point takes their place
  FieldRoles fields;
  Json shmem_library;  // that of its points, if it is still the present one
};

// `planned` are the series' points as the present launch describes them. Refuses a record that is broken.
EarlierSeries read_earlier_series(const fs::path& file, std::span<const RecordedPoint> planned,
                                  const Plan& plan);

// Adds to a series' record the other points whose row no new one has taken. `row_keys` are those that its
// CSV tells apart; all, if there are none. Returns the record of the points that the CSV can show.
Record carry_over(const EarlierSeries& earlier, std::vector<std::string> row_keys, Record& series);

// What the folders of a resumed --repeat hold alike, whichever command measured it. Each folder counts as one
// launch. `launch_ids` are those of the present command, which has not written what was whole.
std::vector<Record> read_resumed_repeats(const std::vector<fs::path>& folders,
                                         const std::vector<std::string>& launch_ids);

}  // namespace xferbench
