#include "utils/machine/file_lender.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <chrono>
#include <cstddef>
#include <cstring>
#include <random>

#include "utils/error.hpp"
#include "utils/lists.hpp"
#include "utils/thread.hpp"

namespace xferbench {

namespace {

constexpr std::size_t name_bytes = 6;  // of those that the kernel makes up: a zero, and five digits

[[noreturn]] void refuse_to_share(int code) {
  refuse_for(fmt::format("cannot pass a heap between PEs over a Unix socket: {}", errno_text(code)),
             "The PEs of a host must share its network namespace, and `ulimit -n` must leave room.");
}

FileDescriptor open_named_socket() {
  FileDescriptor file(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  const sockaddr_un any{.sun_family = AF_UNIX};
  if (!file.is_open() ||
      bind(file.get(), reinterpret_cast<const sockaddr*>(&any), sizeof any.sun_family) != 0)
    refuse_to_share(errno);
  return file;
}

// One byte, with room for one descriptor.
struct Parcel {
  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr message{
      .msg_iov = &data, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
};

}  // namespace

FileLender::FileLender(std::vector<int> descriptors)
    : descriptors_(std::move(descriptors)), socket_(open_named_socket()) {
  sockaddr_un address{};
  socklen_t length = sizeof address;
  if (getsockname(socket_.get(), reinterpret_cast<sockaddr*>(&address), &length) != 0) refuse_to_share(errno);
  std::memcpy(ticket_.socket.data(), address.sun_path, name_bytes);
  std::random_device random;
  for (std::uint32_t& word : ticket_.secret) word = random();
  thread_ = start_thread("sharing the heap", [this] { serve(); });
}

FileLender::~FileLender() {
  is_ending_ = true;
  shutdown(socket_.get(), SHUT_RD);
  thread_.join();
}

void FileLender::serve() const {
  while (!is_ending_) {
    Ticket asked;
    sockaddr_un borrower{};
    socklen_t length = sizeof borrower;
    const ssize_t count =
        recvfrom(socket_.get(), &asked, sizeof asked, 0, reinterpret_cast<sockaddr*>(&borrower), &length);
    // Any local user can send to this socket, and an empty datagram reads like its end.
    if (count != sizeof asked || asked.secret != ticket_.secret || !contains(descriptors_, asked.descriptor))
      continue;
    Parcel parcel;
    parcel.message.msg_name = &borrower;
    parcel.message.msg_namelen = length;
    cmsghdr* header = CMSG_FIRSTHDR(&parcel.message);
    header->cmsg_len = CMSG_LEN(sizeof(int));
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(header), &asked.descriptor, sizeof(int));
    sendmsg(socket_.get(), &parcel.message, MSG_NOSIGNAL);  // a borrower that gets nothing says so itself
  }
}

FileDescriptor borrow_file(const FileLender::Ticket& ticket) {
  const FileDescriptor own = open_named_socket();
  sockaddr_un lender{.sun_family = AF_UNIX};
  std::memcpy(lender.sun_path, ticket.socket.data(), name_bytes);
  constexpr int patience_seconds = 60;
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(patience_seconds);
  const timeval to_send{patience_seconds, 0};
  const timeval between_looks{1, 0};
  if (setsockopt(own.get(), SOL_SOCKET, SO_SNDTIMEO, &to_send, sizeof to_send) != 0 ||
      setsockopt(own.get(), SOL_SOCKET, SO_RCVTIMEO, &between_looks, sizeof between_looks) != 0 ||
      connect(own.get(), reinterpret_cast<const sockaddr*>(&lender),
              offsetof(sockaddr_un, sun_path) + name_bytes) != 0 ||
      send(own.get(), &ticket, sizeof ticket, MSG_NOSIGNAL) < 0)
    refuse_to_share(errno);

  // Others could send to this socket until it was connected.
  while (std::chrono::steady_clock::now() < deadline) {
    Parcel parcel;
    sockaddr_un sender{};
    parcel.message.msg_name = &sender;
    parcel.message.msg_namelen = sizeof sender;
    if (recvmsg(own.get(), &parcel.message, MSG_CMSG_CLOEXEC) < 0) {
      if (errno != EINTR && errno != EAGAIN) refuse_to_share(errno);
      continue;
    }
    int descriptor = -1;
    if (const cmsghdr* header = CMSG_FIRSTHDR(&parcel.message))
      std::memcpy(&descriptor, CMSG_DATA(header), sizeof descriptor);
    FileDescriptor file(descriptor);
    if (std::memcmp(sender.sun_path, lender.sun_path, sizeof sender.sun_path) != 0) continue;
    if (!file.is_open()) refuse_to_share(EMFILE);
    return file;
  }
  refuse_to_share(ETIMEDOUT);
}

}  // namespace xferbench
