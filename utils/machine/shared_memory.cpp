#include "utils/machine/shared_memory.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstdlib>

#include "utils/checked.hpp"
#include "utils/error.hpp"
#include "utils/text.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

// Linux 5.14 and 6.1; glibc 2.36 does not name the second.
constexpr int advice_populate_write = 23;
constexpr int advice_collapse = 25;

std::size_t transparent_huge_page_bytes() {
  const auto text = read_system_file("/sys/kernel/mm/transparent_hugepage/hpage_pmd_size");
  return text ? std::stoull(*text) : small_page_bytes();
}

std::size_t reserved_huge_page_bytes() {
  const auto bytes = kib * number_after(read_system_file("/proc/meminfo").value_or(""), "Hugepagesize:");
  return bytes > 0 ? bytes : small_page_bytes();
}

void touch_for_writing(std::span<std::byte> pages) {
  const std::size_t step = small_page_bytes();
  for (std::size_t offset = 0; offset < pages.size(); offset += step) {
    // Atomic, because several processes may prefault the same pages at once.
    __atomic_fetch_or(reinterpret_cast<volatile unsigned char*>(&pages[offset]), 0, __ATOMIC_RELAXED);
  }
}

[[noreturn]] void refuse_to_map(std::uint64_t bytes, int code) {
  refuse_for(fmt::format("cannot map {} of shared memory: {}", format_size(bytes), errno_text(code)),
             "Check `ulimit -v` and `ulimit -f`, or use a smaller size.");
}

}  // namespace

std::size_t small_page_bytes() {
  return static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
}

std::size_t page_bytes_of(PageSource source) {
  static const std::size_t transparent = transparent_huge_page_bytes();
  static const std::size_t reserved = reserved_huge_page_bytes();
  if (source == PageSource::small) return small_page_bytes();
  return source == PageSource::transparent_huge ? transparent : reserved;
}

std::size_t page_bytes_at(const void* address) {
  const auto wanted = reinterpret_cast<std::uintptr_t>(address);
  bool is_inside = false;
  for (const std::string& line : split(read_system_file("/proc/self/smaps").value_or(""), '\n')) {
    char* rest = nullptr;
    const std::uintptr_t start = std::strtoull(line.c_str(), &rest, 16);
    if (*rest == '-') is_inside = start <= wanted && wanted < std::strtoull(rest + 1, nullptr, 16);
    if (is_inside && line.starts_with("KernelPageSize:")) return kib * number_after(line, "KernelPageSize:");
  }
  return small_page_bytes();
}

std::vector<std::span<std::byte>> views_of(std::span<std::byte> pages) {
  struct Mapping {
    std::uintptr_t start, end, offset;
    std::string object;
  };
  std::vector<Mapping> shared;
  for (const std::string& line : split(read_system_file("/proc/self/maps").value_or(""), '\n')) {
    // Addresses, permissions, offset, device and inode.
    const std::vector<std::string> words = split(line, ' ');
    if (words.size() < 5 || !words[1].ends_with('s')) continue;
    const auto hex = [](const std::string& text) { return std::stoull(text, nullptr, 16); };
    shared.push_back(
        {hex(words[0]), hex(split(words[0], '-').back()), hex(words[2]), words[3] + " " + words[4]});
  }
  const auto address = reinterpret_cast<std::uintptr_t>(pages.data());
  const auto own = std::ranges::find_if(
      shared, [&](const Mapping& one) { return one.start <= address && address < one.end; });
  if (own == shared.end()) return {pages};
  const std::uintptr_t offset = own->offset + (address - own->start);
  std::vector<std::span<std::byte>> views;
  for (const Mapping& other : shared) {
    if (other.object == own->object && other.offset <= offset &&
        offset + pages.size() <= other.offset + (other.end - other.start))
      views.emplace_back(std::bit_cast<std::byte*>(other.start + (offset - other.offset)), pages.size());
  }
  return views;
}

void populate_small_pages(std::span<std::byte> pages) {
  if (madvise(pages.data(), pages.size(), advice_populate_write) != 0) touch_for_writing(pages);
}

void SharedMemory::Unmap::operator()(std::byte* start) const {
  munmap(start, bytes);
}

SharedMemory::SharedMemory(FileDescriptor file, Handle handle)
    : file_(std::move(file)), handle_(handle), start_(nullptr, Unmap{0}) {
  // A huge page needs an aligned address, so reserve a page more than needed and trim both ends.
  const std::size_t alignment = page_bytes();
  const std::size_t reserved_bytes = checked_add(handle.bytes, alignment);
  void* reserved =
      mmap(nullptr, reserved_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (reserved == MAP_FAILED) refuse_to_map(handle.bytes, errno);
  const auto address = reinterpret_cast<std::uintptr_t>(reserved);
  const std::size_t lead = round_up(address, alignment) - address;
  start_ = {static_cast<std::byte*>(reserved) + lead, Unmap{handle.bytes}};
  if (lead > 0) munmap(reserved, lead);
  munmap(start_.get() + handle.bytes, alignment - lead);
  if (mmap(start_.get(), handle.bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED | MAP_NORESERVE,
           file_.get(), 0) == MAP_FAILED) {
    refuse_to_map(handle.bytes, errno);
  }
  // Only a wish, which a kernel without huge pages rejects. is_all_huge() tells the outcome.
  madvise(start_.get(), handle.bytes, handle.source == PageSource::small ? MADV_NOHUGEPAGE : MADV_HUGEPAGE);
}

SharedMemory SharedMemory::create(std::uint64_t bytes, PageSource source) {
  bytes = round_up(bytes, page_bytes_of(source));
  FileDescriptor file(
      memfd_create("xferbench-heap", MFD_CLOEXEC | (source == PageSource::reserved_huge ? MFD_HUGETLB : 0U)));
  if (!file.is_open() || ftruncate(file.get(), static_cast<off_t>(bytes)) != 0) refuse_to_map(bytes, errno);
  return {std::move(file), {{}, bytes, source}};
}

SharedMemory SharedMemory::attach(const Handle& handle) {
  return {borrow_file(handle.file), handle};
}

bool SharedMemory::populate(std::span<std::byte> pages) const {
  if (handle_.source == PageSource::reserved_huge) {
    // Touching would raise SIGBUS when the pool runs dry; this reports it.
    return madvise(pages.data(), pages.size(), advice_populate_write) == 0;
  }
  if (handle_.source == PageSource::transparent_huge) {
    // Shared memory seldom gets huge pages on a fault, but collapsing makes one around each resident page.
    for (std::size_t offset = 0; offset < pages.size(); offset += page_bytes()) {
      touch_for_writing(pages.subspan(offset, 1));
    }
    // A kernel that cannot collapse may still have given huge pages on the faults.
    int attempts = 3;
    while (madvise(pages.data(), pages.size(), advice_collapse) != 0 && errno != EINVAL) {
      if (errno != EAGAIN || --attempts == 0) return false;
    }
    return true;
  }
  populate_small_pages(pages);
  return true;
}

bool SharedMemory::is_all_huge() const {
  if (handle_.source == PageSource::reserved_huge) return true;
  const std::string maps = "\n" + read_system_file("/proc/self/smaps").value_or("");
  const auto entry = maps.find(fmt::format("\n{:08x}-", reinterpret_cast<std::uintptr_t>(start_.get())));
  return entry != std::string::npos && kib * number_after(maps, "ShmemPmdMapped:", entry) == handle_.bytes;
}

}  // namespace xferbench
