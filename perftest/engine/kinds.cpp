#include "perftest/engine/kinds.hpp"

#include "perftest/engine/engine.hpp"
#include "perftest/memory/shmem_library.hpp"

namespace xferbench {

std::unique_ptr<Engine> make_engine(EngineId id, const EngineSetup& setup) {
  switch (id) {
    case EngineId::direct:
      return make_direct_engine(setup);
    case EngineId::cma:
      return make_cma_engine(setup);
    case EngineId::mpi:
      return make_mpi_engine(setup);
    case EngineId::queue:
      return make_queue_engine(setup);
    case EngineId::sdma:
      return make_sdma_engine(setup);
    case EngineId::shmem:
      return make_shmem_engine(setup);
    case EngineId::cuda:
    case EngineId::cuda_copy:
      break;
  }
  fail("no core runs the {} engine.", engine_of(id).name);
}

std::string obstacle_to(const EngineKind& engine) {
  return engine.uses_gpu()                      ? gpu_obstacle()
         : engine.uses_device()                 ? sdma_obstacle()
         : engine.uses_shmem()                  ? shmem_obstacle()
         : engine.access == Access::system_call ? cma_obstacle()
                                                : "";
}

}  // namespace xferbench
