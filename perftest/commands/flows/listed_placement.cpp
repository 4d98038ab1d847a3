#include <map>
#include <numeric>
#include <set>

#include "perftest/commands/flows/scheme.hpp"
#include "perftest/plan/cpu_choice.hpp"
#include "perftest/plan/memory_choice.hpp"
#include "utils/error.hpp"
#include "utils/lists.hpp"
#include "utils/text.hpp"

namespace xferbench {
namespace {

// Returns its CPU node.
int check_listed_flow(const Machine& machine, const ListedFlow& flow, const std::string& name) {
  if (flow.source_node) check_memory_node(machine, *flow.source_node, name);
  if (flow.destination_node) check_memory_node(machine, *flow.destination_node, name);
  if (!flow.cpu_node) return nodes_of_listed_cpus(machine, flow.cpus, name).front();
  check_cpu_node(machine, *flow.cpu_node, name);
  return *flow.cpu_node;
}

// The flows that ask for one node's cores split those that no flow names. `wanted` is 0 for an even share of
// the rest.
std::vector<std::vector<int>> deal_cores(const Machine& machine, int node, const std::set<int>& named,
                                         const std::vector<std::uint64_t>& wanted) {
  auto cores = machine.cores_of(machine.fastest_of(machine.node(node).cpus));
  const auto is_named = [&](const std::vector<int>& core) {
    return std::any_of(core.begin(), core.end(), [&](int cpu) { return named.contains(cpu); });
  };
  if (!std::all_of(cores.begin(), cores.end(), is_named)) std::erase_if(cores, is_named);
  const std::vector<int> cpus = cores_before_siblings(dealt_over_caches(machine, cores));
  const std::uint64_t taken =
      std::min<std::uint64_t>(std::reduce(wanted.begin(), wanted.end()), cores.size());
  const auto flexible = std::max<std::uint64_t>(std::count(wanted.begin(), wanted.end(), 0), 1);
  const std::uint64_t even_share = std::max<std::uint64_t>((cores.size() - taken) / flexible, 1);
  std::vector<std::vector<int>> shares;
  std::size_t next = 0;
  for (const std::uint64_t count : wanted) {
    std::vector<int>& share =
        shares.emplace_back(std::min<std::uint64_t>(count == 0 ? even_share : count, cpus.size()));
    for (int& cpu : share) cpu = cpus[next++ % cpus.size()];
  }
  return shares;
}

void give_cores(const Machine& machine, const std::vector<ListedFlow>& listed, std::uint64_t helpers,
                Placement& placement) {
  std::set<int> named;
  std::map<int, std::vector<std::size_t>> by_node;
  for (std::size_t pe = 0; pe < listed.size(); ++pe) {
    named.insert(listed[pe].cpus.begin(), listed[pe].cpus.end());
    placement.locations[pe].cpus = listed[pe].cpus;
    placement.locations[pe].is_listed = true;
    if (const auto node = listed[pe].cpu_node) by_node[*node].push_back(pe);
  }
  for (const auto& [node, pes] : by_node) {
    std::vector<std::uint64_t> wanted;
    for (const std::size_t pe : pes)
      wanted.push_back(placement.flows[pe].blocks == 0 ? 0 : placement.flows[pe].blocks + helpers);
    const auto shares = deal_cores(machine, node, named, wanted);
    for (std::size_t index = 0; index < pes.size(); ++index)
      placement.locations[pes[index]].cpus = shares[index];
  }
  // A flow has no use for the CPUs that its blocks leave, so they are not shared with it.
  for (const Flow& flow : placement.flows) {
    std::vector<int>& cpus = placement.locations[flow.pe].cpus;
    if (flow.blocks > 0) cpus = first_of(cpus, flow.blocks + helpers);
  }
}

// Readers of the same lines must get them from one PE.
Flow flow_of(const ListedFlow& listed, int pe, int next_pe, std::optional<int> lender) {
  if (!listed.source_node) return {pe, next_pe, Operation::write, Role::stream, std::nullopt, End{next_pe}};
  const int holder = lender.value_or(pe);
  if (!listed.destination_node) return {pe, holder, Operation::read, Role::stream, End{holder}};
  if (lender) return {pe, holder, Operation::get, Role::stream, End{holder}, End{next_pe}};
  return {pe, next_pe, Operation::put, Role::stream, End{pe}, End{next_pe}};
}

}  // namespace

Draft place_listed_flows(const Cluster& cluster, const std::vector<ListedFlow>& listed, bool same_lines,
                         std::uint64_t blocks, std::uint64_t helpers) {
  const int pes = std::max(static_cast<int>(listed.size()), 2);
  if (cluster.hosts.size() > 1)
    refuse("listed flows name the nodes of one host.\nBetween hosts, use a --pattern.");
  if (cluster.pes() < pes)
    refuse("each flow needs a PE, and the job has {} for {} flows.\nStart {}, or start xferbench alone.",
           cluster.pes(), pes, pes);
  const Machine& machine = cluster.machine_of(0);
  Draft draft{{.locations = std::vector<PeLocation>(cluster.pes()), .bystanders = cluster.pes() - pes},
              {.pattern = "custom", .same_lines = same_lines}};
  Placement& placement = draft.placement;
  std::vector<int> cpu_nodes;
  std::map<int, int> first_reader;  // by node
  for (int pe = 0; pe < std::ssize(listed); ++pe) {
    const ListedFlow& one = listed[pe];
    cpu_nodes.push_back(check_listed_flow(machine, one, fmt::format("flow {} ({})", pe + 1, one.text())));
    std::optional<int> lender;
    if (same_lines && one.source_node) lender = first_reader.emplace(*one.source_node, pe).first->second;
    Flow flow = flow_of(one, pe, same_lines ? pe : (pe + 1) % pes, lender);
    flow.blocks = one.blocks == 0 ? blocks : one.blocks;
    if (flow.source)
      placement.locations[flow.source->pe].places[Arena::source] = Place::node(one.source_node.value());
    if (flow.destination)
      placement.locations[flow.destination->pe].places[Arena::destination] =
          Place::node(one.destination_node.value());
    draft.add(flow, {one.text()});
    draft.scheme.listed += (pe == 0 ? "" : " ") + one.text();
  }
  for (const Flow& flow : placement.flows) {
    PeLocation& location = placement.locations[flow.pe];  // one that only stores may hold no arena
    if (!location.node_of(Arena::signals))
      location.places[Arena::signals] =
          Place::node(listed[flow.pe].destination_node.value_or(listed[flow.pe].source_node.value_or(0)));
  }
  cpu_nodes.resize(cluster.pes(), cpu_nodes.front());
  place_pes(cluster, {}, cpu_nodes, placement);
  give_cores(machine, listed, helpers, placement);
  share_out_cpus(cluster, placement);
  // With a single memory node nothing is asked of the kernel.
  settle_binding(cluster, machine.memory_nodes().size() > 1 ? "a listed flow" : "", placement);
  label_memory(cluster, placement);
  return draft;
}

}  // namespace xferbench
