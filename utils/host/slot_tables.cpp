#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "utils/error.hpp"
#include "utils/host/dimms.hpp"
#include "utils/host/dmidecode_text.hpp"
#include "utils/host/identity.hpp"
#include "utils/lists.hpp"
#include "utils/text.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

using SlotFields = std::map<std::string, std::string>;

double amount_in(const std::string& text) {
  return std::clamp(leading_number(text).value_or(0), 0.0, 1e15);
}

bool says_non_volatile(const std::string& type_detail) {
  return to_lower(type_detail).find("non-volatile") != std::string::npos;
}

// Only its part number tells an AmpereOne's model.
void add_socket(Processors& cpus, bool is_populated, const std::string& name, const std::string& part) {
  ++cpus.sockets;
  if (is_populated && ++cpus.present == 1) cpus.name = name + " " + part;
}

// udev keeps nothing of the processors. Arm's have a part number and no name.
Processors processors_of_linux(const SystemFiles& files) {
  std::set<std::string> packages;
  for (const std::string& cpu : files.list("sys/devices/system/cpu", "cpu")) {
    if (const auto package = files.text("sys/devices/system/cpu/" + cpu + "/topology/physical_package_id"))
      packages.insert(*package);
  }
  const auto part = files.field("proc/cpuinfo", "CPU part");
  return {part ? "part " + *part : files.field("proc/cpuinfo", "model name").value_or(""), packages.size()};
}

// dmidecode's kB, MB and GB are binary, and from 3.7 on it writes them so. Its MHz are MT/s.
Slot slot_of_dmidecode(SlotFields fields) {
  const std::string size = fields["size"];
  const std::size_t power = std::string_view("kmgt").find(to_lower(split(size, ' ').back() + " ").front());
  const double bytes =
      power == std::string_view::npos ? 0 : std::ldexp(amount_in(size), 10 * static_cast<int>(power + 1));
  return {fields["locator"],
          fields["bank locator"],
          fields["type"],
          fields["manufacturer"],
          bytes > 0 || to_lower(size) == "unknown",
          static_cast<std::uint64_t>(std::min(bytes, 1e15)),
          amount_in(fields["speed"]),
          amount_in(first_filled({fields["configured memory speed"], fields["configured clock speed"]})),
          says_non_volatile(fields["type detail"]),
          fields["part number"],
          fields["serial number"]};
}

// Lines such as E:MEMORY_DEVICE_3_LOCATOR=DIMM 1.
std::vector<Slot> slots_of_udev(const std::vector<std::string>& lines) {
  constexpr std::string_view lead = "E:MEMORY_DEVICE_";
  std::map<double, SlotFields> devices;
  for (const std::string& line : lines) {
    const std::size_t key = line.find('_', lead.size());
    const std::size_t value = line.find('=');
    if (line.starts_with(lead) && key < value && value != std::string::npos)
      devices[amount_in(line.substr(lead.size()))][line.substr(key + 1, value - key - 1)] =
          line.substr(value + 1);
  }
  std::vector<Slot> slots;
  slots.reserve(devices.size());
  for (auto& [number, fields] : devices)
    slots.push_back({fields["LOCATOR"], fields["BANK_LOCATOR"], fields["TYPE"], fields["MANUFACTURER"],
                     fields["PRESENT"] != "0", static_cast<std::uint64_t>(amount_in(fields["SIZE"])),
                     amount_in(fields["SPEED_MTS"]), amount_in(fields["CONFIGURED_SPEED_MTS"]),
                     says_non_volatile(fields["TYPE_DETAIL"]), fields["PART_NUMBER"],
                     fields["SERIAL_NUMBER"]});
  return slots;
}

// A field that holds a text has its number, from 1.
std::string smbios_text(std::string_view fields, const std::vector<std::string>& texts, std::size_t offset) {
  const std::size_t number = field_at(fields, offset, 1);
  return number >= 1 && number <= texts.size() ? printable(trim(texts[number - 1])) : "";
}

// A structure of type 17 (DMTF DSP0134, 7.18). An older one ends before the later fields.
Slot slot_of_smbios(std::string_view fields, const std::vector<std::string>& texts) {
  const auto number = [&](std::size_t offset, std::size_t width) -> std::uint64_t {
    return field_at(fields, offset, width);
  };
  const auto text = [&](std::size_t offset) { return smbios_text(fields, texts, offset); };
  const auto speed = [&](std::size_t offset, std::size_t extended) {
    return static_cast<double>(number(offset, 2) == 0xffff ? number(extended, 4) : number(offset, 2));
  };
  const std::uint64_t size = number(0x0c, 2);
  const std::uint64_t bytes = size == 0xffff   ? 0
                              : size == 0x7fff ? number(0x1c, 4) * mib
                                               : (size & 0x7fff) * (size >= 0x8000 ? kib : mib);
  const std::map<std::uint64_t, std::string> types{{0x07, "RAM"},
                                                   {0x09, "Flash"},
                                                   {0x1b, "LPDDR"},
                                                   {0x1c, "LPDDR2"},
                                                   {0x1d, "LPDDR3"},
                                                   {0x1e, "LPDDR4"},
                                                   {0x1f, "Logical non-volatile device"},
                                                   {0x20, "HBM"},
                                                   {0x21, "HBM2"},
                                                   {0x23, "LPDDR5"},
                                                   {0x24, "HBM3"}};
  const auto type = types.find(number(0x12, 1));
  return {text(0x10),        text(0x11),        type == types.end() ? "DDR" : type->second,
          text(0x17),        size != 0,         bytes,
          speed(0x15, 0x54), speed(0x20, 0x58), (number(0x13, 2) & 0x1000) != 0,
          text(0x1a),        text(0x18)};
}

