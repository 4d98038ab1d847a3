#include <charconv>

#include "utils/error.hpp"
#include "utils/host/lspci_text.hpp"
#include "utils/host/pci.hpp"
#include "utils/text.hpp"

namespace xferbench {
namespace {

constexpr std::size_t row_bytes = 16;

// The offset of a row such as "1a0: 00 01 ...".
std::optional<std::size_t> offset_in(std::string_view word) {
  std::size_t offset = 0;
  const char* end = word.data() + word.size() - 1;
  if (word.size() < 3 || word.size() > 4 || *end != ':' ||
      std::from_chars(word.data(), end, offset, 16).ptr != end)
    return std::nullopt;
  return offset;
}

// Empty unless the row has exactly sixteen bytes. A pasted dump may have no-break spaces between them.
std::string bytes_in(std::string_view row) {
  std::string digits(row);
  std::erase_if(digits, [](char letter) {
    return letter == ' ' || letter == '\t' || letter == '\xc2' || letter == '\xa0';
  });
  if (digits.size() != 2 * row_bytes) return "";
  std::string bytes;
  for (const char* pair = digits.data(); bytes.size() < row_bytes; pair += 2) {
    unsigned char value = 0;
    if (std::from_chars(pair, pair + 2, value, 16).ptr != pair + 2) return "";
    bytes += static_cast<char>(value);
  }
  return bytes;
}

// Trimmed, and without the empty ones at the end.
std::vector<std::string_view> dump_lines(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    std::size_t end = 0;
    while (end < text.size() && text[end] != '\n' && text[end] != '\r') ++end;
    lines.push_back(trim(text.substr(0, end)));
    text.remove_prefix(std::min(text.size(), end + (text.substr(end, 2) == "\r\n" ? 2 : 1)));
  }
  while (!lines.empty() && lines.back().empty()) lines.pop_back();
  return lines;
}

// By address. A function that was dumped twice counts by its later dump.
std::map<std::string, std::string> config_spaces_in(const std::vector<std::string_view>& lines,
                                                    const std::string& name) {
  std::map<std::string, std::string> spaces;
  std::string address;
  for (std::size_t number = 1; number <= lines.size(); ++number) {
    const std::string_view line = lines[number - 1];
    const std::string_view word = line.substr(0, line.find_first_of(" \t\xc2"));
    const std::optional<std::size_t> offset = word.empty() ? std::nullopt : offset_in(word);
    if (!offset) {
      if (std::string found = lspci_address_in(word); !found.empty()) address = std::move(found);
      continue;
    }
    const std::string row = bytes_in(line.substr(word.size()));
    if (address.empty() || (row.empty() && number == lines.size()))
      continue;  // a cut-off end leaves its function short
    std::string& space = spaces[address];
    if (*offset == 0) space.clear();
    if (row.empty() || *offset != space.size()) {
      refuse(
          "{}: line {}: {} should go on with sixteen bytes at offset {:02x}.\nCapture it again: `sudo lspci "
          "-xxxx > FILE`.",
          name, number, address, space.size());
    }
    space += row;
  }
  return spaces;
}

}  // namespace

std::vector<PciFunction> read_pci_dump(const fs::path& file) {
  const std::string name = printable(file.string());
  const std::string text = read_user_file(file);
  const std::vector<std::string_view> lines = dump_lines(text);
  std::map<std::string, PciFunction> found = read_lspci_text(lines, name);
  // The bytes count, as far as they go.
  for (const auto& [address, bytes] : config_spaces_in(lines, name)) {
    PciFunction function{.address = address};
    decode_config_space(bytes, function);
    if (const auto told = found.find(address); told != found.end()) {
      if (function.is_cut_short) continue;
      if (function.acs == Acs::unknown) function.acs = told->second.acs;
      function.node = told->second.node;
      function.driver = told->second.driver;
    }
    found[address] = function;
  }
  if (found.empty())
    refuse(
        "{} holds no PCI function with its address and its link, so it is no dump.\n"
        "Capture one: `sudo lspci -vv > FILE`.",
        name);
  std::vector<PciFunction> functions;
  functions.reserve(found.size());
  for (auto& entry : found) functions.push_back(std::move(entry.second));
  return functions;
}

}  // namespace xferbench
