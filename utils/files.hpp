#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace xferbench {

namespace fs = std::filesystem;

inline constexpr std::uint64_t input_limit_bytes = 256 << 20;

class FileDescriptor {
 public:
  FileDescriptor() = default;
  explicit FileDescriptor(int number) : number_(number) {}
  FileDescriptor(FileDescriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  FileDescriptor& operator=(FileDescriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~FileDescriptor();

  [[nodiscard]] int get() const { return number_; }
  [[nodiscard]] bool is_open() const { return number_ >= 0; }

 private:
  int number_ = -1;
};

// Returns 0, or the errno of the write that failed.
int write_all(int descriptor, std::string_view bytes);

// A file of /proc or /sys, as it is or trimmed. Absent if it is missing or unreadable.
std::optional<std::string> read_system_bytes(const fs::path& path);
std::optional<std::string> read_system_file(const fs::path& path);

// 64-bit FNV-1a in hexadecimal, which every build and release computes alike. It tells files apart, and is no
// guard against forgery.
std::string hash_of_files(const std::vector<fs::path>& paths);
inline std::string hash_of_file(const fs::path& path) {
  return hash_of_files({path});
}

// A user's text file as UTF-8, without its byte-order mark. Refuses one that is unreadable or over 256 MiB.
std::string read_user_file(const fs::path& path);

// Whether the path is a device, a pipe or one of this process's descriptors, which must not be replaced.
bool is_stream(const fs::path& path);

// With `ending` before its suffix. A stream has no sibling, and takes what would go there too.
fs::path sibling_file(const fs::path& file, std::string_view ending);

// Writes a file that the user named: whole or not at all, and through any link. A stream is appended to.
void write_user_file(const fs::path& path, std::string_view content);

// A new folder under TMPDIR, removed with all that it holds.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

// A file written in full beside its target, which appears only on commit().
class PendingFile {
 public:
  PendingFile(fs::path target, std::string_view content);
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  ~PendingFile();

  void commit();

 private:
  fs::path target_;
  fs::path temporary_;
};

}  // namespace xferbench
