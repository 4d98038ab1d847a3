#include "utils/machine/machine.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <tuple>

#include "utils/error.hpp"
#include "utils/lists.hpp"
#include "utils/text.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

template <class Item>
const Item* find_by_id(const std::vector<Item>& items, int id) {
  const auto found = std::lower_bound(items.begin(), items.end(), id,
                                      [](const Item& item, int wanted) { return item.id < wanted; });
  return found != items.end() && found->id == id ? &*found : nullptr;
}

template <class Item, class Predicate>
std::vector<int> ids_where(const std::vector<Item>& items, Predicate wanted) {
  std::vector<int> ids;
  for (const Item& item : items) {
    if (wanted(item)) ids.push_back(item.id);
  }
  return ids;
}

}  // namespace

std::string_view name_of(MemoryKind kind) {
  return kind == MemoryKind::dram ? "dram" : kind == MemoryKind::hbm ? "hbm" : "other";
}

std::string_view name_of(Reach reach) {
  constexpr std::array names{"local", "same-socket", "other-socket", "remote"};
  return names.at(static_cast<std::size_t>(reach));
}

const Cpu* Machine::find_cpu(int id) const {
  return find_by_id(cpus, id);
}

const Node* Machine::find_node(int id) const {
  return find_by_id(nodes, id);
}

const Node& Machine::node(int id) const {
  const Node* found = find_node(id);
  if (found == nullptr)
    refuse("there is no node {} (nodes: {}).{}", id, describe_memory(), advice_on_left_out_nodes());
  return *found;
}

std::vector<int> Machine::cpu_ids() const {
  return ids_where(cpus, [](const Cpu&) { return true; });
}

std::vector<int> Machine::cpu_nodes() const {
  return ids_where(nodes, [](const Node& node) { return !node.cpus.empty(); });
}

std::vector<int> Machine::default_cpu_nodes() const {
  const std::vector<int> chosen = ids_where(nodes, [&](const Node& node) {
    return !node.is_system &&
           std::any_of(node.cpus.begin(), node.cpus.end(), [&](int id) { return !find_cpu(id)->is_slow; });
  });
  return chosen.empty() ? cpu_nodes() : chosen;
}

std::vector<int> Machine::fastest_of(std::vector<int> cpu_ids) const {
  const auto is_slow = [&](int id) { return find_cpu(id)->is_slow; };
  if (!std::all_of(cpu_ids.begin(), cpu_ids.end(), is_slow)) std::erase_if(cpu_ids, is_slow);
  return cpu_ids;
}

std::vector<int> Machine::memory_nodes() const {
  return ids_where(nodes, [](const Node& node) { return node.usable(); });
}

std::vector<std::vector<int>> Machine::cores_of(const std::vector<int>& cpu_ids) const {
  std::vector<std::vector<int>> cores;
  std::map<int, std::size_t> position_of_core;
  for (const int id : cpu_ids) {
    const auto [entry, is_new] = position_of_core.emplace(find_cpu(id)->core, cores.size());
    if (is_new) cores.emplace_back();
    cores[entry->second].push_back(id);
  }
  return cores;
}

std::map<int, std::uint64_t> Machine::cache_bytes_by_level(const std::vector<int>& cpu_ids) const {
  std::set<int> reached;
  for (const int id : cpu_ids) reached.insert(find_cpu(id)->caches.begin(), find_cpu(id)->caches.end());
  std::map<int, std::uint64_t> bytes;
  for (const int index : reached) bytes[caches[index].level] += caches[index].bytes;
  return bytes;
}

int Machine::last_cache_of(int cpu_id) const {
  int last = -1;
  for (const int index : find_cpu(cpu_id)->caches) {
    if (caches[index].level > (last < 0 ? 2 : caches[last].level)) last = index;
  }
  return last;
}

std::map<Cache, int> Machine::cache_counts() const {
  std::map<Cache, int> counts;
  for (const Cache& cache : caches) ++counts[cache];
  return counts;
}

std::optional<int> Machine::socket_of(int node_id) const {
  const int socket = node(node_id).socket;
  return socket < 0 ? std::nullopt : std::optional(socket);
}

std::optional<int> Machine::distance(int from_node, int to_node) const {
  const std::map<int, int>& distances = node(from_node).distances;
  const auto found = distances.find(to_node);
  return found == distances.end() ? std::nullopt : std::optional(found->second);
}

Reach Machine::reach(int cpu_node, int memory_node) const {
  if (contains(node(memory_node).local_to, cpu_node)) return Reach::local;
  if (!socket_of(cpu_node) || !socket_of(memory_node)) return Reach::remote;
  return socket_of(cpu_node) == socket_of(memory_node) ? Reach::same_socket : Reach::other_socket;
}

std::optional<int> Machine::nearest(int cpu_node, MemoryKind kind) const {
  // Attachment counts before distance: KNL's firmware puts local MCDRAM farther away than remote DRAM.
  const auto remoteness = [&](int id) {
    return std::tuple(id != cpu_node, node(id).is_system, !contains(node(id).local_to, cpu_node),
                      distance(cpu_node, id).value_or(0), socket_of(id) != socket_of(cpu_node), id);
  };
  const auto candidates =
      ids_where(nodes, [&](const Node& node) { return node.usable() && node.kind == kind; });
  if (candidates.empty()) return std::nullopt;
  return *std::min_element(candidates.begin(), candidates.end(),
                           [&](int left, int right) { return remoteness(left) < remoteness(right); });
}

std::string Machine::describe_node(int id) const {
  return fmt::format("node {} {}", id, name_of(node(id).kind));
}

std::string Machine::describe_memory() const {
  std::vector<std::string> parts;
  for (const MemoryKind kind : {MemoryKind::dram, MemoryKind::hbm, MemoryKind::other}) {
    const auto ids = ids_where(nodes, [&](const Node& node) { return node.usable() && node.kind == kind; });
    if (!ids.empty()) parts.push_back(fmt::format("{} {}", format_ids(ids), name_of(kind)));
  }
  return parts.empty() ? "none usable" : join(parts, ", ");
}

std::string Machine::advice_on_left_out_nodes() const {
  if (left_out_nodes.empty()) return "";
  if (file.empty())
    return fmt::format("\nhwloc hides nodes {}; for a GPU's, set HWLOC_KEEP_NVIDIA_GPU_NUMA_NODES=1.",
                       format_ids(left_out_nodes));
  return fmt::format(
      "\nThe export lacks node {}: hwloc leaves out a GPU's, and those outside a cpuset. Export with\n"
      "`HWLOC_KEEP_NVIDIA_GPU_NUMA_NODES=1 lstopo --disallowed --allow all --of xml machine.xml`.",
      format_ids(left_out_nodes));
}

std::size_t Machine::socket_count() const {
  std::set<int> sockets;
  for (const int id : cpu_nodes()) sockets.insert(node(id).socket);
  return sockets.size();
}

std::size_t Machine::third_level_caches() const {
  return std::ranges::count(caches, 3, &Cache::level);
}

}  // namespace xferbench
