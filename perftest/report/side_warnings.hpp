#pragma once

#include <string>
#include <vector>

#include "perftest/record/stored.hpp"

namespace xferbench {

// What the launches of two sides warned of, of their hosts and of their figures: one line for each kind.
std::vector<std::string> side_warnings(const ResultSet& base, const ResultSet& fresh);

// Whether a launch's note only repeats one of those.
bool repeats_a_warning(const std::string& note, const ResultSet& results);

}  // namespace xferbench
