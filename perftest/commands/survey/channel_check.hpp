#pragma once

#include <string>
#include <vector>

#include "perftest/commands/survey/check.hpp"
#include "utils/host/dimms.hpp"
#include "utils/machine/machine.hpp"

namespace xferbench {

// "8 of 12 channels are filled".
std::string filled_channels(const DimmPeak& dimms);

// One problem at most. Nodes that have cores and no memory tell of empty channels even without the DIMMs.
Check check_channels(const DimmPeak& dimms, const Machine& machine);

// The filled slots of a DRAM node. Empty unless they are sure: no table tells how a socket is split into
// nodes.
std::vector<std::string> slots_of_node(const DimmPeak& dimms, const Machine& machine, int node);

}  // namespace xferbench
