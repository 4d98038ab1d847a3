#include "utils/host/identity.hpp"

#include <array>

#include "utils/lists.hpp"
#include "utils/text.hpp"

namespace xferbench {

std::string unless_placeholder(const std::string& text) {
  const std::vector<std::string> placeholders = split(
      "not specified,not available,not applicable,not defined,not "
      "provided,n/a,none,unknown,undefined,empty,no dimm,"
      "<bad index>,default string,to be filled by o.e.m.,system manufacturer,system product name,"
      "system serial number,0123456789,1234567890,123456789",
      ',');
  const std::string lower = to_lower(trim(text));
  const bool is_blank = lower.find_first_not_of("0-. ") == std::string::npos;
  return is_blank || contains(placeholders, lower) ? "" : std::string(trim(text));
}

std::string bios_text(const std::string& version, const std::string& date) {
  const std::string name = unless_placeholder(version);
  const std::string day = unless_placeholder(date);
  return name.empty() || day.empty() ? name + day : name + " (" + day + ")";
}

MachineIdentity read_machine_identity(const SystemFiles& files) {
  const auto field = [&](const std::string& name) {
    return unless_placeholder(files.text("sys/class/dmi/id/" + name).value_or(""));
  };
  return {field("sys_vendor"), field("product_name"), field("product_serial"),
          bios_text(field("bios_version"), field("bios_date")),
          files.field("proc/cpuinfo", "microcode").value_or("")};
}

MachineIdentity completed_by_dump(MachineIdentity own, const MachineIdentity& dumped) {
  constexpr std::array fields{&MachineIdentity::vendor, &MachineIdentity::product, &MachineIdentity::serial,
                              &MachineIdentity::bios};
  for (const auto field : fields) {
    if (!(own.*field).empty() && !(dumped.*field).empty() && own.*field != dumped.*field) return own;
  }
  for (const auto field : fields) own.*field = first_filled({own.*field, dumped.*field});
  return own;
}

}  // namespace xferbench
