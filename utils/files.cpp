#include "utils/files.hpp"

#include <fcntl.h>
#include <iconv.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdint>

#include "utils/error.hpp"
#include "utils/text.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

// Returns 0, or an errno: EFBIG past the input limit.
int read_all(const fs::path& path, std::string& content) {
  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.is_open()) return errno;
  std::error_code not_regular;
  const std::uintmax_t size = fs::file_size(path, not_regular);
  if (size > input_limit_bytes && !not_regular) return EFBIG;
  if (size > mib && !not_regular) content.reserve(size);
  std::array<char, 16 * kib> buffer;
  for (;;) {
    const ssize_t count = read(file.get(), buffer.data(), buffer.size());
    if (count == 0) return 0;
    if (count < 0 && errno != EINTR) return errno;
    if (count > 0) content.append(buffer.data(), static_cast<std::size_t>(count));
    if (content.size() > input_limit_bytes) return EFBIG;
  }
}

std::optional<std::string> utf16_to_utf8(std::string utf16) {
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<std::intptr_t>(converter) == -1) return std::nullopt;
  std::string utf8(utf16.size() * 3 / 2, '\0');
  char* input = utf16.data();
  char* output = utf8.data();
  std::size_t input_left = utf16.size();
  std::size_t output_left = utf8.size();
  iconv(converter, &input, &input_left, &output, &output_left);
  iconv_close(converter);
  if (input_left != 0) return std::nullopt;
  utf8.resize(utf8.size() - output_left);
  return utf8;
}

[[noreturn]] void fail_to_write(const fs::path& path, int code) {
  fail("cannot write {}: {}.\nFiles saved before it are whole. Free some space, or choose another folder.",
       printable(path.string()), errno_text(code));
}

}  // namespace

FileDescriptor::~FileDescriptor() {
  if (is_open()) close(number_);
}

int write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(count));
    } else if (errno == EAGAIN) {
      pollfd writable{descriptor, POLLOUT, 0};
      poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      return errno;
    }
  }
  return 0;
}

std::optional<std::string> read_system_bytes(const fs::path& path) {
  std::error_code missing;
  std::string content;
  // A capture may hold a pipe or a device where the kernel has a file.
  if (!fs::is_regular_file(path, missing) || read_all(path, content) != 0) return std::nullopt;
  return content;
}

std::optional<std::string> read_system_file(const fs::path& path) {
  const auto content = read_system_bytes(path);
  return content ? std::optional<std::string>(trim(*content)) : std::nullopt;
}

std::string hash_of_files(const std::vector<fs::path>& paths) {
  std::uint64_t hash = 0xcbf29ce484222325;
  std::vector<char> bytes(64 * kib);
  for (const fs::path& path : paths) {
    const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    for (ssize_t count = 0; (count = read(file.get(), bytes.data(), bytes.size())) != 0;) {
      if (count < 0 && errno != EINTR)
        refuse("cannot read {}.\nCheck its permissions.", printable(path.string()));
      for (ssize_t at = 0; at < count; ++at)
        hash = (hash ^ static_cast<unsigned char>(bytes[at])) * 0x100000001b3;
    }
  }
  return fmt::format("{:016x}", hash);
}

std::string read_user_file(const fs::path& path) {
  const std::string name = printable(path.string());
  std::string content;
  const int code = read_all(path, content);
  if (code == EFBIG)
    refuse("{} is over the limit of {} for input files.", name, format_size(input_limit_bytes));
  if (code != 0) refuse("cannot read {}: {}.", name, errno_text(code));
  if (content.starts_with("\xff\xfe") || content.starts_with("\xfe\xff")) {
    auto converted = utf16_to_utf8(std::move(content));
    if (!converted) refuse("{} starts as UTF-16 but is cut off or damaged.\nSave it again as UTF-8.", name);
    content = std::move(*converted);
  }
  while (content.starts_with("\xef\xbb\xbf")) content.erase(0, 3);
  return content;
}

bool is_stream(const fs::path& path) {
  std::error_code missing;
  return fs::is_other(path, missing) || path.native().starts_with("/dev/std") ||
         path.native().starts_with("/dev/fd/");
}

fs::path sibling_file(const fs::path& file, std::string_view ending) {
  if (is_stream(file)) return file;
  return file.parent_path() / fmt::format("{}{}{}", file.stem().string(), ending, file.extension().string());
}

void write_user_file(const fs::path& path, std::string_view content) {
  if (!is_stream(path)) return PendingFile(fs::weakly_canonical(path), content).commit();
  const FileDescriptor stream(open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
  if (const int code = stream.is_open() ? write_all(stream.get(), content) : errno) fail_to_write(path, code);
}

TemporaryFolder::TemporaryFolder() {
  std::string name = fs::temp_directory_path() / "xferbench-XXXXXX";
  if (mkdtemp(name.data()) == nullptr)
    refuse("cannot make a temporary folder: {}.\nSet TMPDIR.", errno_text(errno));
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

PendingFile::PendingFile(fs::path target, std::string_view content)
    : target_(std::move(target)),
      temporary_(target_.parent_path() / fmt::format(".{}.{}.tmp", target_.filename().string(), getpid())) {
  const FileDescriptor file(open(temporary_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  int code = file.is_open() ? write_all(file.get(), content) : errno;
  // Network file systems report a full disk only here.
  if (code == 0 && fdatasync(file.get()) != 0) code = errno;
  if (code != 0) {
    unlink(temporary_.c_str());
    fail_to_write(target_, code);
  }
}

PendingFile::~PendingFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void PendingFile::commit() {
  if (rename(temporary_.c_str(), target_.c_str()) != 0) fail_to_write(target_, errno);
  temporary_.clear();
}

}  // namespace xferbench
