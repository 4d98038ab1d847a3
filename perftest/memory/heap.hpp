#pragma once

#include <memory>

#include "perftest/memory/shared_arenas.hpp"
#include "perftest/memory/symmetric_heap.hpp"
#include "perftest/memory/windows.hpp"
#include "perftest/plan/plan.hpp"

namespace xferbench {

// One PE's arenas on its host. It has the one kind that its engines' `Access` names.
struct Heap {
  std::unique_ptr<SharedArenas> shared;
  std::unique_ptr<Windows> windows;
  std::unique_ptr<SymmetricHeap> symmetric;

  [[nodiscard]] const HostMemory& memory() const {
    if (windows) return *windows;
    if (symmetric) return *symmetric;
    return *shared;
  }
};

// Collective.
Heap open_heap(const Group& world, const Plan& plan, const Placement& placement,
               const ParallelFor& parallel_for);

}  // namespace xferbench
