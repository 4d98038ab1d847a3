#pragma once

#include <memory>

#include "perftest/executor/mover.hpp"
#include "perftest/memory/shared_arenas.hpp"

namespace xferbench {

class PeResources;
class Runner;

// The arenas on a host's GPUs, whichever PE they belong to, in the one process that works those GPUs.
class GpuHeap {
 public:
  virtual ~GpuHeap() = default;

  // Null unless that arena lies on one of them.
  [[nodiscard]] virtual const Memory* memory_of(int pe, Arena arena) const = 0;

  // Lets the GPUs of its flows reach their peers' memory. Refuses what they cannot do.
  virtual void prepare(const Placement& placement) = 0;

  virtual std::unique_ptr<Mover> make_mover(PeResources& resources, const Point& point) = 0;
  virtual std::unique_ptr<Runner> make_ladder_runner(PeResources& resources) = 0;
};

// Also pins the arenas of `host` that the links of `pe` reach. It is defined in gpu/.
std::unique_ptr<GpuHeap> open_gpu_heap(const Machine& machine, const Placement& placement, int pe,
                                       const SharedArenas& host);

}  // namespace xferbench
