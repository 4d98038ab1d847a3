#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "utils/host/system_files.hpp"
#include "utils/names.hpp"

namespace xferbench {

struct PciLink {
  int gen = 0;  // 0 where it is down or unknown
  int width = 0;

  [[nodiscard]] bool is_up() const { return gen > 0 && width > 0; }
  [[nodiscard]] double gb_per_s() const;   // one way
  [[nodiscard]] std::string text() const;  // "Gen4 x16"
};

// Of a link at so many GT/s; 0 if there is none.
int pcie_generation(double gigatransfers);

inline constexpr unsigned nvidia_vendor = 0x10de;

// A port faces down, away from the CPU; the link belongs to the device or switch below it.
enum class PciRole { unknown, port, switch_upstream, device };
enum class Acs { unknown, passes, redirects };
enum class DeviceKind { other, gpu, nic, nvme };
template <>
inline constexpr auto names_of<DeviceKind> = std::to_array<std::string_view>({"other", "GPU", "NIC", "NVMe"});

struct PciFunction {
  std::string address;  // 0000:03:00.0
  unsigned vendor = 0;
  unsigned class_code = 0;  // class and subclass
  bool is_bridge = false;
  bool is_virtual = false;
  std::optional<int> secondary_bus;
  PciRole role = PciRole::unknown;
  bool is_cut_short = false;  // it may have a link that could not be read
  bool is_denied = false;     // since lspci ran without root
  PciLink current;
  PciLink capable;
  Acs acs = Acs::unknown;
  int node = -1;
  std::string cpus;
  std::string driver;
  std::string parent;  // empty on a root bus, or where the parent is not in a dump

  // A virtual function is `other`.
  [[nodiscard]] DeviceKind kind() const;
};

// By address.
class PciTree {
 public:
  // Finds the parents and roles that the source did not give.
  explicit PciTree(std::vector<PciFunction> functions);

  [[nodiscard]] const std::map<std::string, PciFunction>& functions() const { return functions_; }
  [[nodiscard]] const PciFunction* find(const std::string& address) const;
  [[nodiscard]] std::vector<const PciFunction*> of_kind(DeviceKind kind) const;

  // The function, then each bridge above it.
  [[nodiscard]] std::vector<const PciFunction*> path_to_root(const PciFunction& function) const;

  // Those of the path that have a link above them, and the slowest of these; null if there is none.
  [[nodiscard]] std::vector<const PciFunction*> hops_of(const PciFunction& function) const;
  [[nodiscard]] const PciFunction* narrowest_hop(const PciFunction& function) const;

 private:
  std::map<std::string, PciFunction> functions_;
};

bool is_pci_address(std::string_view text);

// PIX, PXB, PHB, NODE or SYS; "?" where that hangs on nodes that are unknown.
std::string_view pci_distance(const PciTree& tree, const PciFunction& first, const PciFunction& second);

// Reads what the bytes hold, however few they are.
void decode_config_space(std::string_view bytes, PciFunction& function);

// The node, near CPUs and driver, which only sysfs knows.
void add_sysfs_facts(const SystemFiles& files, PciFunction& function);

std::vector<PciFunction> read_pci_sysfs(const SystemFiles& files);

// The text of `lspci -vv` or `lspci -xxxx`. Refuses a file that is neither.
std::vector<PciFunction> read_pci_dump(const fs::path& file);

}  // namespace xferbench
