#include "perftest/doctor/pci.hpp"
#include "utils/error.hpp"

#if XFERBENCH_HAS_LIBPCI

#include <sys/mman.h>

#include <bitset>
#include <cerrno>
#include <charconv>
#include <cstdarg>
#include <memory>

#include "utils/text.hpp"

extern "C" {
#include <pci/pci.h>
}

namespace xferbench {
namespace {

constexpr std::size_t row_bytes = 16;
constexpr std::size_t most_rows = 256;

struct DumpedFunction {
  std::size_t rows = 0;
  std::bitset<most_rows> zero_rows;
};

// The lines that libpci is given. It ends the process on one that it dislikes, so none of those may reach it.
// It also calls sscanf for each byte, so rows of zeros, which are most, are kept from it.
struct CleanDump {
  std::string text;
  std::map<std::string, DumpedFunction> functions;
};

// "03:00.0", "0000:03:00.0", or the path of `lspci -PP`. Empty for any other word.
std::string address_in(std::string_view word) {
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

// The offset of a row such as "1a0: 00 01 ...".
std::optional<std::size_t> offset_in(std::string_view word) {
  std::size_t offset = 0;
  const char* end = word.data() + word.size() - 1;
  if (word.size() < 3 || word.size() > 4 || *end != ':' ||
      std::from_chars(word.data(), end, offset, 16).ptr != end)
    return std::nullopt;
  return offset;
}

// With single spaces between its bytes; empty unless it has exactly sixteen.
std::string normal_row(std::string_view text) {
  std::string row;
  for (const char letter : text) {
    if (letter == ' ' || letter == '\t' || letter == '\xc2' || letter == '\xa0') continue;
    if (std::isxdigit(static_cast<unsigned char>(letter)) == 0) return "";
    if (row.size() % 3 == 0) row += ' ';
    row += letter;
  }
  return row.size() == 3 * row_bytes ? row : "";
}

CleanDump clean(std::string_view text, const std::string& name) {
  constexpr std::string_view zeros = " 00 00 00 00 00 00 00 00 00 00 00 00 00 00 00 00";
  CleanDump dump;
  std::string address;
  for (std::size_t number = 1; !text.empty(); ++number) {
    std::size_t end = 0;
    while (end < text.size() && text[end] != '\n' && text[end] != '\r') ++end;
    const std::string_view line = trim(text.substr(0, end));
    text.remove_prefix(std::min(text.size(), end + (text.substr(end, 2) == "\r\n" ? 2 : 1)));
    const std::string_view word = line.substr(0, line.find_first_of(" \t\xc2"));
    const std::optional<std::size_t> offset = word.empty() ? std::nullopt : offset_in(word);
    if (!offset) {
      if (std::string found = address_in(word); !found.empty()) address = std::move(found);
      continue;
    }
    const std::string_view rest = line.substr(word.size());
    const std::string row = rest == zeros ? std::string(zeros) : normal_row(rest);
    if (address.empty() || (row.empty() && trim(text).empty()))
      continue;  // a cut-off end leaves its function short
    DumpedFunction& function = dump.functions[address];
    if (*offset == 0) {
      function = {};
      dump.text += "\n" + address + " function\n";
    }
    if (row.empty() || *offset != function.rows * row_bytes) {
      refuse(
          "{}: line {}: {} should go on with sixteen bytes at offset {:02x}.\nCapture it again: `sudo lspci "
          "-xxxx > FILE`.",
          name, number, address, function.rows * row_bytes);
    }
    function.zero_rows[function.rows++] = row == zeros;
    if (row != zeros) dump.text += fmt::format("{:02x}:{}\n", *offset, row);
  }
  return dump;
}

// Only running out of memory or of descriptors is left to come here.
// NOLINTNEXTLINE(cert-dcl50-cpp,readability-non-const-parameter): libpci sets the signature.
__attribute__((noreturn)) void on_libpci_error(char* format, ...) {
  fail("libpci failed: {}.", format);
}

}  // namespace

std::vector<PciFunction> read_pci_dump(const fs::path& file) {
  const std::string name = printable(file.string());
  CleanDump dump = clean(read_user_file(file), name);
  if (dump.functions.empty())
    refuse(
        "{} holds no PCI function with its bytes, so it is no dump.\nCapture one: `sudo lspci -xxxx > FILE`.",
        name);
  const FileDescriptor memory(memfd_create("xferbench-dump", MFD_CLOEXEC));
  if (const int code = memory.is_open() ? write_all(memory.get(), dump.text) : errno)
    fail("cannot hand {} to libpci: {}.", name, errno_text(code));
  const std::unique_ptr<pci_access, void (*)(pci_access*)> access(pci_alloc(), pci_cleanup);
  std::string parameter = "dump.name";
  std::string path = fmt::format("/proc/self/fd/{}", memory.get());
  access->error = on_libpci_error;
  access->method = PCI_ACCESS_DUMP;
  if (pci_set_param(access.get(), parameter.data(), path.data()) != 0)
    refuse("this libpci cannot read dumps.\nUse --sysfs-root.");
  pci_init(access.get());
  std::vector<PciFunction> functions;
  // The list is newest first, so a function that was dumped twice counts by its later dump.
  for (pci_dev* device = access->devices; device != nullptr; device = device->next) {
    const auto dumped = dump.functions.extract(
        fmt::format("{:04x}:{:02x}:{:02x}.{}", device->domain, device->bus, device->dev, device->func));
    if (!dumped) continue;
    std::string bytes(dumped.mapped().rows * row_bytes, '\0');
    for (std::size_t row = 0; row < dumped.mapped().rows; ++row) {
      if (dumped.mapped().zero_rows[row]) continue;
      if (pci_read_block(device, static_cast<int>(row * row_bytes),
                         reinterpret_cast<u8*>(&bytes[row * row_bytes]), row_bytes) == 0)
        fail("libpci lost bytes of {}.", dumped.key());
    }
    decode_config_space(bytes, functions.emplace_back(PciFunction{.address = dumped.key()}));
  }
  return functions;
}

}  // namespace xferbench

#else

std::vector<xferbench::PciFunction> xferbench::read_pci_dump(const fs::path& /*file*/) {
  refuse(
      "--lspci-dump needs libpci, which was missing when xferbench was built.\nInstall libpci-dev "
      "(pciutils-devel), remove the build folder and build again; or use --sysfs-root.");
}

#endif
