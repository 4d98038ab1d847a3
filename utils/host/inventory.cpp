#include "utils/host/inventory.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "utils/host/checks.hpp"
#include "utils/text.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

constexpr std::size_t most_inventoried = 4;

// The last PCI function on the way to a class's entry. A virtio NIC hangs one step below its function.
std::string address_behind(const SystemFiles& files, const std::string& entry) {
  std::string address;
  for (const fs::path& part : files.target(entry) / files.target(entry + "/device")) {
    if (is_pci_address(part.native())) address = part;
  }
  return address;
}

Interface interface_at(const SystemFiles& files, const PciTree& tree, const std::string& entry) {
  Interface interface {
    .driver = files.target(entry + "/device/driver").filename(), .address = address_behind(files, entry)
  };
  if (const PciFunction* function = tree.find(interface.address)) {
    interface.node = function->node;
    if (interface.driver.empty()) interface.driver = function->driver;
  }
  return interface;
}

void add_rdma_ports(const SystemFiles& files, const PciTree& tree, std::vector<Interface>& interfaces) {
  std::multimap<std::string, std::size_t> unpaired;  // by address
  for (std::size_t index = 0; index < interfaces.size(); ++index)
    unpaired.emplace(interfaces[index].address, index);
  for (const std::string& device : files.list("sys/class/infiniband")) {
    const std::string entry = "sys/class/infiniband/" + device;
    for (const std::string& port : files.list(entry + "/ports")) {
      const Interface alone = interface_at(files, tree, entry);
      const auto same_device = unpaired.lower_bound(alone.address);
      const bool is_paired =
          same_device != unpaired.end() && same_device->first == alone.address && !alone.address.empty();
      Interface& interface =
          is_paired ? interfaces[unpaired.extract(same_device).mapped()] : interfaces.emplace_back(alone);
      const std::string folder = fmt::format("{}/ports/{}/", entry, port);
      const std::string state = files.text(folder + "state").value_or("unknown");  // "4: ACTIVE"
      interface.rdma_port = fmt::format("{}/{}", device, port);
      interface.state = trim(state.substr(state.find(':') + 1));
      interface.gbit_per_s = files.number(folder + "rate").value_or(interface.gbit_per_s);
    }
  }
}

void check_dma_engines(const SystemFiles& files, Findings& findings) {
  struct Kind {
    const char* name;
    const char* folder;
    const char* prefix;
  };
  std::vector<std::string> seen;
  for (const Kind& kind :
       {Kind{"dmaengine channel", "sys/class/dma", ""}, Kind{"Intel DSA queue", "sys/bus/dsa/devices", "wq"},
        Kind{"Kunpeng SDMA device", "sys/class/sdma", ""}, Kind{"Kunpeng SDMA node", "dev", "sdma"}}) {
    const std::vector<std::string> names = files.list(kind.folder, kind.prefix);
    if (!names.empty())
      seen.push_back(
          fmt::format("{} ({})", count_of(names.size(), kind.name), join_first(names, most_inventoried)));
  }
  if (!files.has("sys/class")) return report_unseen(findings, "dma_engines", "sys/class");
  findings.push_back(
      {"dma_engines", Severity::info, "host",
       seen.empty() ? "no driver offers one" : join(seen, "; ") + "; xferbench drives only SDMA"});
}

void check_cxl(const SystemFiles& files, Findings& findings) {
  const std::string folder = "sys/bus/cxl/devices/";
  std::vector<std::string> devices = files.list(folder, "mem");
  for (std::string& name : devices) {
    const double bytes = files.number(folder + name + "/ram/size").value_or(0) +
                         files.number(folder + name + "/pmem/size").value_or(0);
    if (bytes > 0 && bytes < 1e18) name += " of " + format_size(static_cast<std::uint64_t>(bytes));
  }
  if (!devices.empty())
    findings.push_back(
        {"cxl", Severity::info, "host",
         fmt::format("CXL memory: {}; it is slower than DRAM", join_first(devices, most_inventoried)),
         "see its node with `xferbench topo`"});
}

void check_counters(const SystemFiles& files, Findings& findings) {
  const std::string folder = "sys/bus/event_source/devices";
  if (!files.has(folder)) return report_unseen(findings, "memory_counters", folder);
  constexpr std::array marks{"_imc",           "_hbm",    "_mchbm",      "amd_umc", "amd_df",
                             "ddrc",           "_dmc",    "ddr_pmu",     "ali_drw", "nest_mcs",
                             "nvidia_scf_pmu", "arm_cmn", "uncore_type_"};
  std::vector<std::string> units = files.list(folder);
  std::erase_if(units, [&](const std::string& unit) {
    return std::none_of(marks.begin(), marks.end(),
                        [&](const char* mark) { return unit.find(mark) != std::string::npos; });
  });
  findings.push_back(
      units.empty()
          ? Finding{"memory_counters", Severity::info, "perf", "it offers no memory-controller counters"}
          : Finding{"memory_counters", Severity::info, "perf",
                    "it can count memory traffic on " + join_first(units, most_inventoried),
                    "check a figure with `perf stat -a`"});
}

}  // namespace

std::vector<Interface> read_interfaces(const SystemFiles& files, const PciTree& tree) {
  std::vector<Interface> interfaces;
  for (const std::string& name : files.list("sys/class/net")) {
    const std::string entry = "sys/class/net/" + name;
    Interface interface = interface_at(files, tree, entry);
    if (interface.address.empty() && !files.has(entry + "/device")) continue;
    interface.name = name;
    interface.state = files.text(entry + "/operstate").value_or("unknown");
    interface.gbit_per_s = std::max(0.0, files.number(entry + "/speed").value_or(0) / 1000);
    interfaces.push_back(std::move(interface));
  }
  add_rdma_ports(files, tree, interfaces);
  return interfaces;
}

void check_inventory(const SystemFiles& files, const std::vector<Interface>& interfaces, Findings& findings) {
  for (const Interface& interface : interfaces) {
    if (interface.rdma_port.empty() || interface.state == "ACTIVE") continue;
    // A port that is down may have no cable by design. One that is stuck on its way up has one.
    const Severity severity = interface.state == "DOWN"      ? Severity::info
                              : interface.state == "unknown" ? Severity::unknown
                                                             : Severity::warning;
    findings.push_back({"rdma_port", severity, interface.rdma_port,
                        fmt::format("its state is {}, so MPI takes another port or TCP", interface.state),
                        "check the cable and the subnet manager"});
  }
  check_dma_engines(files, findings);
  check_cxl(files, findings);
  check_counters(files, findings);
}

}  // namespace xferbench
