#include "utils/host/dmidecode_text.hpp"

#include <algorithm>
#include <set>
#include <string_view>
#include <utility>

#include "utils/error.hpp"
#include "utils/host/dimms.hpp"
#include "utils/text.hpp"

namespace xferbench {
namespace {

using DmiStructures = std::vector<DmiStructure>;

// pdsh, clush and `srun -l` put "host: " before each line. Lines without it are their own messages.
std::vector<std::string> without_host_prefix(std::vector<std::string> lines, const std::string& file) {
  std::set<std::string> hosts;
  for (const std::string& line : lines) {
    const std::size_t colon = line.find(':');
    if (to_lower(line).starts_with("locator:")) {
      hosts.insert("");
    } else if (colon != std::string::npos && to_lower(trim(line.substr(colon + 1))).starts_with("locator:")) {
      hosts.insert(line.substr(0, colon));
    }
  }
  if (hosts.size() > 1) {
    std::vector<std::string> names;
    names.reserve(hosts.size());
    for (const std::string& host : hosts)
      names.push_back(host.empty() ? "one without a name" : printable(host));
    refuse("{} holds the DIMMs of {} hosts: {}.\nGive each its own file, as `dshbak -d DIR` does.", file,
           hosts.size(), join_first(names, 4));
  }
  if (hosts.empty() || hosts.contains("")) return lines;
  const std::string prefix = *hosts.begin() + ":";
  std::erase_if(lines, [&](const std::string& line) { return !line.starts_with(prefix); });
  for (std::string& line : lines) line = std::string(trim(line.substr(prefix.size())));
  return lines;
}

// A structure has a title, and then lines with a colon. Indentation and blank lines may not have survived.
DmiStructures structures_in(const std::vector<std::string>& lines) {
  DmiStructures structures;
  std::size_t dump = 0;
  for (const std::string& line : lines) {
    const std::string lower = to_lower(line);
    const std::size_t colon = line.find(':');
    if (colon != std::string::npos) {
      if (!structures.empty())
        structures.back().fields.emplace(trim(lower.substr(0, colon)),
                                         printable(trim(line.substr(colon + 1))));
    } else if (lower.starts_with("# dmidecode ")) {
      ++dump;
    } else if (lower.starts_with("handle ")) {
      structures.push_back({.handle = lower, .dump = dump});
    } else if (lower == "memory device" || lower == "physical memory array" ||
               lower.ends_with(" information")) {
      if (structures.empty() || !structures.back().title.empty() || !structures.back().fields.empty())
        structures.push_back({.dump = dump});
      structures.back().title = lower;
    }
  }
  std::erase_if(structures, [](const DmiStructure& one) {
    return one.title != "memory device" && one.title != "physical memory array" &&
           one.title != "system information" && one.title != "processor information" &&
           one.title != "bios information" && one.title != "platform firmware information";
  });
  return structures;
}

std::string dmi_field(const DmiStructure& structure, const char* name) {
  const auto found = structure.fields.find(name);
  return found == structure.fields.end() ? "" : found->second;
}

// Not by all fields: a CPU's clock varies, and a shell's prompt may look like one.
bool says_the_same(const DmiStructure& one, const DmiStructure& other) {
  for (const char* name :
       {"locator", "bank locator", "size", "speed", "configured memory speed", "configured clock speed",
        "serial number", "part number", "product name", "version", "status", "socket designation"}) {
    if (dmi_field(one, name) != dmi_field(other, name)) return false;
  }
  return one.title == other.title && one.handle == other.handle;
}

// Without handles, only a repeat of the whole tells: some boards give two slots one name.
void drop_whole_repeats(DmiStructures& structures) {
  for (std::size_t period = 1; period <= structures.size() / 2; ++period) {
    const auto second = structures.begin() + static_cast<std::ptrdiff_t>(period);
    if (structures.size() % period == 0 &&
        std::equal(second, structures.end(), structures.begin(), says_the_same))
      return structures.resize(period);
  }
}

}  // namespace

DmiStructures read_dmi_structures(const fs::path& file) {
  const std::string name = printable(file.string());
  std::string text = read_user_file(file);
  std::replace(text.begin(), text.end(), '\r', '\n');
  std::replace(text.begin(), text.end(), '\t', ' ');
  std::vector<std::string> lines = split(text, '\n');
  for (std::string& line : lines) line = std::string(trim(line));
  DmiStructures all = structures_in(without_host_prefix(std::move(lines), name));
  drop_whole_repeats(all);

  DmiStructures kept;
  std::map<std::string, const DmiStructure*> by_handle;
  std::map<std::string, const DmiStructure*> by_title;
  for (const DmiStructure& one : all) {
    // Faulty firmware gives several slots one handle.
    const std::string id = one.handle + dmi_field(one, "bank locator") + dmi_field(one, "locator");
    const DmiStructure* same_handle = by_handle.emplace(id, &one).first->second;
    const bool is_again = !one.handle.empty() && same_handle != &one;
    if (is_again && says_the_same(*same_handle, one)) continue;
    const DmiStructure* first = by_title.emplace(one.title, &one).first->second;
    if (is_again || first->dump != one.dump || (first != &one && one.title == "system information"))
      refuse(
          "{} holds several dumps that differ in a '{}', as of two hosts or two days.\nSave what `{}` prints "
          "on one host to a new file, with > and not >>.",
          name, printable(one.title), dmidecode_command);
    kept.push_back(one);
  }
  return kept;
}

}  // namespace xferbench
