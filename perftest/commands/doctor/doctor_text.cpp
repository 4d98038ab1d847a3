#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "perftest/commands/doctor/doctor.hpp"
#include "perftest/report/table.hpp"
#include "utils/lists.hpp"
#include "utils/text.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

// Keeps a list to a screen unless the user asks for all of it. Returns what it left out, if anything.
struct Limit {
  bool verbose;

  template <class Item>
  std::string cut(std::vector<Item>& items, std::size_t most, std::string_view noun) const {
    if (verbose || items.size() <= most) return "";
    const std::size_t more = items.size() - most;
    items.resize(most);
    return fmt::format("and {} (--verbose)", count_of(more, fmt::format("more {}", noun)));
  }
};

std::string with_notes(const Table& table, const std::vector<std::string>& notes) {
  Table below({{"", to_the_left}});
  for (const std::string& note : notes) below.add_row({note});
  return table.empty() ? "" : "\n" + table.text() + below.text();
}

// What is unknown of PCI has a fix that the user can act on: to look as root.
bool needs_fix(const Finding& finding) {
  return finding.severity >= Severity::warning ||
         (finding.severity == Severity::unknown &&
          (finding.keyword == "pcie_link" || finding.keyword == "acs"));
}

std::string findings_text(const Findings& findings, Limit limit) {
  Table table({{"", to_the_left}, {"", to_the_left}});
  std::vector<std::string> passed;
  for (auto first = findings.begin(); first != findings.end();) {
    const std::string& keyword = first->keyword;
    const Severity severity = first->severity;
    const auto last = std::find_if(first, findings.end(), [&](const Finding& other) {
      return other.keyword != keyword || other.severity != severity;
    });
    Findings alike(first, last);
    first = last;
    if (severity == Severity::ok && !limit.verbose) {
      const bool all_passed = std::none_of(findings.begin(), findings.end(), [&](const Finding& other) {
        return other.keyword == keyword && other.severity > Severity::ok;
      });
      append_once(passed, all_passed ? keyword : "every other " + keyword);
      continue;
    }
    const std::size_t most = severity >= Severity::warning ? 16 : severity == Severity::info ? 4 : 1;
    const std::string more = limit.cut(alike, most, keyword + " finding");
    for (const Finding& finding : alike) {
      table.add_row({name_of(severity), fmt::format("{}: {}.", title_of(finding), finding.message)});
      if (!finding.fix.empty() && (limit.verbose || needs_fix(finding)))
        table.add_row({"", fmt::format("Fix: {}.", finding.fix)});
    }
    table.add_row({"", more});
  }
  if (!passed.empty()) table.add_row({name_of(Severity::ok), join(passed, ", ")});
  return table.text();
}

std::string node_text(int node) {
  return node < 0 ? "?" : std::to_string(node);
}

// Every hop, from the device to the root, with the narrowest marked where they differ.
std::string hops_text(const PciTree& tree, const PciFunction& device) {
  const PciFunction* narrowest = tree.narrowest_hop(device);
  if (narrowest == nullptr) return "unknown";
  std::vector<std::string> hops;
  for (const PciFunction* hop : tree.hops_of(device))
    hops.push_back(fmt::format("{} {}", hop->current.text(), format_figure(hop->current.gb_per_s())));
  if (without_repeats(hops).size() == 1)
    return hops.size() == 1 ? hops.front() : fmt::format("{} × {}", hops.size(), hops.front());
  return fmt::format("{}; narrowest at {}", join(hops, " > "), narrowest->address);
}

// GPUs, with their distance to each NIC, or drives.
std::string devices_text(const PciTree& tree, DeviceKind kind, Limit limit) {
  const bool is_gpu = kind == DeviceKind::gpu;
  auto devices = tree.of_kind(kind);
  auto nics = is_gpu ? tree.of_kind(DeviceKind::nic) : std::vector<const PciFunction*>();
  std::vector<std::string> notes{limit.cut(devices, is_gpu ? 16 : 4, is_gpu ? "GPU" : "drive"),
                                 limit.cut(nics, 12, "NIC")};
  if (!nics.empty())
    notes.emplace_back(
        "PIX one switch, PXB several, PHB a host bridge, NODE two host bridges of a node, SYS across nodes");
  Table table({{std::string(name_of(kind)), to_the_left}, {"Node"}, {"Near CPUs", to_the_left}});
  for (std::size_t index = 0; index < nics.size(); ++index) table.add_column({fmt::format("N{}", index)});
  table.add_column({"Hops to the root, GB/s one way", to_the_left});
  for (const PciFunction* device : devices) {
    Table::Row row{device->address, node_text(device->node), device->cpus};
    for (const PciFunction* nic : nics) row.emplace_back(pci_distance(tree, *device, *nic));
    row.emplace_back(hops_text(tree, *device));
    table.add_row(row);
  }
  return with_notes(table, notes);
}

