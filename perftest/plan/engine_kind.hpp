#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

#include "perftest/plan/axes.hpp"
#include "utils/units.hpp"

namespace xferbench {

enum class EngineId : std::uint8_t { direct, cma, mpi, queue, sdma, shmem, cuda, cuda_copy };

// Who makes an engine's copies. Cores hand them to helpers or to a device through rings.
enum class CopiedBy : std::uint8_t { cores, helpers, device, gpu };

// How an engine reaches a peer's memory on a host.
enum class Access : std::uint8_t { mapping, system_call, window, symmetric_heap };

inline constexpr std::uint64_t descriptor_bytes = 32;  // in the ring of an engine that has them

class Operations {
 public:
  // Every engine has put and get.
  constexpr Operations(std::initializer_list<Operation> further) {
    for (const Operation operation : further) bits_ |= bit_of(operation);
  }

  [[nodiscard]] constexpr bool has(Operation operation) const { return (bits_ & bit_of(operation)) != 0; }

 private:
  static constexpr unsigned bit_of(Operation operation) { return 1U << static_cast<unsigned>(operation); }

  unsigned bits_ = bit_of(Operation::put) | bit_of(Operation::get);
};

// A row of the engine table.
struct EngineKind {
  EngineId id;
  std::string_view name;
  std::string_view summary;
  CopiedBy copied_by = CopiedBy::cores;
  Access access = Access::mapping;
  Operations operations{Operation::put_signal};
  bool runs_kernels = false;
  bool has_batches = true;  // otherwise each copy of a block ends before its next begins
  bool in_all = true;
  std::uint64_t filling_bytes = mib;  // a size at which a route, and not the engine, is the limit
  // For tables, where a bare "queue" could pass for DMA hardware, and a bare "sdma" for proven.
  std::string_view caveat = {};
  std::string_view unproven = {};  // the warning on each of its points

  [[nodiscard]] bool uses_gpu() const { return copied_by == CopiedBy::gpu; }
  // A user's routine takes a stream here, and stands in for the driver's copy.
  [[nodiscard]] bool queues_routines() const { return id == EngineId::cuda_copy; }
  [[nodiscard]] bool uses_device() const { return copied_by == CopiedBy::device; }
  [[nodiscard]] bool has_helpers() const { return copied_by == CopiedBy::helpers; }
  [[nodiscard]] bool has_rings() const { return has_helpers() || uses_device(); }
  [[nodiscard]] bool uses_windows() const { return access == Access::window; }
  [[nodiscard]] bool uses_shmem() const { return access == Access::symmetric_heap; }
  // A library allocates the heap, and reaches other hosts.
  [[nodiscard]] bool is_library() const { return uses_windows() || uses_shmem(); }
};

inline constexpr std::array all_engines{
    EngineKind{.id = EngineId::direct,
               .name = "direct",
               .summary = "loads and stores on a mapping of the peer's heap",
               .operations = {Operation::put_signal, Operation::read, Operation::write, Operation::iput,
                              Operation::iget, Operation::accumulate, Operation::triad, Operation::atomic},
               .runs_kernels = true},
    EngineKind{.id = EngineId::cma,
               .name = "cma",
               .summary = "process_vm_writev and process_vm_readv: the operating system copies",
               .access = Access::system_call},
    EngineKind{.id = EngineId::mpi,
               .name = "mpi",
               .summary = "MPI_Put, MPI_Get and MPI_Win_flush, on windows of MPI's own",
               .access = Access::window,
               .operations = {Operation::put_signal, Operation::iput, Operation::iget, Operation::accumulate,
                              Operation::atomic, Operation::send}},
    EngineKind{.id = EngineId::queue,
               .name = "queue",
               .summary = "a descriptor ring for each block; CPU helper cores make the copies",
               .copied_by = CopiedBy::helpers,
               .runs_kernels = true,
               .caveat = " (CPU helpers)"},
    EngineKind{.id = EngineId::sdma,
               .name = "sdma",
               .summary = "the same rings, drained by Kunpeng's DMA engine; not yet run on the hardware",
               .copied_by = CopiedBy::device,
               .caveat = " (not yet run on hardware)",
               .unproven = "sdma has not yet run on the hardware, only against a stand-in; its data is "
                           "checked, but it may not drive the device at its best"},
    // It changes how MPI starts, for the other engines too.
    EngineKind{.id = EngineId::shmem,
               .name = "shmem",
               .summary = "OpenSHMEM's putmem_nbi, getmem_nbi and quiet, on its symmetric heap",
               .access = Access::symmetric_heap,
               .operations = {Operation::put_signal, Operation::iput, Operation::iget, Operation::atomic},
               .in_all = false},
    EngineKind{.id = EngineId::cuda,
               .name = "cuda",
               .summary = "a copy kernel on the PE's GPU",
               .copied_by = CopiedBy::gpu,
               .operations = {Operation::put_signal, Operation::read, Operation::write},
               .runs_kernels = true,
               .in_all = false},
    // Each of its copies costs an H100 about 3 us, which is 2% of one of this size within the HBM.
    EngineKind{.id = EngineId::cuda_copy,
               .name = "cuda_copy",
               .summary = "the driver's cuMemcpyAsync or your own routine, timed by events",
               .copied_by = CopiedBy::gpu,
               .operations = {},
               .has_batches = false,
               .in_all = false,
               .filling_bytes = 256 * mib},
};

constexpr const EngineKind& engine_of(EngineId id) {
  return all_engines[static_cast<std::size_t>(id)];
}

// Null where there is none, as in a record of a later release.
constexpr const EngineKind* engine_named(std::string_view name) {
  for (const EngineKind& engine : all_engines) {
    if (engine.name == name) return &engine;
  }
  return nullptr;
}

inline std::string_view engine_caveat(std::string_view name) {
  const EngineKind* engine = engine_named(name);
  return engine == nullptr ? "" : engine->caveat;
}

inline std::string engine_label(std::string_view name) {
  return std::string(name).append(engine_caveat(name));
}

}  // namespace xferbench
