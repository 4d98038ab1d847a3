#include "perftest/commands/flows/scheme.hpp"

#include <map>

#include "perftest/plan/gpu_choice.hpp"
#include "perftest/plan/stream.hpp"
#include "utils/error.hpp"
#include "utils/lists.hpp"

namespace xferbench {
namespace {

// The node that it is or lies beside; -1 where that is unknown.
int node_at(const Machine& machine, Place place) {
  return place.is_gpu ? machine.gpus.at(place.id).node : place.id;
}

// From the flow's mover, which is on the end's host.
Reach reach_of_end(const Cluster& cluster, const Placement& placement, const Flow& flow, Arena arena) {
  const Machine& machine = cluster.machine_of(flow.pe);
  const Place place = placement.place_of(flow, arena);
  if (place.is_gpu &&
      (place.id == flow.gpu.value().index || contains(gpu_of(cluster, flow).linked_peers, place.id)))
    return Reach::local;
  const int near = flow.gpu ? gpu_of(cluster, flow).node : placement.locations[flow.pe].cpu_node;
  const int far = node_at(machine, place);
  return machine.find_node(near) == nullptr || machine.find_node(far) == nullptr ? Reach::remote
                                                                                 : machine.reach(near, far);
}

bool crosses_sockets(const Cluster& cluster, const Placement& placement, const Flow& flow) {
  return std::ranges::any_of(std::array{Arena::source, Arena::destination}, [&](Arena arena) {
    return flow.end(arena) && cluster.host_of_pe[flow.end(arena)->pe] == cluster.host_of_pe[flow.pe] &&
           reach_of_end(cluster, placement, flow, arena) == Reach::other_socket;
  });
}

// Equal for flows that the machine's description cannot tell apart.
std::string symmetry_of(const Cluster& cluster, const Placement& placement, const Flow& flow) {
  const Machine& machine = cluster.machine_of(flow.pe);
  const int cpu_node = placement.locations[flow.pe].cpu_node;
  const auto end_text = [&](Arena arena) -> std::string {
    if (!flow.end(arena)) return "";
    const Machine& holder = cluster.machine_of(flow.end(arena)->pe);
    const Place place = placement.place_of(flow, arena);
    const std::string_view kind = !place.is_gpu                        ? name_of(holder.node(place.id).kind)
                                  : place.id == flow.gpu.value().index ? "own"
                                                                       : "peer";
    if (&holder != &machine) return fmt::format("{} beside {}", kind, holder.cpu_model);
    return fmt::format("{} {} {}", kind, name_of(reach_of_end(cluster, placement, flow, arena)),
                       place.is_gpu ? 0 : machine.distance(cpu_node, place.id).value_or(0));
  };
  const std::vector<int> cpus = first_of(flow.cpus, flow.blocks);
  return fmt::format("{}|{}|{}|{}|{}|{}|{}|{}|", flow.gpu ? gpu_of(cluster, flow).name : machine.cpu_model,
                     flow.engine->name, flow.blocks, cpus.size(), machine.cores_of(cpus).size(),
                     machine.find_cpu(cpus.front())->is_slow, end_text(Arena::source),
                     end_text(Arena::destination));
}

void find_shared_cores(const Cluster& cluster, const Placement& placement, Scheme& scheme) {
  std::map<std::pair<int, int>, std::size_t> last_user;
  for (std::size_t index = 0; index < placement.flows.size(); ++index) {
    const Flow& flow = placement.flows[index];
    if (flow.gpu) continue;
    std::vector<int> cpus = first_of(flow.cpus, flow.blocks);
    cpus.insert(cpus.end(), flow.helper_cpus.begin(), flow.helper_cpus.end());
    for (const int cpu : cpus) {
      std::size_t& user = last_user.try_emplace({cluster.host_of_pe[flow.pe], cpu}, index).first->second;
      if (user != index) scheme.flows[user].shares_cores = scheme.flows[index].shares_cores = true;
      user = index;
    }
  }
}

void choose_solos(const Cluster& cluster, const Placement& placement, std::optional<bool> each_alone,
                  Scheme& scheme) {
  // `pairs` has a point for each turn.
  const bool are_few = placement.flows.size() <= (scheme.turn > 0 ? 4 : 16);
  std::map<std::string, std::size_t> solo_by_symmetry;
  for (std::size_t index = 0; index < placement.flows.size(); ++index) {
    const Flow& flow = placement.flows[index];
    if (passes_on(flow)) continue;
    std::vector<std::size_t> route{index};
    if (flow.awaited) route.push_back(*flow.awaited);
    std::string symmetry = each_alone.value_or(are_few) ? std::to_string(index) : "";
    for (const std::size_t hop : route) symmetry += symmetry_of(cluster, placement, placement.flows[hop]);
    const auto [entry, is_new] = solo_by_symmetry.emplace(symmetry, scheme.solos.size());
    if (is_new) scheme.solos.push_back(route);
    for (const std::size_t hop : route) scheme.flows[hop].solo = entry->second;
  }
}

}  // namespace

void Draft::add(const Flow& flow, FlowFacts facts) {
  if (placement.flows.size() == most_flows)
    refuse("--pattern {} with {} PEs has over {} flows, which is the most that can run at once.\nLower -pes.",
           scheme.pattern, placement.pes(), most_flows);
  const auto take_range = [&](const std::optional<End>& end, Arena arena) {
    if (!end) return;
    std::uint64_t& ranges = placement.locations[end->pe].ranges[arena];
    ranges = std::max(ranges, end->range + 1);
  };
  take_range(flow.source, Arena::source);
  take_range(flow.destination, Arena::destination);
  placement.links.push_back(
      {flow.pe, flow.peer, traits_of(flow.operation).pulls ? Arena::source : Arena::destination});
  placement.flows.push_back(flow);
  scheme.flows.push_back(std::move(facts));
}

void complete_scheme(const Cluster& cluster, const Placement& placement, std::optional<bool> each_alone,
                     Scheme& scheme) {
  for (std::size_t index = 0; index < placement.flows.size(); ++index) {
    const Flow& flow = placement.flows[index];
    FlowFacts& facts = scheme.flows[index];
    facts.source_host = cluster.machine_of(flow.source.value_or(End{flow.pe}).pe).host;
    facts.destination_host = cluster.machine_of(flow.destination.value_or(End{flow.pe}).pe).host;
    facts.crosses_sockets = crosses_sockets(cluster, placement, flow);
  }
  find_shared_cores(cluster, placement, scheme);
  choose_solos(cluster, placement, each_alone, scheme);
}

}  // namespace xferbench
