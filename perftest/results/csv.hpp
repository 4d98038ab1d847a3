#pragma once

#include <string>
#include <vector>

#include "perftest/results/result.hpp"

namespace xferbench {

// A sweep's series in the columns of mte_perftest, with a row for each verified point.
std::string sweep_csv(const std::vector<Result>& results);
std::string latency_csv(const std::vector<Result>& results);

// Nine significant digits and a decimal point, in every locale.
std::string csv_number(double value);

}  // namespace xferbench
