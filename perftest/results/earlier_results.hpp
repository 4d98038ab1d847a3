#pragma once

#include <optional>
#include <vector>

#include "perftest/results/result.hpp"
#include "utils/files.hpp"

namespace xferbench {

// For each point of a series, the result that its record in `folder` has for the same work on the same cores
// and nodes, if it has a verified one. Refuses a record that is broken.
std::vector<std::optional<Result>> read_earlier_results(const fs::path& folder, const Series& series,
                                                        const Plan& plan);

}  // namespace xferbench
