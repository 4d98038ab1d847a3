#include "perftest/record/output_folder.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <cstdlib>
#include <set>
#include <utility>

#include "perftest/record/json.hpp"
#include "perftest/record/json_reader.hpp"
#include "utils/error.hpp"
#include "utils/text.hpp"

namespace xferbench {
namespace {

[[noreturn]] void refuse_folder(const fs::path& folder, const std::string& cause) {
  refuse("cannot write to the folder {}: {}.\nChoose another; -o DIR sets that of the results.",
         printable(folder.string()), cause);
}

// As the name of a folder, whatever the file holds.
std::string launch_name_in(const fs::path& file) {
  std::string id;
  try {
    id = text_at(member(read_json(file), key::launch), key::id);
  } catch (const Error&) {
    id.clear();
  }
  const auto is_plain = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '-'; };
  return !id.empty() && id.size() < 64 && std::all_of(id.begin(), id.end(), is_plain) ? id : "unknown";
}

}  // namespace

// A link keeps the old file in its place until the new one replaces it. Not every file system has links.
void keep_backup(const fs::path& file) {
  const fs::path backup = file.string() + ".bak";
  std::error_code code;
  if (!fs::exists(file, code)) return;
  fs::remove(backup, code);
  fs::create_hard_link(file, backup, code);
  if (code) fs::rename(file, backup, code);
  if (code)
    fail("cannot keep {}: {}.\nThe earlier result is unchanged.", printable(backup.string()), code.message());
}

// Permission bits do not tell: root passes them all, also on /proc and on a read-only mount.
void prepare_folder(const fs::path& folder) {
  std::error_code code;
  fs::create_directories(folder, code);
  if (code) refuse_folder(folder, code.message());
  std::string probe = folder / ".xferbench-XXXXXX";
  const FileDescriptor file(mkstemp(probe.data()));
  if (!file.is_open()) refuse_folder(folder, errno_text(errno));
  unlink(probe.c_str());
}

void prepare_file(const fs::path& file) {
  std::error_code missing;
  if (fs::is_directory(file, missing)) refuse("{} is a folder.\nName a file.", printable(file.string()));
  if (!is_stream(file)) prepare_folder(fs::absolute(file).parent_path());
}

FileDescriptor lock_folder(const fs::path& folder) {
  prepare_folder(folder);
  FileDescriptor lock(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  // Any other failure means a file system without locks, which must not stop a run.
  if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    refuse_folder(folder, "another xferbench run is writing to it");
  return lock;
}

OutputFolder::OutputFolder(fs::path folder, const Plan& plan) : folder_(std::move(folder)) {
  prepare_folder(folder_);
  std::set<std::string> prepared{""};
  for (const Series& series : plan.series) {
    if (prepared.insert(series.variant.text()).second) prepare_folder(folder_ / series.variant.text());
    for (const char* extension : {".csv", ".json"}) {
      std::error_code missing;
      if (fs::is_directory(folder_ / series.variant.text() / (series.name + extension), missing)) {
        refuse_folder(folder_, fmt::format("{}{} is a folder", series.name, extension));
      }
    }
  }
}

// Keeps the pair that has the suffix, and returns its folder; none if there is no such pair.
fs::path OutputFolder::keep_for_good(const Series& series, const std::string& suffix) {
  const std::array<std::string, 2> names{series.path() + ".json", series.path() + ".csv"};
  const auto now = [&](const std::string& name) { return folder_ / (name + suffix); };
  std::error_code code;
  if (!fs::exists(now(names[0]), code) && !fs::exists(now(names[1]), code)) return {};
  // Files that have been edited may share an id.
  const std::string id = launch_name_in(now(names[0]));
  fs::path kept = folder_ / "replaced" / id;
  const auto then = [&](const std::string& name) { return kept / (name + ".bak"); };
  const auto is_taken = [&](const std::string& name) {
    return fs::exists(then(name), code) && read_system_bytes(then(name)) != read_system_bytes(now(name));
  };
  for (int number = 2; std::any_of(names.begin(), names.end(), is_taken); ++number)
    kept.replace_filename(fmt::format("{}.{}", id, number));
  for (const std::string& name : names) {
    if (!fs::exists(now(name), code) || fs::exists(then(name), code)) continue;
    fs::create_directories(then(name).parent_path(), code);
    // A copy, since the file may be a link to one that others go on writing to.
    if (!code) fs::copy_file(now(name), then(name), code);
    if (code)
      fail("cannot keep {}: {}.\nThe earlier result is unchanged.", printable(then(name).string()),
           code.message());
  }
  return kept;
}

void OutputFolder::save(const Series& series, std::string_view csv, std::string_view json) {
  const fs::path csv_path = folder_ / (series.path() + ".csv");
  PendingFile csv_file(csv_path, csv);
  PendingFile json_file(record_file(series), json);
  if (!saved_.contains(&series)) {
    keep_for_good(series, ".bak");  // that of an earlier release is the only copy
    if (fs::path kept = keep_for_good(series, ""); !kept.empty()) replaced_.insert(std::move(kept));
    keep_backup(csv_path);
    keep_backup(record_file(series));
    saved_.insert(&series);
  }
  json_file.commit();
  csv_file.commit();
}

}  // namespace xferbench
