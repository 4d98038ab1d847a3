#include "utils/host/lspci_text.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <set>
#include <utility>

#include "utils/error.hpp"
#include "utils/text.hpp"

namespace xferbench {
namespace {

// With single spaces, and without the marks of a quotation or the colours of grep.
std::string plain_lspci_line(std::string_view line) {
  std::string plain;
  bool is_in_colour = false;
  for (const char letter : line) {
    if (is_in_colour || letter == '\x1b') {
      is_in_colour = letter != 'm' && letter != 'K';
    } else if (letter != ' ' && letter != '\t' && letter != '\xc2' && letter != '\xa0') {
      if (!plain.empty() || letter != '>') plain += letter;
    } else if (!plain.empty() && plain.back() != ' ') {
      plain += ' ';
    }
  }
  return plain;
}

bool mentions(std::string_view line, std::string_view part) {
  return line.find(part) != std::string_view::npos;
}

// Empty if the line lacks `mark`.
std::string_view text_after(std::string_view line, std::string_view mark) {
  return mentions(line, mark) ? line.substr(line.find(mark) + mark.size()) : "";
}

// The number of exactly so many digits that the text begins with.
std::optional<unsigned> leading_hex(std::string_view text, std::size_t digits) {
  unsigned value = 0;
  return text.size() >= digits && std::from_chars(text.data(), text.data() + text.size(), value, 16).ptr ==
                                      text.data() + digits
             ? std::optional(value)
             : std::nullopt;
}

// "3D controller: NVIDIA Corporation ..", with the numbers of -nn, or only those of -n.
void read_lspci_title(std::string_view title, PciFunction& function) {
  using Named = std::pair<std::string_view, unsigned>;
  constexpr std::array classes{Named{"VGA compatible controller", 0x0300},
                               Named{"3D controller", 0x0302},
                               Named{"Display controller", 0x0380},
                               Named{"Processing accelerators", 0x1200},
                               Named{"Ethernet controller", 0x0200},
                               Named{"Infiniband controller", 0x0207},
                               Named{"Fabric controller", 0x0208},
                               Named{"Network controller", 0x0280},
                               Named{"InfiniBand", 0x0c06},
                               Named{"Non-Volatile memory controller", 0x0108},
                               Named{"PCI bridge", 0x0604}};
  // Those that decide what a display controller is.
  constexpr std::array vendors{Named{"NVIDIA", nvidia_vendor}, Named{"ASPEED", 0x1a03},
                               Named{"Matrox", 0x102b},        Named{"Huawei", 0x19e5},
                               Named{"Cirrus", 0x1013},        Named{"VMware", 0x15ad}};
  const std::string_view kind = title.substr(0, title.find(": "));
  const std::string_view maker = text_after(title, ": ");
  function.class_code = leading_hex(kind, 4).value_or(leading_hex(text_after(kind, "["), 4).value_or(0));
  function.vendor = leading_hex(maker.starts_with("Device ") ? text_after(maker, " ") : maker, 4).value_or(0);
  for (const auto& [name, code] : classes) {
    if (kind.starts_with(name)) function.class_code = code;
  }
  for (const auto& [name, code] : vendors) {
    if (maker.starts_with(name)) function.vendor = code;
  }
  function.is_bridge = function.class_code == 0x0604;
  function.is_virtual = mentions(maker, "Virtual Function");
}

// "Port #0, Speed 16GT/s (downgraded), Width x8, ..".
PciLink lspci_link_in(std::string_view line) {
  const std::string_view speed = text_after(line, "Speed ");
  const double width = leading_number(std::string(text_after(line, "Width x").substr(0, 2))).value_or(0);
  return {pcie_generation(leading_number(std::string(speed.substr(0, speed.find("GT/s")))).value_or(0)),
          width >= 0 && width <= 32 ? static_cast<int>(width) : 0};
}

// The lines of one function so far.
struct LspciEntry {
  PciFunction function;
  std::optional<PciLink> capable = {};
  std::optional<PciLink> current = {};
  std::set<bool> links_since_title = {};  // which of those two
  bool has_capabilities = false;
  bool has_link = false;      // by its kind
  bool has_extended = false;  // capabilities
  bool has_acs = false;
  bool is_whole = false;  // its end is in the text

