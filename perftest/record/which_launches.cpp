#include "perftest/record/which_launches.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "perftest/record/released.hpp"

namespace xferbench {

namespace {

std::string_view folder_lead(LaunchRole role) {
  return role == LaunchRole::repeat ? "run-" : "recheck-";
}

fs::path folder_of_launch(const fs::path& file, const Record& record) {
  if (record.points.empty()) return file.parent_path();
  const RecordedPoint& point = record.points.front();
  if (point.at(key::series).is_null()) return released_launch_folder(file, point.fields);
  fs::path folder = file.parent_path();
  for (fs::path variant = fs::path(point.text(key::series)).parent_path();
       variant.has_filename() && variant.filename() == folder.filename(); variant = variant.parent_path())
    folder = folder.parent_path();
  return folder;
}

}  // namespace

std::string launch_folder(LaunchRole role, std::uint64_t number) {
  return std::string(folder_lead(role)) + std::to_string(number);
}

bool is_launch_folder(std::string_view name, LaunchRole role) {
  return role != LaunchRole::measurement && name.starts_with(folder_lead(role)) &&
         name.find_first_not_of("0123456789", folder_lead(role).size()) == std::string_view::npos;
}

RecordFile locate_record(const fs::path& file, const Record& record, const fs::path& named) {
  const Launch& launch = *record.launch;
  const fs::path folder = folder_of_launch(file, record);
  const auto plain = [](const fs::path& path) { return ("." / path / "").lexically_normal(); };
  RecordFile located{
      file,
      is_launch_folder(folder.filename().native(), launch.role) ? folder.parent_path() : folder,
      launch.role,
      launch.id,
      launch.command_id,
      launch.command_id,
      file == named || plain(folder) == plain(named)};
  located.is_modelled = record.is_modelled();
  if (located.output_folder.empty()) located.output_folder = ".";
  for (const RecordedPoint& point : record.points) {
    const Launch& own = *point.launch;
    located.oldest_command_id =
        std::min(located.oldest_command_id, own.command_id.empty() ? own.id : own.command_id);
  }
  return located;
}

void apply_exclusions(std::vector<RecordFile>& files) {
  const auto series_of = [](const RecordFile& file) {
    return (file.output_folder / file.path.stem()).lexically_normal().native();
  };
  // Of each series, the first launch of its newest command; of that launch's variants, the one with the
  // oldest points.
  std::map<std::string, RecordFile> newest;
  for (const RecordFile& file : files) {
    if (file.role == LaunchRole::recheck || file.launch_id != file.command_id) continue;
    RecordFile& held = newest.try_emplace(series_of(file), file).first->second;
    if (std::tie(held.launch_id, file.oldest_command_id) < std::tie(file.launch_id, held.oldest_command_id))
      held = file;
  }
  for (RecordFile& file : files) {
    const auto found = newest.find(series_of(file));
    if (file.role == LaunchRole::recheck) {
      if (!file.is_named || found != newest.end()) file.exclusion = Exclusion::recheck;
    } else if (found != newest.end()) {
      const RecordFile& first = found->second;
      if (file.role != first.role || file.command_id < first.oldest_command_id) {
        file.exclusion = Exclusion::replaced;
      } else if (file.role == LaunchRole::repeat) {
        file.command_id = first.oldest_command_id;
      }
    }
  }
}

}  // namespace xferbench
