#pragma once

#include "perftest/gpu/cuda/device.hpp"
#include "perftest/memory/memory.hpp"

namespace xferbench {

// One arena in a GPU's memory, which only that GPU fills and checks.
class GpuMemory final : public Memory {
 public:
  GpuMemory(CudaDevice& device, const Placement& placement, int pe, Arena arena);

  void fill(std::span<std::byte> range, std::optional<int> origin) const override;
  [[nodiscard]] std::string compare(std::span<std::byte> range, const Expected& expected) const override;
  void evict(std::span<std::byte> /*range*/, const Slots& /*slots*/) const override { device_.displace_l2(); }
  [[nodiscard]] std::string locate() const override;

 private:
  CudaDevice& device_;
  Arena arena_;
  CudaResources allocation_;
};

// Of a layout with one region, and with no ends yet.
GpuSlots slots_of(const Layout& layout);

// Describes the result of a kernel's check of that arena of `pe`. Empty if it found no wrong byte.
std::string describe_gpu_mismatch(std::uint64_t result, const Expected& expected, int pe);

// `source_start` is where the slots begin in the pattern.
GpuCheck check_of(const GpuSlots& slots, const PatternWords& words, std::uint64_t source_start = 0);

}  // namespace xferbench
