#pragma once

#include <map>
#include <string>

namespace xferbench {

// The variables of this process that steer MPI, its transports, OpenSHMEM, CUDA or the C library, and so may
// change a figure. Those that a launcher sets for one job, and any that may hold a secret, are left out.
std::map<std::string, std::string> steering_variables();

// Those of a record's `environment` that are such, and LD_PRELOAD.
std::map<std::string, std::string> steering_among(std::map<std::string, std::string> environment);

}  // namespace xferbench
