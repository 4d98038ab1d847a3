#include <map>
#include <numeric>
#include <set>

#include "perftest/commands/flows/scheme.hpp"
#include "perftest/plan/cpu_choice.hpp"
#include "perftest/plan/gpu_choice.hpp"
#include "perftest/plan/memory_choice.hpp"
#include "utils/error.hpp"
#include "utils/lists.hpp"
#include "utils/text.hpp"

namespace xferbench {
namespace {

// Returns its CPU node.
int check_listed_flow(const Machine& machine, const ListedFlow& flow, const std::string& name) {
  for (const std::optional<Place>& end : {flow.source, flow.destination}) {
    if (end) (end->is_gpu ? check_gpu : check_memory_node)(machine, end->id, name);
  }
  if (flow.gpu) {
    check_gpu(machine, *flow.gpu, name);
    return cpu_node_working(machine, *flow.gpu);
  }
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
  std::map<int, std::vector<std::pair<int, std::uint64_t>>> by_node;  // PEs, and the cores that they want
  for (std::size_t index = 0; index < listed.size(); ++index) {
    const Flow& flow = placement.flows[index];
    PeLocation& location = placement.locations[flow.pe];
    // Beside flows of cores, the GPUs' keeper has one core of its own.
    if (flow.gpu && location.active && !placement.leading().gpu)
      by_node[location.cpu_node].emplace_back(flow.pe, 1);
    if (flow.gpu) continue;
    named.insert(listed[index].cpus.begin(), listed[index].cpus.end());
    location.cpus = listed[index].cpus;
    location.is_listed = true;
    if (const auto node = listed[index].cpu_node)
      by_node[*node].emplace_back(flow.pe, flow.blocks == 0 ? 0 : flow.blocks + helpers);
  }
  for (const auto& [node, pes] : by_node) {
    std::vector<std::uint64_t> wanted;
    for (const auto& entry : pes) wanted.push_back(entry.second);
    const auto shares = deal_cores(machine, node, named, wanted);
    for (std::size_t index = 0; index < pes.size(); ++index)
      placement.locations[pes[index].first].cpus = shares[index];
  }
  // A flow has no use for the CPUs that its blocks leave, so they are not shared with it.
  for (const Flow& flow : placement.flows) {
    std::vector<int>& cpus = placement.locations[flow.pe].cpus;
    if (flow.blocks > 0 && !flow.gpu) cpus = first_of(cpus, flow.blocks + helpers);
  }
}

// Readers of the same lines must get them from one PE.
Flow flow_of(const ListedFlow& listed, int pe, int next_pe, std::optional<int> lender) {
  if (!listed.source) return {pe, next_pe, Operation::write, Role::stream, std::nullopt, End{next_pe}};
  const int holder = lender.value_or(pe);
  if (!listed.destination) return {pe, holder, Operation::read, Role::stream, End{holder}};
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
  std::vector<int> cpu_nodes(cluster.pes(), -1);
  std::map<Place, int> first_reader;
  // The GPUs' flows get the first PEs, since PE 0 works all GPUs and can run no cores beside that.
  int next_of_gpus = 0;
  auto next_of_cores = static_cast<int>(
      std::ranges::count_if(listed, [](const ListedFlow& one) { return one.gpu.has_value(); }));
  for (const ListedFlow& one : listed) {
    const int pe = one.gpu ? next_of_gpus++ : next_of_cores++;
    cpu_nodes[pe] =
        check_listed_flow(machine, one, fmt::format("flow {} ({})", placement.flows.size() + 1, one.text()));
    std::optional<int> lender;
    if (same_lines && one.source) lender = first_reader.emplace(*one.source, pe).first->second;
    Flow flow = flow_of(one, pe, same_lines ? pe : (pe + 1) % pes, lender);
    flow.blocks = one.blocks == 0 ? blocks : one.blocks;
    flow.engine = one.engine;
    if (one.gpu) flow.gpu = {*one.gpu};
    if (flow.source) placement.locations[flow.source->pe].places[Arena::source] = one.source;
    if (flow.destination)
      placement.locations[flow.destination->pe].places[Arena::destination] = one.destination;
    draft.scheme.listed += (placement.flows.empty() ? "" : " ") + one.text();
    draft.add(flow, {one.text()});
  }
  for (std::size_t index = 0; index < listed.size(); ++index) {
    const ListedFlow& one = listed[index];
    PeLocation& location =
        placement.locations[placement.flows[index].pe];  // one that only stores may hold no arena
    if (!one.gpu && !location.node_of(Arena::signals))
      location.places[Arena::signals] = one.destination ? one.destination : one.source;
  }
  std::ranges::replace(cpu_nodes, -1, static_cast<int>(cpu_nodes.front()));
  place_pes(cluster, {}, cpu_nodes, placement);
  give_cores(machine, listed, helpers, placement);
  share_out_cpus(cluster, placement);
  // With a single memory node nothing is asked of the kernel.
  settle_binding(cluster, machine.memory_nodes().size() > 1 ? "a listed flow" : "", placement);
  label_memory(cluster, placement);
  return draft;
}

}  // namespace xferbench
