#pragma once

#include "perftest/gpu/cuda/device.hpp"
#include "perftest/memory/shared_arenas.hpp"

namespace xferbench {

// Arenas in a GPU's memory, which only that GPU fills and checks, beside any in host memory.
class GpuArenas final : public SharedArenas {
 public:
  // Collective, and so is the destructor.
  GpuArenas(const Group& world, const Cluster& cluster, const Placement& placement,
            const ParallelFor& parallel_for);
  ~GpuArenas() override;  // NOLINT(bugprone-exception-escape)

  // A PE that holds nothing there has none.
  [[nodiscard]] CudaDevice& device() const { return *device_; }
  // Where this PE's GPU finds an arena of its own or of its peer's.
  [[nodiscard]] std::byte* seen_by_gpu(int pe, Arena arena) const { return seen_by_gpu_.at({pe, arena}); }

  [[nodiscard]] Pages pages() const override;
  void fill(std::span<std::byte> range, std::optional<int> origin) const override;
  [[nodiscard]] std::string compare(std::span<std::byte> range, const Expected& expected) const override;
  void evict(std::span<std::byte> range, const Slots& slots) const override;
  [[nodiscard]] std::string locate() const override;

 private:
  void reach(const Link& link, const CUipcMemHandle& handle);
  [[nodiscard]] bool is_on_gpu(std::span<std::byte> range) const;

  const Group& world_;
  CudaDevice* device_ = nullptr;
  std::map<std::pair<int, Arena>, std::byte*> seen_by_gpu_;
  CudaResources allocations_;
  CudaResources mappings_;
};

// The layout and the pattern of a job.
GpuJob job_for(const Layout& layout, const PatternWords& words);

}  // namespace xferbench