std::string nics_text(const Examination& examination, Limit limit) {
  const PciTree& tree = examination.tree;
  std::multimap<std::string, const Interface*> unlisted;
  for (const Interface& interface : examination.interfaces) unlisted.emplace(interface.address, &interface);
  std::vector<Table::Row> rows;
  const auto add_row = [&](const std::string& label, const PciFunction* nic, const Interface& one) {
    rows.push_back({label, one.address, node_text(one.node), nic == nullptr ? "" : nic->cpus, one.name,
                    one.driver, one.rdma_port, one.state,
                    one.gbit_per_s > 0 ? fmt::format("{:g}", one.gbit_per_s) : "",
                    nic == nullptr ? "" : hops_text(tree, *nic)});
  };
  std::size_t number = 0;
  for (const PciFunction* nic : tree.of_kind(DeviceKind::nic)) {
    const std::string label = fmt::format("N{}", number++);
    if (!unlisted.contains(nic->address))
      add_row(label, nic, {.driver = nic->driver, .address = nic->address, .node = nic->node});
    while (const auto entry = unlisted.extract(nic->address)) add_row(label, nic, *entry.mapped());
  }
  for (const auto& entry : unlisted) add_row("", nullptr, *entry.second);
  const std::string more = limit.cut(rows, 12, "interface");
  Table table({{"NIC", to_the_left}, {"", to_the_left}, {"Node"}});
  for (const char* title : {"Near CPUs", "Interface", "Driver", "RDMA", "State"})
    table.add_column({title, to_the_left});
  table.add_column({"Gb/s"});
  table.add_column({"Hops, GB/s one way", to_the_left});
  for (const Table::Row& row : rows) table.add_row(row);
  return with_notes(table, {more});
}

std::string identity_text(const MachineIdentity& identity) {
  Table table({{"", to_the_left}, {"", to_the_left}});
  for (const auto& [name, text] : {std::pair{"Vendor", identity.vendor},
                                   {"Product", identity.product},
                                   {"Serial", identity.serial},
                                   {"BIOS", identity.bios},
                                   {"Microcode", identity.microcode}}) {
    if (!text.empty()) table.add_row({name, text});
  }
  return with_notes(table, {});
}

std::string modules_text(const std::vector<Slot>& modules) {
  Table table({{"DIMM", to_the_left}, {"Socket"}, {"Size"}, {"MT/s"}, {"Rated"}});
  for (const char* title : {"Maker", "Part", "Serial"}) table.add_column({title, to_the_left});
  const auto speed = [](double mt_per_s) { return mt_per_s > 0 ? fmt::format("{:g}", mt_per_s) : "?"; };
  for (const Slot& dimm : modules)
    table.add_row({dimm.locator, node_text(dimm.socket), dimm.bytes > 0 ? format_size(dimm.bytes) : "?",
                   speed(dimm.mt_per_s), speed(dimm.rated_mt_per_s), dimm.maker, dimm.part, dimm.serial});
  return with_notes(table, {});
}

}  // namespace

std::string examination_text(const Examination& examination, bool verbose) {
  const Limit limit{verbose};
  const auto count = [&](Severity severity) {
    return std::count_if(examination.findings.begin(), examination.findings.end(),
                         [&](const Finding& finding) { return finding.severity == severity; });
  };
  return fmt::format(
      "{}, {}, {} unknown\n{}{}{}{}{}", count_of(count(Severity::error), "error"),
      count_of(count(Severity::warning), "warning"), count(Severity::unknown),
      findings_text(examination.findings, limit),
      verbose ? identity_text(examination.identity) + modules_text(examination.memory.modules) : "",
      devices_text(examination.tree, DeviceKind::gpu, limit), nics_text(examination, limit),
      devices_text(examination.tree, DeviceKind::nvme, limit));
}

}  // namespace xferbench
