#include "utils/machine/page_placement.hpp"

#include <numaif.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <vector>

#include "utils/error.hpp"
#include "utils/files.hpp"
#include "utils/machine/shared_memory.hpp"
#include "utils/text.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

using BytesByNode = std::map<int, std::uint64_t>;

// A page that the kernel is compacting just now is on no node. A read waits for it, and maps it again.
constexpr int most_passes = 20;

void touch(const void* page) {
  static_cast<void>(*static_cast<const volatile std::byte*>(page));
}

// Only the absent pages are asked for again, since a large arena may never have all present at once.
std::optional<BytesByNode> ask_move_pages(std::span<std::byte> mapping, std::size_t page_bytes) {
  constexpr std::size_t pages_per_call = 4096;
  BytesByNode bytes;
  for (std::size_t offset = 0; offset < mapping.size();) {
    std::vector<void*> pages;
    for (; offset < mapping.size() && pages.size() < pages_per_call; offset += page_bytes)
      pages.push_back(&mapping[offset]);
    for (int pass = 0; pass < most_passes && !pages.empty(); ++pass) {
      if (pass > 0) std::ranges::for_each(pages, touch);
      std::vector<int> nodes(pages.size());
      // With no target nodes the call moves nothing, and only reports.
      if (move_pages(0, pages.size(), pages.data(), nullptr, nodes.data(), 0) != 0) return std::nullopt;
      std::vector<void*> absent;
      for (std::size_t index = 0; index < pages.size(); ++index) {
        if (nodes[index] < 0) {
          absent.push_back(pages[index]);
        } else {
          bytes[nodes[index]] += page_bytes;
        }
      }
      pages = std::move(absent);
    }
    if (!pages.empty()) bytes[absent_node] += pages.size() * page_bytes;
  }
  return bytes;
}

// Docker's default profile denies move_pages even where it allows mbind.
std::optional<BytesByNode> ask_numa_maps(std::span<std::byte> mapping) {
  const std::string start = fmt::format("{:08x} ", reinterpret_cast<std::uintptr_t>(mapping.data()));
  for (const std::string& line : split(read_system_file("/proc/self/numa_maps").value_or(""), '\n')) {
    if (!line.starts_with(start)) continue;
    BytesByNode bytes;
    std::uint64_t page_bytes = small_page_bytes();
    for (const std::string& word : split(line, ' ')) {
      const auto parts = split(word, '=');
      if (parts.size() != 2) continue;
      if (parts[0] == "kernelpagesize_kB") page_bytes = std::stoull(parts[1]) * kib;
      if (parts[0].starts_with('N')) bytes[std::stoi(parts[0].substr(1))] = std::stoull(parts[1]);
    }
    std::uint64_t present = 0;
    for (auto& entry : bytes) present += entry.second *= page_bytes;
    if (present < mapping.size()) bytes[absent_node] = mapping.size() - present;
    return bytes;
  }
  return std::nullopt;
}

struct NodeMask {
  static constexpr std::size_t word_bits = sizeof(unsigned long) * CHAR_BIT;
  std::vector<unsigned long> words;

  explicit NodeMask(std::size_t node) : words(node / word_bits + 1) {
    words.back() = 1UL << (node % word_bits);
  }

  // The kernel reads one bit fewer than it is told.
  [[nodiscard]] std::size_t bits() const { return words.size() * word_bits + 1; }
};

}  // namespace

int bind_pages(std::span<std::byte> mapping, int node) {
  const NodeMask mask(node);
  const long outcome = mbind(mapping.data(), mapping.size(), MPOL_BIND, mask.words.data(), mask.bits(),
                             MPOL_MF_STRICT | MPOL_MF_MOVE);
  return outcome == 0 ? 0 : errno;
}

// Where these calls are denied, bind_pages() or the reading of the pages' nodes reports it.
ScopedNodePolicy::ScopedNodePolicy(int node) {
  const NodeMask mask(node);
  set_mempolicy(MPOL_BIND, mask.words.data(), mask.bits());
}

ScopedNodePolicy::~ScopedNodePolicy() {
  set_mempolicy(MPOL_DEFAULT, nullptr, 0);
}

std::optional<BytesByNode> locate_pages(std::span<std::byte> mapping, std::size_t page_bytes) {
  if (auto bytes = ask_move_pages(mapping, page_bytes)) return bytes;
  // That file does not say which pages are absent.
  auto bytes = ask_numa_maps(mapping);
  for (int pass = 1; pass < most_passes && bytes && bytes->contains(absent_node); ++pass) {
    for (std::size_t offset = 0; offset < mapping.size(); offset += page_bytes) touch(&mapping[offset]);
    bytes = ask_numa_maps(mapping);
  }
  return bytes;
}

std::string why_placement_is_denied(int node) {
  const SharedMemory probe = SharedMemory::create(1, PageSource::small);
  if (const int code = bind_pages(probe.bytes(), node)) return "mbind: " + errno_text(code);
  probe.bytes()[0] = std::byte{1};
  if (!locate_pages(probe.bytes(), small_page_bytes())) return "neither move_pages nor numa_maps answers";
  return "";
}

}  // namespace xferbench
