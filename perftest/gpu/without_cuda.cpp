// What stands for cuda/ in a build without nvcc. No plan then has a GPU.

#include "perftest/engine/gpu_queries.hpp"
#include "perftest/engine/kinds.hpp"
#include "perftest/executor/gpu_heap.hpp"
#include "utils/error.hpp"

namespace xferbench {

std::string gpu_obstacle() {
  return "this build found no nvcc; put CUDA's on PATH, delete the build folder and build again";
}

std::vector<Gpu> find_gpus() {
  return {};
}

bool has_gpu_driver() {
  return false;
}

void add_users_by_driver(Gpu& /*gpu*/) {}

std::unique_ptr<GpuHeap> open_gpu_heap(const Machine& /*machine*/, const Placement& /*placement*/, int /*pe*/,
                                       const SharedArenas& /*host*/) {
  refuse("{}.", gpu_obstacle());
}

}  // namespace xferbench
