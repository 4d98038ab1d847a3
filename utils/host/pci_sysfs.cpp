#include <algorithm>

#include "utils/host/pci.hpp"

namespace xferbench {
namespace {

constexpr const char* devices_folder = "sys/bus/pci/devices/";

// 0 unless the file holds a number up to `most`.
unsigned bounded(const SystemFiles& files, const std::string& name, double most) {
  const double number = files.number(name).value_or(0);
  return number >= 0 && number <= most ? static_cast<unsigned>(number) : 0;
}

// `which` is "current" or "max". Speeds read "8 GT/s", "8.0 GT/s PCIe" or "Unknown".
PciLink read_link(const SystemFiles& files, const std::string& which) {
  const int gen = pcie_generation(files.number(which + "_link_speed").value_or(0));
  if (gen == 0) return {};
  return {gen, static_cast<int>(bounded(files, which + "_link_width", 32))};
}

PciFunction read_function(const SystemFiles& files, const std::string& address) {
  const std::string folder = devices_folder + address + "/";
  PciFunction function{.address = address};
  const std::string above = files.target(devices_folder + address).parent_path().filename();
  if (is_pci_address(above)) function.parent = above;
  if (!files.target(folder + "physfn").empty() || files.has(folder + "physfn")) {
    function.is_virtual = true;
    return function;
  }
  const unsigned class_code = bounded(files, folder + "class", 0xffffff) >> 8;
  const bool is_bridge = class_code == 0x0604;
  const PciLink current = read_link(files, folder + "current");
  const PciLink capable = read_link(files, folder + "max");
  // Config space is slow to read, and adds to sysfs only for bridges.
  if (is_bridge || class_code == 0 || !capable.is_up())
    decode_config_space(read_system_bytes(files.path(folder + "config")).value_or(""), function);
  if (class_code != 0) {
    function.class_code = class_code;
    function.is_bridge = is_bridge;
    function.vendor = bounded(files, folder + "vendor", 0xffff);
  }
  if (capable.is_up()) {
    function.capable = capable;
    function.current = current;
    function.is_cut_short = false;
  }
  if (is_bridge && !function.secondary_bus)
    function.secondary_bus = static_cast<int>(bounded(files, folder + "secondary_bus_number", 255));
  add_sysfs_facts(files, function);
  return function;
}

}  // namespace

void add_sysfs_facts(const SystemFiles& files, PciFunction& function) {
  if (function.kind() == DeviceKind::other) return;
  const std::string folder = devices_folder + function.address + "/";
  function.node =
      static_cast<int>(std::clamp(files.number(folder + "numa_node").value_or(-1), -1.0, 65535.0));
  // Firmware names no node on a machine that has only one.
  if (function.node < 0 && files.text("sys/devices/system/node/online") == "0") function.node = 0;
  function.cpus = files.text(folder + "local_cpulist").value_or("");
  function.driver = files.target(folder + "driver").filename();
}

std::vector<PciFunction> read_pci_sysfs(const SystemFiles& files) {
  std::vector<PciFunction> functions;
  for (const std::string& address : files.list(devices_folder)) {
    if (is_pci_address(address)) functions.push_back(read_function(files, address));
  }
  return functions;
}

}  // namespace xferbench
