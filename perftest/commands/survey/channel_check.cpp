#include "perftest/commands/survey/channel_check.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "utils/host/cpu_families.hpp"
#include "utils/text.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

// Not by `allowed`: a cpuset hides no node's size, and Linux allows no node that has no memory.
std::vector<int> nodes_without_dimms(const Machine& machine) {
  std::size_t most_cpus = 0;
  for (const Node& node : machine.nodes) most_cpus = std::max(most_cpus, node.cpus.size());
  std::vector<int> ids;
  for (const Node& node : machine.nodes) {
    // A node with a sliver of the cores serves the system.
    if (node.bytes == 0 && 4 * node.cpus.size() > most_cpus) ids.push_back(node.id);
  }
  if (!ids.empty() && cpu_family_of(machine.cpu_model).has_dies_without_channels) ids.clear();
  return ids;
}

}  // namespace

std::string filled_channels(const DimmPeak& dimms) {
  return fmt::format("{} of {} channels are filled", dimms.channels, dimms.channels_possible);
}

Check check_channels(const DimmPeak& dimms, const Machine& machine) {
  // A guest's nodes are whatever its host made up.
  if (const std::vector<int> bare = nodes_without_dimms(machine); !bare.empty() && !dimms.is_of_guest) {
    const std::string message = fmt::format("{} cores and no memory, so all their traffic is remote{}",
                                            bare.size() == 1 ? fmt::format("node {} has", bare.front())
                                                             : fmt::format("nodes {} have", format_ids(bare)),
                                            dimms.uneven.empty() ? "" : "; " + dimms.uneven);
    return {
        "Channels",
        message,
        true,
        {{"channels", message, "put DIMMs in the channels of every node, or replace those that have failed",
          Json{{key::nodes, bare}}}}};
  }
  if (!dimms.uneven.empty())
    return {"Channels",
            dimms.uneven,
            true,
            {{"channels", dimms.uneven,
              "fill all sockets and channels alike, as the maker's population rules say"}}};
  if (dimms.channels == 0)
    return {"Channels",
            first_filled({dimms.why_unknown, "the DIMMs are unknown; give them with --dmidecode"}), false};
  return {"Channels", dimms.channels_possible == 0 ? count_of(dimms.channels, "channel") + " are filled alike"
                                                   : filled_channels(dimms) + ", all alike"};
}

std::vector<std::string> slots_of_node(const DimmPeak& dimms, const Machine& machine, int node) {
  const Node* own = machine.find_node(node);
  const auto is_dram = [](const Node& one) { return one.kind == MemoryKind::dram && one.bytes > 0; };
  if (own == nullptr || !is_dram(*own) || dimms.is_of_guest) return {};
  std::set<int> sockets;
  for (const Node& other : machine.nodes) {
    if (!is_dram(other)) continue;
    if (other.socket < 0 || (other.socket == own->socket && other.id != node)) return {};
    sockets.insert(other.socket);
  }
  std::set<int> filled_sockets;
  std::vector<std::string> slots;
  for (const Slot& dimm : dimms.modules) {
    filled_sockets.insert(dimm.socket);
    if (dimm.socket == own->socket) slots.push_back(dimm.locator);
  }
  // The board's first CPU boots, and so is Linux's first. Beyond two, the orders may differ.
  return filled_sockets == sockets && *sockets.rbegin() < 2 ? slots : std::vector<std::string>();
}

}  // namespace xferbench
