#pragma once

#include <string>
#include <vector>

#include "perftest/plan/plan.hpp"

namespace xferbench {

// What a reader of this point's figure should know, as "keyword: explanation".
std::vector<std::string> planning_warnings(const Point& point, const Cluster& cluster);

}  // namespace xferbench
