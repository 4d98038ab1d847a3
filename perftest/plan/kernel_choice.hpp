#pragma once

#include <span>
#include <vector>

#include "perftest/plan/plan.hpp"

// Which kernels a command may use. Only those that every host has will do.
namespace xferbench {

// LIBRARY:SYMBOL.
inline bool names_a_library(std::string_view kernel) {
  return kernel.find(':') != std::string_view::npos;
}

// The kernel's name, as far as a folder's can hold it: "libmine.so-my_copy".
std::string folder_name_of(const Kernel* kernel);

// The kernels of --kernel; null stands for `auto`.
std::vector<const Kernel*> resolve_kernels(const Options& options, const Cluster& cluster,
                                           std::span<const Kernel> table);

// The same for an engine that queues routines. Null is the driver's copy, for which every other name stands.
std::vector<const Kernel*> resolve_queued_routines(const Options& options, const Cluster& cluster,
                                                   std::span<const Kernel> table);

// Gives the plan its reducer, and the kernels that `auto` may choose from.
void offer_kernels(std::span<const Kernel> kernels, Plan& plan);

// Those of them that `auto` tries on one point.
std::vector<const Kernel*> candidates_for(const Plan& plan, const Point& point);

bool can_run(const Kernel& kernel, Operation operation);

}  // namespace xferbench
