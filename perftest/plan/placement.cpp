#include "perftest/plan/placement.hpp"

#include "utils/checked.hpp"
#include "utils/lists.hpp"

namespace xferbench {

void Placement::add_flow(int pe, int peer, Operation operation, Role role) {
  const auto next_range = [&](int owner, Arena arena, std::optional<End> Flow::*end) {
    const auto range =
        static_cast<std::uint64_t>(std::count_if(flows.begin(), flows.end(), [&](const Flow& other) {
          return (other.*end).value_or(End{-1}).pe == owner;
        }));
    locations[owner].ranges[arena] = range + 1;
    return End{owner, range};
  };
  Flow flow{pe, peer, operation, role};
  if (operation != Operation::await_signal && operation != Operation::receive) {
    const bool pulls = traits_of(operation).pulls;
    flow.source = next_range(pulls ? peer : pe, Arena::source, &Flow::source);
    flow.destination = next_range(pulls ? pe : peer, Arena::destination, &Flow::destination);
    append_once(links, {pe, peer, pulls ? Arena::source : Arena::destination});
  }
  flows.push_back(flow);
}

std::span<const Flow> Placement::timed_flows() const {
  return {flows.begin(), std::partition_point(flows.begin(), flows.end(),
                                              [](const Flow& flow) { return flow.role != Role::answer; })};
}

std::vector<std::size_t> Placement::flows_of(int pe) const {
  std::vector<std::size_t> own;
  for (std::size_t index = 0; index < flows.size(); ++index) {
    if (flows[index].pe == pe) own.push_back(index);
  }
  return own;
}

std::uint64_t Placement::arena_bytes(int pe, Arena arena) const {
  return checked_multiply(range_bytes[arena], locations[pe].ranges[arena]);
}

const Flow& Placement::leading() const {
  const auto of_cores = std::ranges::find_if(flows, [](const Flow& flow) { return !flow.gpu; });
  return of_cores == flows.end() ? flows.front() : *of_cores;
}

bool Placement::uses_gpus() const {
  return std::ranges::any_of(flows, [](const Flow& flow) { return flow.gpu.has_value(); });
}

Place Placement::place_of(const Flow& flow, Arena arena) const {
  const auto& places = locations[flow.end(arena).value().pe].places;
  if (places[arena]) return *places[arena];
  return arena == Arena::source ? places[Arena::destination].value_or(Place::node(-1))
                                : place_of(flow, Arena::source);
}

}  // namespace xferbench
