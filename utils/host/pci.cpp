#include "utils/host/pci.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "utils/lists.hpp"

namespace xferbench {
namespace {

// "0000:03".
std::string bus_of(const std::string& address) {
  return address.substr(0, address.size() - 5);
}

}  // namespace

int pcie_generation(double gigatransfers) {
  constexpr std::array speeds{2.5, 5.0, 8.0, 16.0, 32.0, 64.0};
  const auto* found = std::find(speeds.begin(), speeds.end(), gigatransfers);
  return found == speeds.end() ? 0 : static_cast<int>(found - speeds.begin()) + 1;
}

double PciLink::gb_per_s() const {
  constexpr std::array per_lane{0.0, 0.25, 0.5, 0.985, 1.969, 3.938, 7.563};
  return per_lane.at(gen) * width;
}

std::string PciLink::text() const {
  return fmt::format("Gen{} x{}", gen, width);
}

DeviceKind PciFunction::kind() const {
  // The display controllers of management boards and emulators: ASPEED, Matrox, Huawei, QEMU, Cirrus, VMware.
  constexpr std::array<unsigned, 6> console_vendors{0x1a03, 0x102b, 0x19e5, 0x1234, 0x1013, 0x15ad};
  if (is_virtual) return DeviceKind::other;
  if (class_code == 0x1200 || (class_code >> 8 == 0x03 && !contains(console_vendors, vendor)))
    return DeviceKind::gpu;
  if (class_code >> 8 == 0x02 || class_code == 0x0c06) return DeviceKind::nic;
  return class_code == 0x0108 ? DeviceKind::nvme : DeviceKind::other;
}

bool is_pci_address(std::string_view text) {
  constexpr std::string_view shape = "#:##:##.#";
  if (text.size() < shape.size() + 3 || text.size() > shape.size() + 7) return false;
  for (std::size_t index = 0; index < text.size(); ++index) {
    const std::size_t from_end = text.size() - index;
    const char wanted = from_end > shape.size() ? '#' : shape[shape.size() - from_end];
    if (wanted == '#' ? std::isxdigit(static_cast<unsigned char>(text[index])) == 0 : text[index] != wanted)
      return false;
  }
  return true;
}

PciTree::PciTree(std::vector<PciFunction> functions) {
  std::map<std::string, std::string> bridge_of_bus;
  for (PciFunction& function : functions) {
    const std::string address = function.address;
    const std::string below =
        fmt::format("{}:{:02x}", address.substr(0, address.find(':')), function.secondary_bus.value_or(0));
    // Bus numbers rise away from the root, which also rules out a loop.
    if (below > bus_of(address)) bridge_of_bus[below] = address;
    functions_[address] = std::move(function);
  }
  for (auto& [address, function] : functions_) {
    const auto bridge = bridge_of_bus.find(bus_of(address));
    if (function.parent.empty() && bridge != bridge_of_bus.end()) function.parent = bridge->second;
  }
  // Without root, a bridge's role shows only in its depth: ports and switches alternate.
  for (auto& [address, function] : functions_) {
    if (function.role != PciRole::unknown) continue;
    std::size_t depth = 0;
    for (const PciFunction* above : path_to_root(function)) depth += above->is_bridge ? 1 : 0;
    function.role = !function.is_bridge ? PciRole::device
                    : depth % 2 == 1    ? PciRole::port
                                        : PciRole::switch_upstream;
  }
}

const PciFunction* PciTree::find(const std::string& address) const {
  const auto found = functions_.find(address);
  return found == functions_.end() ? nullptr : &found->second;
}

std::vector<const PciFunction*> PciTree::of_kind(DeviceKind kind) const {
  std::vector<const PciFunction*> found;
  for (const auto& entry : functions_) {
    if (entry.second.kind() == kind) found.push_back(&entry.second);
  }
  return found;
}

std::vector<const PciFunction*> PciTree::path_to_root(const PciFunction& function) const {
  std::vector<const PciFunction*> path;
  for (const PciFunction* step = &function; step != nullptr && !contains(path, step);
       step = find(step->parent))
    path.push_back(step);
  return path;
}

std::vector<const PciFunction*> PciTree::hops_of(const PciFunction& function) const {
  std::vector<const PciFunction*> hops = path_to_root(function);
  std::erase_if(
      hops, [](const PciFunction* step) { return step->role == PciRole::port || !step->current.is_up(); });
  return hops;
}

const PciFunction* PciTree::narrowest_hop(const PciFunction& function) const {
  const PciFunction* narrowest = nullptr;
  for (const PciFunction* hop : hops_of(function)) {
    if (narrowest == nullptr || hop->current.gb_per_s() < narrowest->current.gb_per_s()) narrowest = hop;
  }
  return narrowest;
}

std::string_view pci_distance(const PciTree& tree, const PciFunction& first, const PciFunction& second) {
  const auto left = tree.path_to_root(first);
  const auto right = tree.path_to_root(second);
  const auto meeting = std::find_first_of(left.begin(), left.end(), right.begin(), right.end());
  if (meeting != left.end()) {
    const auto is_switch = [](const PciFunction* step) { return step->role == PciRole::switch_upstream; };
    const auto switches =
        std::count_if(left.begin(), meeting + 1, is_switch) +
        std::count_if(right.begin(), std::find(right.begin(), right.end(), *meeting), is_switch);
    return switches <= 1 ? "PIX" : "PXB";
  }
  if (bus_of(left.back()->address) == bus_of(right.back()->address)) return "PHB";
  return first.node < 0 || second.node < 0 ? "?" : first.node == second.node ? "NODE" : "SYS";
}

}  // namespace xferbench
