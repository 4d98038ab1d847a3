#pragma once

#include "perftest/record/stored.hpp"

namespace xferbench {

// The launches of one --repeat as one record. Each figure is the median of theirs, and its
// interval is over them. All else of a point is that of its median launch.
Record pool_launches(const ResultSet& results);

}  // namespace xferbench
