#include "perftest/analysis/limits.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "utils/lists.hpp"
#include "utils/text.hpp"

namespace xferbench {

Route route_of(const RecordedPoint& point, const RecordedFlow& flow) {
  return {flow.cpu_node(), point.text(key::test) == "write" ? std::nullopt : flow.source_node(),
          point.text(key::test) == "read" ? std::nullopt : flow.destination_node(),
          flow.count(key::last_level_caches)};
}

bool streams_through_memory(const RecordedPoint& point) {
  constexpr std::uint64_t least_bytes = 4096;
  return point.text(key::engine) == "direct" && point.text(key::cache) == "cold" &&
         !point.has_mark(small_arena_mark) && !point.has_mark(oversubscribed_mark) &&
         point.size_bytes() >= least_bytes;
}

std::string limit_text(const Machine& machine, const Route& route,
                       std::optional<std::uint64_t> enough_cores) {
  std::vector<std::string> parts{"the memory"};
  for (const std::optional<int> node : {route.source_node, route.destination_node}) {
    if (node && machine.reach(route.cpu_node, *node) >= Reach::other_socket)
      append_once<std::string>(parts, "the link between sockets");
  }
  // Chiplets have a link each. Those are not what is full if the curve is level while some have no core at
  // work.
  if (machine.third_level_caches() > machine.socket_count() &&
      !(enough_cores && 4 * *enough_cores <= 3 * route.caches))
    parts.push_back(route.caches == 1 ? "the link of the one chiplet in use"
                                      : fmt::format("the links of the {} chiplets in use", route.caches));
  if (parts.size() == 1) return "the limit is " + parts.front();
  return fmt::format("{}: it may be {}", unknown_limit, join(parts, ", or "));
}

}  // namespace xferbench
