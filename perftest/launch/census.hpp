#pragma once

#include <span>

#include "kernels/kernel.hpp"
#include "perftest/mpi/group.hpp"
#include "perftest/plan/cluster.hpp"
#include "utils/machine/topology.hpp"

namespace xferbench {

// Loads the driver. Empty if that cannot be done. Without NVML, only opening a GPU shows whether another
// process uses it.
std::vector<Gpu> gpus_of_this_host(bool may_open = false);

// `pes` PEs on the machine of `topology`, without MPI and without calibrating the timer.
Cluster census_of_host(const Topology& topology, int pes, std::span<const Kernel> kernels,
                       bool wants_gpus = false);

// Collective. Every PE gets the same snapshot of every host, so that all make the same plan. A host offers
// the CPUs that any of its PEs is allowed.
Cluster census_of_job(const Group& world, const Topology& topology, std::span<const Kernel> kernels,
                      bool wants_gpus = false);

// Collective. Whether any PE may run on fewer CPUs than its neighbours together, or than what started it.
bool is_bound_by_launcher(const Group& world, const Topology& topology);

// Adds a warning to each host whose active RDMA port lies idle while windows go over TCP.
void warn_of_idle_fabric(Cluster& cluster);

}  // namespace xferbench
