#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "perftest/plan/placement.hpp"

namespace xferbench {

inline constexpr std::size_t most_flows = 4096;

// A flow as the user writes it: "cores=1,from=16,to=none,blocks=8".
struct ListedFlow {
  std::optional<int> cpu_node;
  std::vector<int> cpus;  // instead of a node
  std::optional<Place> source;
  std::optional<Place> destination;
  std::uint64_t blocks = 0;            // 0 for the default
  std::optional<int> gpu;              // instead of cores
  const EngineKind* engine = nullptr;  // of that, where it says

  // The same for all spellings of it.
  [[nodiscard]] std::string text() const;
};

ListedFlow parse_flow(std::string_view text);
// A refusal names the flow.
std::vector<ListedFlow> parse_flows(const std::vector<std::string>& words);

}  // namespace xferbench