  void read_capability(std::string_view line) {
    function.is_denied = mentions(line, "access denied");
    has_capabilities = !function.is_denied;
    has_extended = has_extended || leading_hex(text_after(line, "["), 3);
    has_acs = has_acs || mentions(line, "Access Control Services");
    if (!mentions(line, "] Express")) return;
    has_link = !mentions(line, "Root Complex");
    function.role =
        mentions(line, "Root Port") || mentions(line, "Downstream Port") || mentions(line, "to PCI-Express")
            ? PciRole::port
        : mentions(line, "Upstream Port") ? PciRole::switch_upstream
                                          : PciRole::device;
  }

  // False if it repeats a line of the link, which is then another function's.
  bool read(std::string_view line) {
    if (line.starts_with("LnkCap:") || line.starts_with("LnkSta:")) {
      const bool is_status = line.starts_with("LnkSta:");
      (is_status ? current : capable) = lspci_link_in(line);
      return links_since_title.insert(is_status).second;
    }
    if (line.starts_with("Capabilities:")) read_capability(line);
    if (line.starts_with("ACSCtl:") && mentions(line, "CmpltRedir"))
      function.acs =
          mentions(line, "ReqRedir+") || mentions(line, "CmpltRedir+") ? Acs::redirects : Acs::passes;
    if (const auto bus = leading_hex(text_after(line, "secondary="), 2); bus && line.starts_with("Bus:")) {
      function.is_bridge = true;
      function.secondary_bus = static_cast<int>(*bus);
    }
    if (const auto node = leading_number(std::string(text_after(line, "NUMA node: "))))
      function.node = static_cast<int>(std::clamp(*node, -1.0, 65535.0));
    if (line.starts_with("Kernel driver in use: ")) {
      function.driver = printable(trim(text_after(line, ": ")));
      is_whole = true;
    }
    return true;
  }

  [[nodiscard]] PciFunction finished() const {
    PciFunction whole = function;
    if (capable && current && capable->is_up()) {
      whole.capable = *capable;
      whole.current = *current;
    } else {
      whole.is_cut_short = has_link || !has_capabilities || !is_whole;
    }
    if (has_extended && !has_acs && is_whole) whole.acs = Acs::passes;
    return whole;
  }
};

}  // namespace

std::string lspci_address_in(std::string_view word) {
  const std::size_t slash = word.rfind('/');
  const bool has_domain = word.find(':') > 2 && word.find(':') < word.size();
  std::string address = to_lower(word.substr(slash == std::string_view::npos ? 0 : slash + 1));
  if (address.size() == 7)
    address.insert(0, has_domain ? to_lower(word.substr(0, word.find(':') + 1)) : "0000:");
  return is_pci_address(address) && address.size() <= 13 && address.back() < '8' &&
                 address[address.size() - 4] < '2'
             ? address
             : "";
}

std::map<std::string, PciFunction> read_lspci_text(const std::vector<std::string_view>& lines,
                                                   const std::string& name) {
  std::map<std::string, LspciEntry> entries;
  LspciEntry* entry = nullptr;
  for (std::size_t index = 0; index < lines.size(); ++index) {
    const std::string plain = plain_lspci_line(lines[index]);
    const std::string_view line = plain;
    // Where grep has dropped the title, the command may still name the function.
    const bool is_command = mentions(line, "lspci ");
    const std::string_view rest = is_command ? text_after(text_after(line, "lspci"), "s ") : line;
    if (const std::string address = lspci_address_in(rest.substr(0, rest.find(' '))); !address.empty()) {
      if (entry != nullptr && !is_command) entry->is_whole = true;
      // Of a function that is shown twice, the later lines count.
      entry = &entries[address];
      entry->function.address = address;
      entry->links_since_title.clear();
      if (!is_command) read_lspci_title(text_after(line, " "), entry->function);
    } else if (is_command) {
      entry = nullptr;
    } else if (entry != nullptr && !entry->read(line)) {
      refuse(
          "{}: line {}: this is a second link under {}, so the line that names its function is missing.\n"
          "Capture it whole: `sudo lspci -vv > FILE`.",
          name, index + 1, entry->function.address);
    }
  }
  std::map<std::string, PciFunction> functions;
  for (const auto& [address, one] : entries) functions[address] = one.finished();
  const bool says_more = std::ranges::any_of(entries, [](const auto& one) {
    return one.second.has_capabilities || one.second.function.is_denied ||
           (one.second.capable && one.second.current);
  });
  return says_more ? functions : std::map<std::string, PciFunction>();
}

}  // namespace xferbench
