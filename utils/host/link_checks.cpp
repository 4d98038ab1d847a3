#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "utils/host/checks.hpp"
#include "utils/text.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

std::string with_speed(PciLink link) {
  return fmt::format("{} ({} GB/s)", link.text(), format_figure(link.gb_per_s()));
}

bool is_below(PciLink link, PciLink other) {
  return link.gen < other.gen || link.width < other.width;
}

// What both ends can do, as far as they are known.
PciLink best_of(const PciFunction& function, const PciFunction* port) {
  const PciLink other = port != nullptr && port->capable.is_up() ? port->capable : function.capable;
  return {std::min(function.capable.gen, other.gen), std::min(function.capable.width, other.width)};
}

Finding judge_link(const PciFunction& function, const PciFunction* port) {
  const bool is_gpu = function.kind() == DeviceKind::gpu;
  Finding finding{
      "pcie_link", Severity::ok, function.address,
      fmt::format("{} runs {}", function.role == PciRole::switch_upstream ? "the switch's uplink" : "it",
                  with_speed(function.current))};
  if (!is_below(function.current, function.capable)) return finding;
  if (port == nullptr || !port->capable.is_up()) {
    finding.severity = Severity::unknown;
    finding.message += fmt::format(" and can do {}; whether its slot is the limit cannot be seen",
                                   with_speed(function.capable));
    if (is_gpu && function.current.width >= function.capable.width)
      finding.message += ", and an idle GPU may be only saving power";
    finding.fix = "capture the whole machine, with the port above it";
    return finding;
  }
  const PciLink expected = best_of(function, port);
  if (!is_below(function.current, expected)) {
    finding.severity = Severity::info;
    finding.message += fmt::format(" and could do {}, but its slot {} is {}", with_speed(function.capable),
                                   port->address, port->capable.text());
    finding.fix = "move it to a faster slot if it needs more";
    return finding;
  }
  finding.severity = Severity::warning;
  finding.message += " where both ends can do " + with_speed(expected);
  finding.fix = "reseat the card and its riser, and check the slot's speed and bifurcation in the BIOS";
  // An idle GPU lowers its link's speed, and keeps its width.
  if (const int lost = expected.width - function.current.width; is_gpu && lost > 0) {
    finding.message += fmt::format("; it has lost {} of its {} lanes, which costs {:.0f}%", lost,
                                   expected.width, 100.0 * lost / expected.width);
    return finding;
  }
  finding.message +=
      fmt::format(", which costs {:.0f}%", 100 * (1 - function.current.gb_per_s() / expected.gb_per_s()));
  if (is_gpu) {
    finding.message += "; an idle GPU may be only saving power";
    finding.fix.insert(0, "look again under load; if it stays, ");
  }
  return finding;
}

void check_nic_speed(const PciTree& tree, const Interface& interface, Findings& findings) {
  const PciFunction* nic = tree.find(interface.address);
  const PciFunction* hop = nic == nullptr || nic->is_virtual ? nullptr : tree.narrowest_hop(*nic);
  if (hop == nullptr || interface.gbit_per_s / 8 <= hop->current.gb_per_s()) return;
  const double offered = hop->current.gb_per_s();
  findings.push_back({"nic_link", Severity::warning, interface.address,
                      fmt::format("{} at {:g} Gb/s needs {:g} GB/s, and {}{} gives {}, about {:g} Gb/s",
                                  interface.name.empty() ? interface.rdma_port : interface.name,
                                  interface.gbit_per_s, interface.gbit_per_s / 8, hop->current.text(),
                                  hop == nic ? "" : " at " + hop->address, format_figure(offered),
                                  offered < 10 ? std::round(offered * 8) : std::round(offered * 0.8) * 10),
                      "give it a faster or wider slot"});
}

}  // namespace

void add_pci_facts(const PciTree& tree, Gpu& gpu) {
  const PciFunction* function = tree.find(gpu.address);
  if (function == nullptr) return;
  gpu.node = function->node;
  if (const PciFunction* top = tree.path_to_root(*function).back(); top != function)
    gpu.uplink = top->address;
  if (const PciFunction* narrowest = tree.narrowest_hop(*function)) gpu.link = with_speed(narrowest->current);
  Severity worst = Severity::ok;
  for (const PciFunction* hop : tree.hops_of(*function)) {
    if (!hop->current.is_up()) continue;
    const PciFunction* port = tree.find(hop->parent);
    const PciLink best = best_of(*hop, port);
    if (gpu.link_peak_gb_per_s == 0 || best.gb_per_s() < gpu.link_peak_gb_per_s)
      gpu.link_peak_gb_per_s = best.gb_per_s();
    const Finding finding = judge_link(*hop, port);
    if (finding.severity > worst)
      std::tie(worst, gpu.link_remark) = std::tie(finding.severity, finding.message);
  }
}

void check_links(const PciTree& tree, const std::vector<Interface>& interfaces, Findings& findings) {
  if (tree.functions().empty())
    findings.push_back({"pcie_link", Severity::unknown, "host", "no PCI function can be seen",
                        "look on the host itself: virtual machines, containers and captures may hide them"});
  std::set<std::string> judged;  // the functions of one device share its link
  std::vector<std::string> unseen;
  for (const auto& [address, function] : tree.functions()) {
    if (function.is_virtual || function.role == PciRole::port) continue;
    if (!function.current.is_up()) {
      if ((function.is_cut_short || function.capable.is_up()) && function.kind() != DeviceKind::other)
        unseen.push_back(address);
    } else if (judged
                   .insert(function.parent.empty() ? address.substr(0, address.size() - 2) : function.parent)
                   .second) {
      findings.push_back(judge_link(function, tree.find(function.parent)));
    }
  }
  const bool all_cut_short =
      judged.empty() && std::any_of(tree.functions().begin(), tree.functions().end(),
                                    [](const auto& entry) { return entry.second.is_cut_short; });
  const bool is_denied =
      std::ranges::any_of(tree.functions(), [](const auto& entry) { return entry.second.is_denied; });
  const std::string cause = is_denied ? ", since lspci ran without root and says \"access denied\"" : "";
  for (const std::string& address : unseen)
    findings.push_back(
        {"pcie_link", Severity::unknown, address, "its link cannot be read" + cause, how_to_see_more});
  if (unseen.empty() && all_cut_short)
    findings.push_back(
        {"pcie_link", Severity::unknown, "host", "no link can be read" + cause, how_to_see_more});
  for (const Interface& interface : interfaces) check_nic_speed(tree, interface, findings);
}

}  // namespace xferbench
