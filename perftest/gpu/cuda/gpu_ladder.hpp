#pragma once

#include "perftest/executor/runner.hpp"
#include "perftest/gpu/cuda/cuda_heap.hpp"

namespace xferbench {

// For the chases of this host's GPUs, in the source arena of one PE.
std::unique_ptr<Runner> make_gpu_ladder_runner(const CudaHeap& heap, PeResources& resources);

}  // namespace xferbench
