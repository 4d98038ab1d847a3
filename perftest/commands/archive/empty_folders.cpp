#include "perftest/commands/archive/empty_folders.hpp"

#include <fmt/chrono.h>
#include <sys/stat.h>

#include <algorithm>
#include <ctime>
#include <set>
#include <utility>

#include "perftest/analysis/value_order.hpp"
#include "perftest/launch/verdict_files.hpp"
#include "perftest/record/stored.hpp"
#include "utils/text.hpp"

namespace xferbench {
namespace {

fs::path folder_key(const fs::path& folder) {
  return (fs::absolute(folder) / "").lexically_normal().parent_path();
}

// "n" of "n07".
std::string without_digits(std::string name) {
  std::erase_if(name, [](char letter) { return letter >= '0' && letter <= '9'; });
  return name;
}

bool is_hidden(const fs::path& path) {
  return path.filename().string().starts_with('.');
}

std::vector<fs::path> visible_entries(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code code;
  for (fs::directory_iterator entry(folder, code), end; !code && entry != end; entry.increment(code)) {
    if (!is_hidden(entry->path())) entries.push_back(entry->path());
  }
  return entries;
}

// A run makes the folders of its repeats and variants before it measures.
bool holds_no_file(const fs::path& folder) {
  const std::vector<fs::path> entries = visible_entries(folder);
  return std::all_of(entries.begin(), entries.end(), [](const fs::path& entry) {
    std::error_code unknown;
    return fs::is_directory(fs::symlink_status(entry, unknown)) && holds_no_file(entry);
  });
}

std::set<fs::path> folder_keys(const std::vector<fs::path>& paths) {
  std::set<fs::path> keys;
  for (const fs::path& path : paths) keys.insert(folder_key(path));
  return keys;
}

bool is_searched(fs::path folder, const std::set<fs::path>& named) {
  while (folder.has_relative_path() && !named.contains(folder)) folder = folder.parent_path();
  return named.contains(folder);
}

bool holds_record(const fs::path& folder) {
  bool is_found = false;
  for_each_record({folder}, [&](const Record& /*record*/, const fs::path& /*file*/) -> RecordSink {
    return [&](const RecordFile& /*file*/) { is_found = true; };
  });
  return is_found;
}

// In the form of a launch's start.
std::string time_of_change(const fs::path& folder) {
  struct stat status {};
  std::tm time{};
  if (stat(folder.c_str(), &status) != 0 || gmtime_r(&status.st_mtime, &time) == nullptr) return "";
  return fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", time);
}

}  // namespace

void HostFolders::add(const fs::path& file, const std::string& host) {
  for (fs::path folder = folder_key(file).parent_path(); folder.has_relative_path();
       folder = folder.parent_path()) {
    std::optional<std::string>& owner = owners_.try_emplace(folder, host).first->second;
    if (!owner) return;
    if (*owner != host) owner.reset();
  }
}

std::vector<std::string> HostFolders::absent_hosts(const std::vector<fs::path>& paths,
                                                   const std::optional<fs::path>& output) const {
  const std::set<fs::path> named = folder_keys(paths);
  std::set<std::string> present;
  std::map<fs::path, std::set<std::string>> racks;  // the folders of hosts' folders, and how those are named
  for (const auto& [folder, owner] : owners_) {
    const auto parent = owners_.find(folder.parent_path());
    if (!owner || parent == owners_.end() || parent->second) continue;
    present.insert({*owner, folder.filename().string()});
    racks[parent->first].insert(without_digits(folder.filename().string()));
  }
  std::set<std::string> absent;
  for (const auto& [rack, stems] : racks) {
    if (!is_searched(rack, named)) continue;
    for (const fs::path& folder : visible_entries(rack)) {
      const std::string name = folder.filename().string();
      std::error_code unknown;
      if (owners_.contains(folder) || present.contains(name) || !fs::is_directory(folder, unknown) ||
          (output && lies_within(*output, folder)))
        continue;
      // One with other files may be of logs or pictures, unless it is named like its neighbours.
      if (stems.contains(without_digits(name)) || holds_no_file(folder)) absent.insert(printable(name));
    }
  }
  return {absent.begin(), absent.end()};
}

void NightFolders::add(const fs::path& output_folder, const std::string& started) {
  for (fs::path folder = folder_key(output_folder); folder.has_relative_path();
       folder = folder.parent_path()) {
    Starts& starts = nights_[folder.parent_path()]
                         .try_emplace(folder.filename().string(), Starts{started, started})
                         .first->second;
    starts = {std::min(starts.first, started), std::max(starts.last, started)};
  }
}

// Names tell where they follow the launches' order, since copying an archive changes its folders' times.
bool NightFolders::is_newest(const fs::path& folder, bool is_named_alike) const {
  std::vector<std::pair<std::string, ValueOrder>> by_start;
  for (const auto& [name, starts] : nights_.at(folder.parent_path()))
    by_start.emplace_back(starts.last, ValueOrder(name));
  std::sort(by_start.begin(), by_start.end());
  const std::string last = by_start.back().first;
  // The last night of a month is not the newest once the next month has begun.
  for (fs::path above = folder.parent_path(); above.has_relative_path(); above = above.parent_path()) {
    for (const auto& night : nights_.at(above.parent_path())) {
      if (night.second.first > last) return false;
    }
  }
  const auto by_name = [](const auto& left, const auto& right) { return left.second < right.second; };
  if (is_named_alike && std::is_sorted(by_start.begin(), by_start.end(), by_name))
    return by_start.back().second < ValueOrder(folder.filename().string());
  return time_of_change(folder) >= last;
}

NightFolders::Empty NightFolders::empty_nights(const std::vector<fs::path>& paths,
                                               const std::vector<fs::path>& outputs) const {
  const std::set<fs::path> named = folder_keys(paths);
  Empty empty;
  for (const auto& [parent, nights] : nights_) {
    std::set<std::string> stems;
    for (const auto& night : nights) stems.insert(without_digits(night.first));
    for (const fs::path& folder : visible_entries(parent)) {
      const std::string name = folder.filename().string();
      std::error_code unknown;
      if (nights.contains(name) || !is_searched(folder, named) || !fs::is_directory(folder, unknown) ||
          std::any_of(outputs.begin(), outputs.end(),
                      [&](const fs::path& output) { return lies_within(output, folder); }))
        continue;
      // The records behind a link may have counted under another name.
      const bool is_named_alike = stems.contains(without_digits(name));
      if (holds_no_file(folder) || (is_named_alike && !holds_record(folder)))
        (is_newest(folder, is_named_alike) ? empty.newest : empty.older).push_back(printable(name));
    }
  }
  std::sort(empty.newest.begin(), empty.newest.end());
  std::sort(empty.older.begin(), empty.older.end());
  return empty;
}

}  // namespace xferbench
