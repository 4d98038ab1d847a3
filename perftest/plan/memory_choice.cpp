#include "perftest/plan/memory_choice.hpp"

#include <map>

#include "perftest/plan/cpu_choice.hpp"
#include "perftest/plan/gpu_choice.hpp"
#include "utils/checked.hpp"
#include "utils/error.hpp"
#include "utils/lists.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

int listed_node(const Machine& machine, int node, MemoryType type) {
  check_memory_node(machine, node, "--mem-nodes");
  const std::string_view kind = name_of(machine.node(node).kind);
  if (type != MemoryType::automatic && kind != name_of(type)) {
    refuse(
        "--memory-type {}: node {} of --mem-nodes is {} (nodes: {}).\nDrop --memory-type, or name other "
        "nodes.",
        name_of(type), node, kind, machine.describe_memory());
  }
  return node;
}

// The option that asks for a placement; empty in a default run.
std::string explicit_request(const PlacementOptions& options, MemoryType type) {
  if (type != MemoryType::automatic) return fmt::format("--memory-type {}", name_of(type));
  if (!options.memory_nodes.empty()) return "--mem-nodes";
  if (options.hbm_nodes && !options.hbm_nodes->empty()) return "--hbm-nodes";
  return options.cpu_nodes.empty() ? "" : "--cpu-nodes";
}

}  // namespace

int memory_node_for(const Machine& machine, int cpu_node, MemoryType type) {
  if (type == MemoryType::gpu)
    refuse(
        "--memory-type gpu needs a GPU's engine.\nUse --engine cuda or cuda_copy, in a sweep or a matrix.");
  const auto hbm = type == MemoryType::dram ? std::nullopt : machine.nearest(cpu_node, MemoryKind::hbm);
  const auto dram = type == MemoryType::hbm ? std::nullopt : machine.nearest(cpu_node, MemoryKind::dram);
  if (hbm) return *hbm;
  if (dram) return *dram;
  const bool wants_hbm = type == MemoryType::hbm;
  if (std::all_of(machine.nodes.begin(), machine.nodes.end(),
                  [](const Node& node) { return node.bytes == 0; })) {
    refuse(
        "{} gives no node a memory size, so nothing can be planned.\nExport the machine on Linux, or give a "
        "synthetic one sizes, as in `[numa(memory=64GiB)]`.",
        machine.file.empty() ? "hwloc" : machine.file);
  }
  for (const Node& node : machine.nodes) {
    if (node.bytes > 0 && node.kind == (wants_hbm ? MemoryKind::hbm : MemoryKind::dram))
      refuse(
          "--memory-type {}: the cpuset allows no such node, such as node {} (allowed: {}).\nAsk for the "
          "whole node, or for its memory: `sbatch --exclusive --mem=0`.",
          name_of(type), node.id, machine.describe_memory());
  }
  refuse(
      "--memory-type {}: this machine has no {} (nodes: {}).\nUse --memory-type {}, or name the nodes with "
      "{}.{}",
      name_of(type), wants_hbm ? "HBM" : "DRAM", machine.describe_memory(), wants_hbm ? "dram" : "hbm",
      wants_hbm ? "--hbm-nodes" : "--mem-nodes", machine.advice_on_left_out_nodes());
}

void check_memory_node(const Machine& machine, int node, std::string_view option) {
  const Node* found = machine.find_node(node);
  if (found != nullptr && found->usable()) return;
  const char* cause =
      found == nullptr ? contains(machine.left_out_nodes, node) ? "is not in the topology" : "does not exist"
      : found->bytes == 0 ? "has no memory"
                          : "is not allowed by the cpuset";
  refuse("{}: node {} {}.\nChoose from the memory nodes {}.{}", option, node, cause,
         machine.describe_memory(), machine.advice_on_left_out_nodes());
}

void settle_binding(const Cluster& cluster, std::string_view request, Placement& placement) {
  for (const Host& host : cluster.hosts) {
    const std::string& denied = host.machine.placement_denied;
    if (denied.empty()) continue;
    if (!request.empty()) {
      refuse(
          "{} needs pages bound to a node and checked, which is denied here ({}).\n"
          "In a container, allow it: `docker run --cap-add SYS_NICE`. A default sweep runs without it, "
          "unverified.",
          request, denied);
    }
    placement.bound = false;
    append_once(
        placement.warnings,
        warning("unverified",
                fmt::format("pages cannot be bound here ({}), so the kernel chose their nodes", denied)));
  }
}

std::vector<int> choose_memory_nodes(const Cluster& cluster, const PlacementOptions& options, MemoryType type,
                                     Placement& placement) {
  check_one_per_pe(options.memory_nodes.size(), cluster.pes(), "--mem-nodes");
  settle_binding(cluster, explicit_request(options, type), placement);
  std::vector<int> nodes;
  for (int pe = 0; pe < cluster.pes(); ++pe) {
    const Machine& machine = cluster.machine_of(pe);
    const int cpu_node = placement.locations[pe].cpu_node;
    // Unbound pages land next to the core that touches them first.
    const auto first_touch = placement.bound ? std::nullopt : machine.nearest(cpu_node, MemoryKind::dram);
    nodes.push_back(!options.memory_nodes.empty() ? listed_node(machine, options.memory_nodes[pe], type)
                    : first_touch                 ? *first_touch
                                                  : memory_node_for(machine, cpu_node, type));
  }
  return nodes;
}

