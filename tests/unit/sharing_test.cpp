#include <gtest/gtest.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstring>
#include <set>

#include "utils/machine/file_lender.hpp"
#include "utils/machine/shared_memory.hpp"
#include "utils/subprocess.hpp"

namespace xferbench {
namespace {

TEST(FileLender, OutlastsDatagramsThatAreNoTickets) {
  const SharedMemory memory = SharedMemory::create(1, PageSource::small);
  memory.bytes()[0] = std::byte{7};
  const FileLender lender({memory.descriptor()});
  const FileDescriptor stranger(socket(AF_UNIX, SOCK_DGRAM, 0));
  sockaddr_un address{.sun_family = AF_UNIX};
  std::memcpy(address.sun_path, lender.ticket(0).socket.data(), 6);
  for (const std::size_t bytes : {std::size_t{0}, std::size_t{3}, sizeof(FileLender::Ticket)})
    ASSERT_EQ(sendto(stranger.get(), &address, bytes, 0, reinterpret_cast<sockaddr*>(&address),
                     offsetof(sockaddr_un, sun_path) + 6),
              static_cast<ssize_t>(bytes));

  EXPECT_EQ(SharedMemory::attach(memory.handle(lender)).bytes()[0], std::byte{7});
}

TEST(Views, AreTheSamePagesInEveryMapping) {
  const SharedMemory memory = SharedMemory::create(3 * small_page_bytes(), PageSource::small);
  const SharedMemory other = SharedMemory::create(3 * small_page_bytes(), PageSource::small);
  const FileLender lender({memory.descriptor()});
  const SharedMemory again = SharedMemory::attach(memory.handle(lender));
  std::set<std::byte*> starts;
  for (const std::span<std::byte> view : views_of(memory.bytes().subspan(small_page_bytes())))
    starts.insert(view.data());
  EXPECT_EQ(starts, (std::set{&memory.bytes()[small_page_bytes()], &again.bytes()[small_page_bytes()]}));
}

TEST(Ancestors, BeginWithTheParent) {
  EXPECT_EQ(ancestors_of_this_process().at(0), getppid());
}

}  // namespace
}  // namespace xferbench
