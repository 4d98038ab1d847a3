#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace xferbench {

class Engine;
struct EngineSetup;

// How an engine reaches a peer's heap.
enum class Access { mapping, system_call, window, symmetric_heap, device, gpu };

inline constexpr std::uint64_t descriptor_bytes = 32;  // in the ring of an engine that has them

// For tables, where a bare "queue" could pass for DMA hardware, and a bare "sdma" for proven.
inline std::string_view engine_caveat(std::string_view name) {
  if (name.starts_with("cuda")) return " (not yet run on a GPU)";
  return name == "queue" ? " (CPU helpers)" : name == "sdma" ? " (not yet run on hardware)" : "";
}

inline std::string engine_label(std::string_view name) {
  return std::string(name).append(engine_caveat(name));
}

// A row of the engine table.
struct EngineKind {
  std::string_view name;
  std::string_view summary;
  std::unique_ptr<Engine> (*make)(const EngineSetup&);  // null where no core of the CPU drives the transfers
  Access access = Access::mapping;
  bool has_helpers = false;
  std::string (*obstacle)() = nullptr;  // why this host cannot run it; empty if it can

  [[nodiscard]] bool runs_kernels() const { return access == Access::mapping || name == "cuda"; }
  [[nodiscard]] bool uses_gpu() const { return access == Access::gpu; }
  [[nodiscard]] bool uses_windows() const { return access == Access::window; }

  [[nodiscard]] bool uses_shmem() const { return access == Access::symmetric_heap; }
  // A library allocates the heap, and reaches other hosts.
  [[nodiscard]] bool is_library() const { return uses_windows() || uses_shmem(); }
  [[nodiscard]] bool uses_device() const { return access == Access::device; }
  [[nodiscard]] bool has_rings() const { return has_helpers || uses_device(); }

  [[nodiscard]] std::string_view caveat() const { return engine_caveat(name); }
  [[nodiscard]] std::string label() const { return engine_label(name); }
};

}  // namespace xferbench
