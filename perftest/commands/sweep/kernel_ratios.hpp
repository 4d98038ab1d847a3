#pragma once

#include "perftest/commands/sweep/curves.hpp"
#include "perftest/report/conclusions.hpp"

namespace xferbench {

// Where a user's kernel took turns with others: how many times as fast it is, by size.
void add_kernel_ratios(const Curves& curves, Conclusions& conclusions);

}  // namespace xferbench
