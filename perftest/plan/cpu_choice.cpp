#include "perftest/plan/cpu_choice.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "utils/error.hpp"
#include "utils/lists.hpp"
#include "utils/text.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

using Cores = std::vector<std::vector<int>>;

// Neighbouring cores stay together, so that PEs share as few caches as they can.
Cores part_of(const Cores& cores, std::size_t index, std::size_t sharers) {
  const auto boundary = [&](std::size_t at) {
    return cores.begin() + static_cast<std::ptrdiff_t>(at * cores.size() / sharers);
  };
  return {boundary(index), boundary(index + 1)};
}

// The fast cores come first, and each PE gets its part of them.
std::vector<int> share_of(const Machine& machine, Cores cores, std::size_t index, std::size_t sharers) {
  const auto first_slow = std::stable_partition(
      cores.begin(), cores.end(), [&](const auto& core) { return !machine.find_cpu(core.front())->is_slow; });
  if (sharers > cores.size()) {
    const std::vector<int> cpus = cores_before_siblings(cores);
    return {cpus[index % cpus.size()]};
  }
  if (std::cmp_less(first_slow - cores.begin(), sharers))
    return cores_before_siblings(dealt_over_caches(machine, part_of(cores, index, sharers)));
  Cores own = part_of({cores.begin(), first_slow}, index, sharers);
  for (auto& core : part_of({first_slow, cores.end()}, index, sharers)) own.push_back(std::move(core));
  return cores_before_siblings(dealt_over_caches(machine, own));
}

// Last cores first: an idle PE waits on its first CPU, which should be one that seldom copies.
std::vector<int> cpus_while_idle(const Cores& cores) {
  std::vector<int> cpus;
  for (auto core = cores.rbegin(); core != cores.rend(); ++core) cpus.push_back(core->front());
  return cpus;
}

// Where the CPUs are too few, each flow still gets one.
void split_between(const std::vector<Flow*>& flows, std::vector<int> Flow::*share,
                   const std::vector<int>& cpus) {
  if (flows.empty()) return;
  for (Flow* flow : flows) (flow->*share).clear();
  for (std::size_t index = 0; !cpus.empty() && index < std::max(cpus.size(), flows.size()); ++index)
    (flows[index % flows.size()]->*share).push_back(cpus[index % cpus.size()]);
}

}  // namespace

Cores dealt_over_caches(const Machine& machine, Cores cores) {
  std::map<int, std::size_t> dealt;  // by cache
  std::map<int, std::pair<bool, std::size_t>> places;
  for (const auto& core : cores)
    places[core.front()] = {machine.find_cpu(core.front())->is_slow,
                            dealt[machine.last_cache_of(core.front())]++};
  std::stable_sort(cores.begin(), cores.end(), [&](const auto& one, const auto& other) {
    return places[one.front()] < places[other.front()];
  });
  return cores;
}

std::vector<int> cores_before_siblings(const Cores& cores) {
  std::vector<int> cpus;
  for (std::size_t thread = 0;; ++thread) {
    const std::size_t before = cpus.size();
    for (const auto& core : cores) {
      if (thread < core.size()) cpus.push_back(core[thread]);
    }
    if (cpus.size() == before) return cpus;
  }
}

std::vector<int> pe_counts_of(const PlacementOptions& options, const Cluster& cluster) {
  if (options.pe_counts == std::vector{1}) return {1};
  std::vector<int> counts = options.pe_counts;
  std::erase_if(counts,
                [&](int count) { return count >= std::min(cluster.pes(), options.pe_counts.back()); });
  counts.push_back(cluster.pes());
  return counts;
}

