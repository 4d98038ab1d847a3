#pragma once

#include "perftest/gpu/cuda/cuda_heap.hpp"

namespace xferbench {

// Whether its flows wait behind a hold, to start together. The kernels of a lone GPU are one launch and need
// none, so they run under a profiler too.
bool needs_hold(const Placement& placement);

// For the flows of all GPUs of this host, which run at once and time themselves.
std::unique_ptr<Mover> make_gpu_mover(const CudaHeap& heap, PeResources& resources, const Point& point);

}  // namespace xferbench
