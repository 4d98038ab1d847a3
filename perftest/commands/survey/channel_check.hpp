#pragma once

#include "perftest/commands/survey/check.hpp"
#include "utils/host/dimms.hpp"
#include "utils/machine/machine.hpp"

namespace xferbench {

// "8 of 12 channels are filled".
std::string filled_channels(const DimmPeak& dimms);

Check check_channels(const DimmPeak& dimms, const Machine& machine);

}  // namespace xferbench