void share_out_cpus(const Cluster& cluster, Placement& placement) {
  std::vector<std::vector<Flow*>> flows(placement.locations.size());
  for (Flow& flow : placement.flows) {
    if (flow.gpu) {
      flow.cpus = first_of(placement.locations[placement.process_of(flow)].cpus, 1);  // it only launches
    } else {
      flows[flow.pe].push_back(&flow);
    }
  }
  for (int pe = 0; pe < cluster.pes(); ++pe) {
    split_between(flows[pe], &Flow::cpus, placement.locations[pe].cpus);
    split_between(flows[pe], &Flow::helper_cpus, placement.locations[pe].helper_cpus);
  }
  const auto busy_cpus = [&](int pe) {
    const PeLocation& location = placement.locations[pe];
    std::vector<int> cpus = location.active ? location.cpus : std::vector<int>();
    cpus.insert(cpus.end(), location.helper_cpus.begin(), location.helper_cpus.end());
    return cpus;
  };
  std::map<std::pair<int, int>, int> users;
  for (int pe = 0; pe < cluster.pes(); ++pe) {
    for (const int cpu : busy_cpus(pe)) ++users[{cluster.host_of_pe[pe], cpu}];
  }
  for (int pe = 0; pe < cluster.pes(); ++pe) {
    const std::vector<int> cpus = busy_cpus(pe);
    placement.locations[pe].shares_cpus = std::any_of(cpus.begin(), cpus.end(), [&](int cpu) {
      return users[{cluster.host_of_pe[pe], cpu}] > 1;
    });
  }
}

std::vector<int> nodes_of_listed_cpus(const Machine& machine, const std::vector<int>& cpus,
                                      std::string_view option) {
  std::vector<int> nodes;
  for (const int id : cpus) {
    const Cpu* cpu = machine.find_cpu(id);
    if (cpu == nullptr || cpu->node < 0) {
      refuse("{}: CPU {} does not exist, is offline or is not allowed.\nChoose from {}.{}", option, id,
             format_ids(machine.cpu_ids()), machine.advice_on_left_out_nodes());
    }
    append_once(nodes, cpu->node);
  }
  return nodes;
}

std::vector<int> node_rotation(const Machine& machine, const PlacementOptions& options,
                               std::vector<std::string>& notes) {
  std::vector<int> nodes = machine.default_cpu_nodes();
  if (options.first_node && !contains(nodes, *options.first_node)) nodes = machine.cpu_nodes();
  if (nodes.empty())
    refuse("no allowed CPU lies on a known NUMA node.\nWiden the cpuset or the `taskset` mask.");
  if (options.first_node) {
    check_cpu_node(machine, *options.first_node, "-fnpu");
    std::rotate(nodes.begin(), std::find(nodes.begin(), nodes.end(), *options.first_node), nodes.end());
  }
  const std::size_t wanted =
      options.node_count ? static_cast<std::size_t>(*options.node_count) : nodes.size();
  if (wanted > nodes.size()) {
    append_once(notes, fmt::format("-gnpus {} is clamped to the {} here.", wanted,
                                   count_of(nodes.size(), "CPU node")));
  }
  nodes.resize(std::min(wanted, nodes.size()));
  return nodes;
}

void check_cpu_node(const Machine& machine, int node, std::string_view option) {
  const Node* found = machine.find_node(node);
  if (found != nullptr && !found->cpus.empty()) return;
  const char* cause =
      found == nullptr ? contains(machine.left_out_nodes, node) ? "is not in the topology" : "does not exist"
      : found->has_cores ? "has no allowed core"
                         : "has no cores";
  refuse("{}: node {} {}.\nChoose from the CPU nodes {}.{}", option, node, cause,
         format_ids(machine.cpu_nodes()), machine.advice_on_left_out_nodes());
}

void check_one_per_pe(std::size_t entries, int pes, std::string_view option) {
  if (entries == 0 || entries == static_cast<std::size_t>(pes)) return;
  refuse("{} needs one entry for each of the {} PEs, and has {}.\nGive {} in PE order, or change -pes.",
         option, pes, entries, pes);
}

std::vector<int> choose_cpu_nodes(const Cluster& cluster, const PlacementOptions& options,
                                  std::vector<std::string>& notes) {
  check_one_per_pe(options.cpus.size(), cluster.pes(), "--cpus");
  check_one_per_pe(options.cpu_nodes.size(), cluster.pes(), "--cpu-nodes");
  std::vector<std::vector<int>> rotations(cluster.hosts.size());
  std::vector<std::size_t> placed(cluster.hosts.size());
  std::vector<int> nodes;
  for (int pe = 0; pe < cluster.pes(); ++pe) {
    const Machine& machine = cluster.machine_of(pe);
    const int host = cluster.host_of_pe[pe];
    if (!options.cpu_nodes.empty()) check_cpu_node(machine, options.cpu_nodes[pe], "--cpu-nodes");
    if (!options.cpus.empty()) {
      const std::vector<int> listed = nodes_of_listed_cpus(machine, options.cpus[pe]);
      nodes.push_back(listed.front());
      if (listed.size() > 1) {
        notes.push_back(fmt::format("PE {}'s CPUs lie on nodes {}; node {} counts as its CPU node.", pe,
                                    format_ids(listed), listed.front()));
      }
      if (!options.cpu_nodes.empty() && options.cpu_nodes[pe] != nodes.back()) {
        refuse("--cpus puts PE {} on node {}, and --cpu-nodes on node {}.\nGive only one of the two options.",
               pe, nodes.back(), options.cpu_nodes[pe]);
      }
    } else if (!options.cpu_nodes.empty()) {
      nodes.push_back(options.cpu_nodes[pe]);
    } else {
      if (rotations[host].empty()) rotations[host] = node_rotation(machine, options, notes);
      nodes.push_back(rotations[host][placed[host]++ % rotations[host].size()]);
    }
  }
  return nodes;
}

