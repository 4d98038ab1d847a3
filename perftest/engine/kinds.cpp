#include "perftest/engine/kinds.hpp"

#include <array>

#include "perftest/memory/shmem_library.hpp"

namespace xferbench {
namespace {

constexpr std::array table{
    EngineKind{"direct", "loads and stores on a mapping of the peer's heap", make_direct_engine},
    EngineKind{"cma", "process_vm_writev and process_vm_readv: the operating system copies", make_cma_engine,
               Access::system_call, false, cma_obstacle},
    EngineKind{"mpi", "MPI_Put, MPI_Get and MPI_Win_flush, on windows of MPI's own", make_mpi_engine,
               Access::window},
    EngineKind{"queue", "a descriptor ring for each block; CPU helper cores make the copies",
               make_queue_engine, Access::mapping, true},
    EngineKind{"sdma", "the same rings, drained by Kunpeng's DMA engine; not yet run on the hardware",
               make_sdma_engine, Access::device, false, sdma_obstacle},
    EngineKind{"shmem", "OpenSHMEM's putmem_nbi, getmem_nbi and quiet, on its symmetric heap",
               make_shmem_engine, Access::symmetric_heap, false, shmem_obstacle},
    EngineKind{"cuda", "a copy kernel on the PE's GPU; not yet run on a GPU", nullptr, Access::gpu, false,
               gpu_obstacle},
    EngineKind{"cuda_copy", "cuMemcpyAsync, timed by events; not yet run on a GPU", nullptr, Access::gpu,
               false, gpu_obstacle},
};

}  // namespace

std::span<const EngineKind> all_engines() {
  return table;
}

}  // namespace xferbench
