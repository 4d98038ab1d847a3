#include "perftest/plan/stream.hpp"

#include "utils/lists.hpp"

namespace xferbench {
namespace {

// The first flow, on all the cores of its PE.
Stream direct_stream(const Point& point) {
  const Placement& placement = *point.placement;
  Stream stream;
  for (const std::size_t flow : placement.flows_of(placement.flows.front().pe)) {
    for (const int cpu : point.copying_cpus(placement.flows[flow])) append_once(stream.cpus, cpu);
  }
  stream.layout = point.layout(stream.cpus.size());
  return stream;
}

}  // namespace

std::vector<Stream> streams_of(const Point& point) {
  if (point.secondary == Secondary::direct) return {direct_stream(point)};
  const bool is_alone = point.secondary == Secondary::alone;
  std::vector<Stream> streams;
  for (std::size_t index = 0; index < point.placement->flows.size(); ++index) {
    const Flow& flow = point.placement->flows[index];
    if (flow.operation == Operation::chase || (is_alone && !contains(point.scheme->solos[point.solo], index)))
      continue;
    Stream& stream = streams.emplace_back(Stream{index, point.copying_cpus(flow), point.layout_of(flow)});
    if (point.kind == PointKind::load)
      stream.weight = flow.source ? point.traffic.mix.reads : point.traffic.mix.writes;
    if (!point.scheme || is_alone) continue;
    const FlowFacts& facts = point.scheme->flows[index];
    stream.layout = point.layout_of(flow, facts.parts);
    stream.source_start = facts.source_part * stream.layout.arena_bytes;
    stream.destination_start = facts.destination_part * stream.layout.arena_bytes;
  }
  return streams;
}

std::uint64_t range_bytes_of(const Point& point) {
  if (!point.scheme) return point.layout().arena_bytes;
  std::uint64_t bytes =
      passes_on(point.placement->flows.back()) ? direct_stream(point).layout.arena_bytes : 0;
  for (std::size_t flow = 0; flow < point.scheme->flows.size(); ++flow) {
    const Flow& own = point.placement->flows[flow];
    const std::uint64_t parts = point.scheme->flows[flow].parts;
    bytes = std::max({bytes, point.layout_of(own).arena_bytes,
                      checked_multiply(point.layout_of(own, parts).arena_bytes, parts)});
  }
  return bytes;
}

std::uint64_t least_transfers(const Point& point, const Flow& flow) {
  // A relay counts only whole signals, and one more or less must not show.
  return point.set_transfers.value_or(flow.awaited ? 32 * transfers_per_signal(point.size_bytes) : 8);
}

}  // namespace xferbench
