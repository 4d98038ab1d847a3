#pragma once

#include <vector>

#include "perftest/commands/command.hpp"
#include "perftest/launch/request.hpp"

namespace xferbench {

// Those of every measuring command, followed by its own.
std::vector<IdleOptions> idle_in_any_run(const Request& request, std::vector<IdleOptions> own = {});

// For a command that measures every node of a memory type.
IdleOptions idle_beside_memory_nodes(const Options& options);

// The same as idle_in_any_run, for a command that takes --engine.
std::vector<IdleOptions> idle_in_transfers(const Request& request, std::vector<IdleOptions> own = {});

}  // namespace xferbench
