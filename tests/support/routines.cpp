// A user's library of copy routines, all but the first two wrong in a known way from 1 KiB up, or at the
// one size that WRONG_AT gives.

#include <unistd.h>

#include <cstddef>
#include <cstdlib>
#include <cstring>

namespace {

bool goes_wrong(std::size_t bytes) {
  static const char* const only = std::getenv("WRONG_AT");  // NOLINT(concurrency-mt-unsafe)
  static const std::size_t size = only == nullptr ? 0 : std::strtoul(only, nullptr, 10);
  return size == 0 ? bytes >= 1024 : bytes == size;
}

// Copies, and says whether to go wrong.
bool copies_much(char* to, const char* from, std::size_t bytes) {
  std::memcpy(to, from, bytes);
  return goes_wrong(bytes);
}

}  // namespace

extern "C" {

extern const int table;
const int table = 1;

void right(char* to, const char* from, std::size_t bytes) {
  copies_much(to, from, bytes);
}

void sleeps(char* to, const char* from, std::size_t bytes) {
  copies_much(to, from, bytes);
  usleep(2000);
}

void loses_a_byte(char* to, const char* from, std::size_t bytes) {
  std::memcpy(to, from, goes_wrong(bytes) ? bytes - 1 : bytes);
}

void writes_after(char* to, const char* from, std::size_t bytes) {
  if (copies_much(to, from, bytes)) to[bytes] = from[bytes];
}

void writes_before(char* to, const char* from, std::size_t bytes) {
  if (copies_much(to, from, bytes)) to[-1] = 0;
}

void changes_its_source(char* to, char* from, std::size_t bytes) {
  if (copies_much(to, from, bytes)) from[5] = 0;
}

void aborts(char* to, const char* from, std::size_t bytes) {
  if (copies_much(to, from, bytes)) std::abort();
}

// NOLINTNEXTLINE(misc-no-recursion)
void overflows_its_stack(char* to, const char* from, std::size_t bytes) {
  if (copies_much(to, from, bytes)) overflows_its_stack(to, from, bytes);
}

void hangs(char* to, const char* from, std::size_t bytes) {
  while (copies_much(to, from, bytes)) pause();
}
}
