#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "utils/files.hpp"
#include "utils/machine/file_lender.hpp"

namespace xferbench {

enum class PageSource { small, transparent_huge, reserved_huge };

std::size_t small_page_bytes();
std::size_t page_bytes_of(PageSource source);
// Of the mapping that holds an address. Transparent huge pages count as small.
std::size_t page_bytes_at(const void* address);
// Every place where this process maps these pages.
std::vector<std::span<std::byte>> views_of(std::span<std::byte> pages);

// Faults whole small pages in for writing, and keeps their content.
void populate_small_pages(std::span<std::byte> pages);

// A mapping of an anonymous file. It does not count against /dev/shm, and vanishes with its last process.
class SharedMemory {
 public:
  // What another process of this host needs to map the same pages.
  struct Handle {
    FileLender::Ticket file;
    std::uint64_t bytes = 0;
    PageSource source = PageSource::small;
  };

  // Rounds up to whole pages, and touches none of them, so that they can still be bound to a node.
  static SharedMemory create(std::uint64_t bytes, PageSource source);
  static SharedMemory attach(const Handle& handle);

  [[nodiscard]] std::span<std::byte> bytes() const { return {start_.get(), handle_.bytes}; }
  [[nodiscard]] int descriptor() const { return file_.get(); }
  // Good for as long as the lender lives, which must lend descriptor().
  [[nodiscard]] Handle handle(const FileLender& lender) const {
    return {lender.ticket(descriptor()), handle_.bytes, handle_.source};
  }
  [[nodiscard]] PageSource source() const { return handle_.source; }
  [[nodiscard]] std::size_t page_bytes() const { return page_bytes_of(handle_.source); }

  // Faults whole pages of this mapping in for writing, and keeps their content. Returns false as soon as a
  // huge page cannot be had.
  [[nodiscard]] bool populate(std::span<std::byte> pages) const;

  // Whether the kernel maps every byte by a huge page.
  [[nodiscard]] bool is_all_huge() const;

 private:
  struct Unmap {
    std::size_t bytes;
    void operator()(std::byte* start) const;
  };

  SharedMemory(FileDescriptor file, Handle handle);

  FileDescriptor file_;
  Handle handle_;
  std::unique_ptr<std::byte, Unmap> start_;
};

}  // namespace xferbench
