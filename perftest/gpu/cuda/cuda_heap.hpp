#pragma once

#include <map>

#include "perftest/executor/gpu_heap.hpp"
#include "perftest/gpu/cuda/gpu_memory.hpp"

namespace xferbench {

class CudaHeap final : public GpuHeap {
 public:
  CudaHeap(const Machine& machine, const Placement& placement, int pe, const SharedArenas& host);

  [[nodiscard]] const Memory* memory_of(int pe, Arena arena) const override;
  void prepare(const Placement& placement) override;
  std::unique_ptr<Mover> make_mover(PeResources& resources, const Point& point) override;
  std::unique_ptr<Runner> make_ladder_runner(PeResources& resources) override;

  // Where that GPU finds the range of an end.
  [[nodiscard]] unsigned char* address_of(const CudaDevice& device, End end, Arena arena) const;

  [[nodiscard]] CudaDevice& device(int index) const { return CudaDevice::of(machine_.gpus.at(index)); }

 private:
  const Machine& machine_;
  int pe_;
  const SharedArenas& host_;
  std::map<std::pair<int, Arena>, GpuMemory> arenas_;
  CudaResources pins_;
  CudaResources peer_access_;
};

}  // namespace xferbench