void place_memory(const Cluster& cluster, const PlacementOptions& options, MemoryType type,
                  Placement& placement) {
  const std::vector<int> nodes = choose_memory_nodes(cluster, options, type, placement);
  for (const Flow& flow : placement.flows) {
    for (const Arena arena : {Arena::source, Arena::destination}) {
      if (const auto& end = flow.end(arena))
        placement.locations[end->pe].places[arena] = Place::node(nodes[end->pe]);
    }
  }
  label_memory(cluster, placement);
}

void label_memory(const Cluster& cluster, Placement& placement) {
  std::vector<MemoryKind> kinds;
  placement.for_each_arena([&](int pe, int id, std::uint64_t) {
    const Node& node = cluster.machine_of(pe).node(id);
    append_once(kinds, node.kind);
    if (node.kind_assumed) {
      append_once(placement.warnings,
                  warning("HBM assumed",
                          "firmware does not rate the core-less nodes; confirm them with --hbm-nodes"));
    }
    if (node.side_cache_bytes > 0) {
      append_once(
          placement.warnings,
          warning("memory-side cache",
                  fmt::format("{} of cache stands before the memory; raise --arena-size to measure past it",
                              format_size(node.side_cache_bytes))));
    }
  });
  placement.memory_type = kinds.size() == 1                        ? name_of(kinds.front())
                          : kinds.empty() && placement.uses_gpus() ? name_of(MemoryType::gpu)
                                                                   : "mixed";
}

std::uint64_t total_heap_bytes(const Placement& placement) {
  std::uint64_t bytes = 0;
  placement.for_each_place(
      [&](int, Place, std::uint64_t arena_bytes) { bytes = checked_add(bytes, arena_bytes); });
  return bytes;
}

std::map<std::pair<int, int>, std::uint64_t> bytes_by_node(const Cluster& cluster,
                                                           const Placement& placement) {
  std::map<std::pair<int, int>, std::uint64_t> on_node;
  placement.for_each_arena([&](int pe, int node, std::uint64_t bytes) {
    std::uint64_t& sum = on_node[{cluster.host_of_pe[pe], node}];
    // Every PE has both arenas of a symmetric heap, and a fabric pins them.
    const auto& places = placement.locations[pe].places;
    if (placement.engine().uses_shmem() && !(places[Arena::source] && places[Arena::destination]))
      bytes = checked_multiply(bytes, 2);
    const bool may_be_huge = placement.pages != Pages::small && !placement.engine().is_library();
    const std::uint64_t page_bytes =
        std::max(may_be_huge ? cluster.machine_of(pe).huge_page_bytes : 0, 2 * mib);
    // With the page tables of two processes.
    sum = checked_add(sum, checked_add(round_up(checked_add(bytes, 4 * kib), page_bytes), bytes / 256));
  });
  return on_node;
}

std::string memory_shortfall(const Cluster& cluster, const Placement& placement) {
  const auto on_node = bytes_by_node(cluster, placement);
  std::vector<std::uint64_t> on_host(cluster.hosts.size());
  for (const int host : cluster.host_of_pe) on_host[host] += placement.process_bytes;
  for (const Flow& flow : placement.timed_flows())
    on_host[cluster.host_of_pe[flow.pe]] += placement.flow_bytes;
  for (const auto& [key, bytes] : on_node) on_host[key.first] = checked_add(on_host[key.first], bytes);
  const auto describe = [&](int host, std::string_view where, std::uint64_t needed, std::uint64_t free) {
    return fmt::format("the PEs need {} of memory on {}{}, which has {} free", format_size(needed), where,
                       cluster.hosts.size() > 1 ? " of " + cluster.hosts[host].machine.host : "",
                       format_size(free));
  };
  for (const auto& [key, needed] : on_node) {
    const Node& node = cluster.hosts[key.first].machine.node(key.second);
    if (placement.bound && needed > node.free_bytes) {
      return describe(key.first, fmt::format("node {}", node.id), needed, node.free_bytes);
    }
  }
  for (int host = 0; host < static_cast<int>(cluster.hosts.size()); ++host) {
    const Machine& machine = cluster.hosts[host].machine;
    std::vector<MemoryLimit> limits = machine.memory_limits;
    limits.push_back({"the machine"});
    for (const Node& node : machine.nodes) limits.back().free_bytes += node.free_bytes;
    for (const MemoryLimit& limit : limits) {
      if (on_host[host] > limit.free_bytes)
        return describe(host, limit.name, on_host[host], limit.free_bytes);
    }
  }
  return gpu_shortfall(cluster, placement);
}

std::string settle_memory(const Cluster& cluster, Placement& placement) {
  std::string shortfall = memory_shortfall(cluster, placement);
  if (shortfall.empty() || placement.pages != Pages::automatic) return shortfall;
  placement.pages = Pages::small;
  if (memory_shortfall(cluster, placement).empty()) return "";
  placement.pages = Pages::automatic;
  return shortfall;
}

}  // namespace xferbench
