#pragma once

#include "kernels/gpu/job.hpp"
#include "perftest/executor/mover.hpp"

namespace xferbench {

// How a GPU whose thread blocks have so many threads takes a flow through its slots. `kernel` is null for the
// driver's copies.
GpuJob job_of(const Point& point, const Flow& flow, const GpuSlots& slots, const Kernel* kernel,
              const RunLimit& limit, unsigned threads);

// What the times of its thread blocks, or of its streams, say of the flow. They start at `begin_ns`, unless
// they take turns. Its ticks are in the order of the multiprocessors' ids.
FlowTiming timing_of(const Point& point, const GpuJob& job, std::vector<GpuBlockTime> times,
                     std::uint64_t begin_ns, std::uint64_t count, double hz);

}  // namespace xferbench
