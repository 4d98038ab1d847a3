#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "perftest/plan/engine_kind.hpp"
#include "utils/checked.hpp"
#include "utils/machine/spin.hpp"

namespace xferbench {

// How one buffer gets from PE 0 to all PEs.

inline constexpr std::uint64_t most_buffers = 256;

// What each PE but the first holds of the buffer.
enum class Holding : std::uint8_t { nothing, whole, tiles };

// What brings the data, and so what a strategy needs of the hosts.
enum class Carrier : std::uint8_t { nothing, loads, gets, puts, queue, collective };

struct Strategy {
  std::string_view name;
  std::string_view summary;
  Holding holding;
  Carrier carrier;
  std::optional<EngineId> engine = {};  // whose rings carry a queue
  bool in_all = true;

  [[nodiscard]] bool is_local() const { return carrier == Carrier::nothing; }
  [[nodiscard]] bool uses_engine() const {
    return carrier == Carrier::gets || carrier == Carrier::puts || carrier == Carrier::queue;
  }
};

inline constexpr std::array all_strategies{
    Strategy{"local", "everyone already has a copy, which is the best that can be", Holding::whole,
             Carrier::nothing},
    Strategy{"direct", "read PE 0's pages in place", Holding::nothing, Carrier::loads},
    Strategy{"copy", "copy all of it to local memory, then consume", Holding::whole, Carrier::gets},
    Strategy{"tiles", "copy threads fill local buffers while the rest consume", Holding::tiles,
             Carrier::gets},
    Strategy{"bcast", "MPI_Bcast of the whole", Holding::whole, Carrier::collective},
    Strategy{"ibcast", "MPI_Ibcast by tile, overlapped with consuming", Holding::tiles, Carrier::collective},
    Strategy{"relay", "tiles pass down a tree that follows NUMA distance, by put with signal", Holding::tiles,
             Carrier::puts},
    Strategy{"queue", "large blocks through the queue engine, whose copies CPU helper cores make",
             Holding::tiles, Carrier::queue, EngineId::queue},
    Strategy{"sdma", "the same through Kunpeng's DMA engine; not yet run on the hardware", Holding::tiles,
             Carrier::queue, EngineId::sdma, false},
};

// An axis that the strategy does not use is 0.
struct Distribution {
  const Strategy* strategy = nullptr;
  std::uint64_t passes = 1;
  std::uint64_t work = 0;
  std::uint64_t tile_bytes = 0;
  std::uint64_t buffers = 0;
  std::uint64_t fanout = 0;
  std::uint64_t copy_threads = 0;

  // From one buffer to the next. Buffers share no line.
  [[nodiscard]] std::uint64_t buffer_stride_bytes() const { return round_up(tile_bytes, unshared_bytes); }
  // What each PE but the first holds of a buffer of that size.
  [[nodiscard]] std::uint64_t memory_bytes(std::uint64_t size_bytes) const {
    return strategy->holding == Holding::whole ? size_bytes : buffer_stride_bytes() * buffers;
  }
};

}  // namespace xferbench
