// What stands for cuda/ in a build without nvcc. No plan then has a GPU.

#include "perftest/engine/kinds.hpp"
#include "perftest/executor/runner.hpp"
#include "utils/error.hpp"

namespace xferbench {

std::string gpu_obstacle() {
  return "this build found no nvcc; put CUDA's on PATH, delete the build folder and build again";
}

std::vector<Gpu> find_gpus() {
  return {};
}

std::unique_ptr<Memory> open_gpu_memory(const Group& /*world*/, const Cluster& /*cluster*/,
                                        const Placement& /*placement*/, const ParallelFor& /*parallel_for*/) {
  refuse("{}.", gpu_obstacle());
}

std::unique_ptr<Runner> make_gpu_runner(PeResources& /*resources*/) {
  refuse("{}.", gpu_obstacle());
}

}  // namespace xferbench