// Each structure has its type, its length, its fields, and texts that end with an empty one.
SlotTable table_of_smbios(std::string_view table) {
  SlotTable found{"the firmware's table"};
  while (table.size() >= 4) {
    const std::size_t length = static_cast<unsigned char>(table[1]);
    const std::size_t end = table.find(std::string_view("\0\0", 2), length);
    if (length < 4 || end == std::string_view::npos) break;
    const std::string_view fields = table.substr(0, length);
    const std::vector<std::string> texts = split(table.substr(length, end - length), '\0');
    if (table[0] == 4)
      add_socket(found.cpus, (field_at(fields, 0x18, 1) & 0x40) != 0, smbios_text(fields, texts, 0x10),
                 smbios_text(fields, texts, 0x22));
    if (table[0] == 17) found.slots.push_back(slot_of_smbios(fields, texts));
    table.remove_prefix(end + 2);
  }
  return found;
}

// A cloud's bare-metal hosts have the cloud's name too.
bool is_virtual_product(const std::string& maker, const std::string& product) {
  return product.find("metal") == std::string::npos && names_hypervisor(maker + " " + product);
}

}  // namespace

bool names_hypervisor(std::string_view maker) {
  const std::array names{"qemu",    "kvm",        "vmware", "virtual",   "xen",       "bochs",
                         "red hat", "amazon ec2", "google", "openstack", "parallels", "alibaba cloud"};
  return std::any_of(names.begin(), names.end(), [text = to_lower(maker)](const char* name) {
    return text.find(name) != std::string::npos;
  });
}

// Arm has no flag for it.
bool is_guest(const SystemFiles& files) {
  if (const auto flags = files.field("proc/cpuinfo", "flags"))
    return contains(split(*flags, ' '), "hypervisor");
  const std::string product = files.text("sys/class/dmi/id/product_name").value_or("");
  return files.has("sys/hypervisor/type") ||
         is_virtual_product(files.text("sys/class/dmi/id/sys_vendor").value_or(""), product);
}

SlotTable read_slots(const SystemFiles& files) {
  SlotTable table =
      table_of_smbios(read_system_bytes(files.path("sys/firmware/dmi/tables/DMI")).value_or(""));
  if (table.slots.empty()) table = {"udev", slots_of_udev(files.lines("run/udev/data/+dmi:id"))};
  if (table.cpus.present == 0) table.cpus = processors_of_linux(files);
  table.is_of_guest = is_guest(files);
  if (table.slots.empty()) table.source.clear();
  return table;
}

SlotTable read_dmidecode(const fs::path& file) {
  SlotTable table{printable(file.string())};
  double listed = 0;
  for (auto& [title, handle, fields, dump] : read_dmi_structures(file)) {
    if (title == "system information") {
      table.is_of_guest = is_virtual_product(fields["manufacturer"], fields["product name"]);
      table.identity.vendor = unless_placeholder(fields["manufacturer"]);
      table.identity.product = unless_placeholder(fields["product name"]);
      table.identity.serial = unless_placeholder(fields["serial number"]);
    }
    if (title == "bios information" || title == "platform firmware information")
      table.identity.bios = bios_text(fields["version"], fields["release date"]);
    if (title == "physical memory array") listed += amount_in(fields["number of devices"]);
    if (title == "processor information")
      add_socket(table.cpus, !to_lower(fields["status"]).starts_with("unpopulated"), fields["version"],
                 fields["part number"]);
    if (title != "memory device") continue;
    if (!fields.contains("size") || !fields.contains("locator"))
      refuse(
          "{}: memory device {} lacks its size or its locator; is the file cut off?\nSave all that `{}` "
          "prints.",
          table.source, table.slots.size() + 1, dmidecode_command);
    table.slots.push_back(slot_of_dmidecode(fields));
  }
  if (table.slots.empty())
    refuse("{} lists no memory device.\nSave what `{}` prints.", table.source, dmidecode_command);
  // A file that ends early would pass for a machine with fewer channels.
  if (listed > static_cast<double>(table.slots.size()) && !table.is_of_guest)
    table.missing_slots = static_cast<std::size_t>(listed) - table.slots.size();
  return table;
}

}  // namespace xferbench
