#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <thread>
#include <vector>

#include "utils/files.hpp"

namespace xferbench {

// Hands open files to other processes of this host, over a Unix socket. Unlike /proc/PID/fd, that works
// between user and PID namespaces, so each PE may have a container of its own.
class FileLender {
 public:
  // All that a borrower needs. Anyone can see the socket, so it answers only to the secret.
  struct Ticket {
    std::array<char, 8> socket{};  // its abstract name
    std::array<std::uint32_t, 4> secret{};
    int descriptor = -1;
  };

  // Lends these until it is destroyed.
  explicit FileLender(std::vector<int> descriptors);
  FileLender(const FileLender&) = delete;
  FileLender& operator=(const FileLender&) = delete;
  ~FileLender();

  [[nodiscard]] Ticket ticket(int descriptor) const { return {ticket_.socket, ticket_.secret, descriptor}; }

 private:
  void serve() const;

  std::vector<int> descriptors_;
  FileDescriptor socket_;
  Ticket ticket_;
  std::atomic<bool> is_ending_ = false;
  std::thread thread_;
};

FileDescriptor borrow_file(const FileLender::Ticket& ticket);

}  // namespace xferbench
