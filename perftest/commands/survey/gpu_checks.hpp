#pragma once

#include <map>

#include "perftest/commands/survey/check.hpp"
#include "perftest/commands/survey/gpu_figures.hpp"

namespace xferbench {

// Holds each GPU's memory, multiprocessors and links against their ratings and their like, and marks what is
// slow. What is slow only because another part is gets no problem of its own. `node_rates` are the GB/s that
// memory nodes are known to give.
std::vector<Check> check_gpus(GpuFigures& figures, const Machine& machine,
                              const std::map<int, double>& node_rates = {},
                              std::optional<double> tolerance = {});

}  // namespace xferbench
