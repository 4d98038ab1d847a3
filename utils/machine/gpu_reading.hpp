#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "utils/names.hpp"

namespace xferbench {

// Why a GPU's clock is lowered, where that is a fault. Idleness and a power cap are none.
enum class Slowdown : std::uint8_t { thermal, power_brake, hardware };
template <>
inline constexpr auto names_of<Slowdown> = std::to_array<std::string_view>({"thermal", "power_brake",
                                                                            "hardware"});

// A pending remap of a memory's row waits for a reset.
enum class RowRemap : std::uint8_t { none, pending, failed };
template <>
inline constexpr auto names_of<RowRemap> = std::to_array<std::string_view>({"none", "pending", "failed"});

// What NVML says of one GPU's health. What it does not say is absent.
struct GpuReading {
  std::string why_unknown;  // if it says nothing
  bool is_lost = false;
  std::optional<std::uint64_t> uncorrected;  // errors of its memory, since the driver was loaded
  std::optional<std::uint64_t> replays;      // of packets on its PCIe link
  std::optional<RowRemap> remap;
  std::optional<std::set<Slowdown>> slowdowns;
  std::optional<std::set<int>> nvlinks_up;
};

}  // namespace xferbench