Placement flows_of_test(const Test& test, Metric metric, int pes, int profiled_pe) {
  Placement placement{.locations = std::vector<PeLocation>(pes),
                      .profiled_flow = test.two_way ? profiled_pe : 0};
  const Role role = metric == Metric::latency ? Role::probe : Role::stream;
  for (int pe = 0; pe < pes; ++pe) {
    if (test.two_way || pe == profiled_pe) placement.add_flow(pe, (pe + 1) % pes, test.operation, role);
  }
  if (test.operation == Operation::send) {
    placement.add_flow((profiled_pe + 1) % pes, profiled_pe, Operation::receive, Role::answer);
    placement.flows[1].awaited = 0;
  }
  if (test.operation != Operation::put_signal) return placement;
  // The peer waits for a stream's signals, and sends each of a probe's back.
  placement.add_flow((profiled_pe + 1) % pes, profiled_pe,
                     role == Role::probe ? Operation::put_signal : Operation::await_signal, Role::answer);
  placement.flows[1].awaited = 0;
  if (role == Role::probe) placement.flows[0].awaited = 1;
  return placement;
}

Placement flows_on_one_word(Metric metric, int pes, int profiled_pe) {
  Placement placement{.locations = std::vector<PeLocation>(pes), .profiled_flow = profiled_pe};
  const int owner = (profiled_pe + 1) % pes;
  for (int pe = 0; pe < pes; ++pe) {
    placement.flows.push_back({pe, owner, Operation::atomic,
                               metric == Metric::latency ? Role::probe : Role::stream, End{pe}, End{owner}});
    placement.links.push_back({pe, owner, Arena::destination});
  }
  return placement;
}

void place_pes(const Cluster& cluster, const PlacementOptions& options, const std::vector<int>& cpu_nodes,
               Placement& placement) {
  std::map<int, int> first_pes;  // by host
  for (int pe = 0; pe < cluster.pes(); ++pe)
    placement.locations[pe].gpu_keeper = first_pes.try_emplace(cluster.host_of_pe[pe], pe).first->second;
  for (const Flow& flow : placement.flows) placement.locations[placement.process_of(flow)].active = true;
  std::map<std::pair<int, int>, std::size_t> active_on_node;
  std::vector<std::size_t> turn_on_node(cpu_nodes.size());
  for (int pe = 0; pe < cluster.pes(); ++pe) {
    placement.locations[pe].cpu_node = cpu_nodes[pe];
    placement.line_bytes = std::max(placement.line_bytes, cluster.machine_of(pe).line_bytes);
    if (placement.locations[pe].active)
      turn_on_node[pe] = active_on_node[{cluster.host_of_pe[pe], cpu_nodes[pe]}]++;
  }
  for (int pe = 0; pe < cluster.pes(); ++pe) {
    PeLocation& location = placement.locations[pe];
    if (!options.cpus.empty()) {
      location.cpus = options.cpus[pe];
      location.is_listed = true;
      continue;
    }
    const Machine& machine = cluster.machine_of(pe);
    const Cores cores = machine.cores_of(machine.node(location.cpu_node).cpus);
    location.cpus = location.active ? share_of(machine, cores, turn_on_node[pe],
                                               active_on_node[{cluster.host_of_pe[pe], location.cpu_node}])
                                    : cpus_while_idle(cores);
  }
  share_out_cpus(cluster, placement);
}

}  // namespace xferbench
