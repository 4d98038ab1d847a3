#include "perftest/record/resume.hpp"

#include <algorithm>
#include <memory>
#include <set>
#include <stdexcept>

#include "perftest/record/keys.hpp"
#include "perftest/record/reader.hpp"
#include "perftest/record/steering.hpp"
#include "perftest/record/stored.hpp"
#include "perftest/record/which_launches.hpp"
#include "perftest/version.hpp"
#include "utils/error.hpp"
#include "utils/lists.hpp"
#include "utils/text.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

// What a planned point and a measured one have in common.
std::string identity_with_flows(const RecordedPoint& point, const std::vector<std::string>& keys) {
  std::string identity = identity_of(point, keys);
  for (const RecordedFlow& flow : point.flows)
    identity += identity_of(flow, {key::pe, key::peer, key::host, key::peer_host, key::helper_cpus,
                                   key::src_node, key::dst_node, key::gpu, key::src_gpu, key::dst_gpu}) +
                format_ids(flow.cpus);
  return identity;
}

bool is_as_asked(const RecordedPoint& point, const Plan& plan, const Launch& now) {
  const std::uint64_t set_count = point.at(key::loop_count_is_set) == true ? point.count(key::loop_count) : 0;
  const bool is_partial = point.has_mark(partial_mark);
  const std::optional<double> precision = plan.sampling.precision;
  // A point that goes on becomes one of the new launch.
  if (is_partial && point.launch->labels != now.labels) return false;
  return (plan.pages == Pages::automatic || point.text(key::pages) == name_of(plan.pages)) &&
         (point.at(key::loop_count).is_null() || set_count == plan.sampling.loop_count.value_or(0)) &&
         (is_partial || !precision || point.figure.margin().value_or(1) <= *precision) &&
         // A record that was near its limit had no room for the samples of partial points.
         (!is_partial || !point.at(key::unfinished).is_null());
}

SampleLog checked_log(const RecordedPoint& point) {
  SampleLog log = nlohmann::json(point.at(key::unfinished));
  log.pages = value_named<Pages>(point.text(key::pages)).value_or(Pages::small);
  const auto is_timed = [](const FlowTiming& flow) {
    return !flow.core_ticks.empty() && flow.hz > 0 && flow.figure_seconds > 0;
  };
  bool is_whole = !log.parts.empty() && !log.parts.front().readings.empty();
  for (const SampleLog::Part& part : log.parts) {
    for (const auto& reading : part.readings) {
      is_whole = is_whole && reading->draw.value > 0 && reading->wall_seconds > 0 &&
                 reading->flows.size() == (&part == log.parts.data() ? point.flows.size() : 0) &&
                 std::all_of(reading->flows.begin(), reading->flows.end(), is_timed);
      for (std::size_t flow = 0; is_whole && flow < reading->flows.size(); ++flow)
        is_whole = reading->flows[flow].flow == flow;
    }
  }
  if (!is_whole) throw std::domain_error("the samples of an unfinished point are not whole");
  return log;
}

// A CSV and conclusions will be made of it, after all the measuring.
void require_times(const RecordedPoint& point) {
  const auto is_timed = [](const RecordedFlow& flow) {
    return !flow.cpus.empty() && !flow.core_ticks.empty() && !contains(flow.core_ticks, 0U);
  };
  if (point.ok() && (point.blocks() > most_blocks || point.figure.samples.empty() || point.flows.empty() ||
                     !std::all_of(point.flows.begin(), point.flows.end(), is_timed)))
    throw std::domain_error("a point lacks its samples or its times");
}

// A newer command has replaced the launches of the one before it, also those that it did not overwrite. No
// reader would count what was kept of them.
bool is_replaced(const fs::path& file, const Record& record, const std::string& series) {
  std::vector<RecordFile> files{locate_record(file, record, {})};
  const fs::path folder = files.front().output_folder;
  for (const fs::path& first : {folder, folder / launch_folder(LaunchRole::repeat, 1)}) {
    const fs::path other = first / (series + ".json");
    std::error_code missing;
    if (fs::exists(other, missing) && !fs::equivalent(other, file, missing))
      files.push_back(locate_record(other, read_record(other), {}));
  }
  apply_exclusions(files);
  return files.front().exclusion == Exclusion::replaced;
}

bool are_made_alike(const Launch& one, const Launch& other) {
  return one.software == other.software &&
         steering_among(one.environment) == steering_among(other.environment) &&
         model_of(one.machine) == model_of(other.machine);
}

// A record names one OpenSHMEM library. Returns that if it is the present one; otherwise its hash becomes
// part of the software of the record's launches, which so differ from the present one.
Json settle_shmem_library(Record& record) {
  const auto uses_shmem = [](const RecordedPoint& point) {
    return std::any_of(all_engines.begin(), all_engines.end(), [&](const EngineKind& engine) {
      return engine.uses_shmem() && point.text(key::engine) == engine.name;
    });
  };
  const auto is_unsettled = [](const RecordedPoint& point) {
    return point.launch->software.is_object() && !point.launch->software.contains(key::shmem_library);
  };
  if (std::none_of(record.points.begin(), record.points.end(), [&](const RecordedPoint& point) {
        return point.ok() && uses_shmem(point) && is_unsettled(point);
      }))
    return {};
  const Json& library = member(record.head, key::shmem_library);
  std::error_code missing;
  if (text_at(library, key::hash) ==
      (fs::exists(built_with_shmem, missing) ? hash_of_file(built_with_shmem) : ""))
    return library;
  for (RecordedPoint& point : record.points) {
    if (!is_unsettled(point)) continue;
    const auto launch = std::make_shared<Launch>(*point.launch);
    launch->software[key::shmem_library] = text_at(library, key::hash);
    point.launch = launch;
  }
  return {};
}

// A user's routine keeps its name when its library is built again.
bool is_of_other_library(const RecordedPoint& point, std::span<const RecordedPoint> planned) {
  const std::string hash = text_at(point.at(key::kernel_library), key::hash);
  return !hash.empty() && std::any_of(planned.begin(), planned.end(), [&](const RecordedPoint& one) {
    return one.at(key::kernel) == point.at(key::kernel) &&
           text_at(one.at(key::kernel_library), key::hash) != hash;
  });
}

// Leaves the points that every launch has, so that no median is of fewer than it is said to be.
void keep_common_points(std::vector<Record>& records, std::size_t launches) {
  FieldRoles fields;
  for (const Record& record : records) fields.add(record.fields);
  const std::vector<std::string> axes = fields.axes();
  std::map<std::string, std::set<std::string>> holders;
  for (const Record& record : records) {
    for (const RecordedPoint& point : record.points) {
      if (!point.has_mark(other_origin_mark)) holders[identity_of(point, axes)].insert(record.launch->id);
    }
  }
  for (Record& record : records)
    std::erase_if(record.points, [&](const RecordedPoint& point) {
      return point.has_mark(other_origin_mark) || holders[identity_of(point, axes)].size() < launches;
    });
  std::erase_if(records, [](const Record& record) { return record.points.empty(); });
}

}  // namespace

EarlierSeries read_earlier_series(const fs::path& file, std::span<const RecordedPoint> planned,
                                  const Plan& plan) {
  EarlierSeries earlier{std::vector<std::optional<RecordedPoint>>(planned.size())};
  std::error_code missing;
  if (planned.empty() || !fs::exists(file, missing)) return earlier;
  Record record = read_record(file);
  const Launch& now = *planned.front().launch;
  if (is_replaced(file, record, planned.front().text(key::series))) return earlier;
  earlier.shmem_library = settle_shmem_library(record);
  earlier.fields = record.fields;
  std::vector<std::string> keys;
  for (const RecordedPoint& point : planned) {
    for (const auto& field : point.fields.items()) {
      if (field.key() != key::kernel_used && field.key() != key::pages) append_once(keys, field.key());
    }
  }
  std::map<std::string, std::size_t> wanted;
  for (std::size_t index = 0; index < planned.size(); ++index)
    wanted[identity_with_flows(planned[index], keys)] = index;

  try {
    for (RecordedPoint& point : record.points) {
      require_times(point);
      const bool has_same_origin = are_made_alike(*point.launch, now) && !is_of_other_library(point, planned);
      if (!has_same_origin && !point.has_mark(other_origin_mark))
        point.warnings.push_back(
            warning(other_origin_mark,
                    "another CPU, build, library or environment measured it, and --resume kept it"));
      const auto place = wanted.find(identity_with_flows(point, keys));
      if (!point.ok() || !has_same_origin || !is_as_asked(point, plan, now) || place == wanted.end() ||
          earlier.kept[place->second]) {
        earlier.others.push_back(std::move(point));
        continue;
      }
      if (!point.at(key::unfinished).is_null()) earlier.unfinished[place->second] = checked_log(point);
      std::erase_if(point.warnings, [](const Warning& one) { return one.mark == other_origin_mark; });
      earlier.kept[place->second] = std::move(point);
    }
  } catch (const std::exception& error) {
    refuse("--resume: {} is damaged: {}.\nRemove it, and its series is measured again.",
           printable(file.string()), printable(error.what()));
  }
  return earlier;
}

Record carry_over(const EarlierSeries& earlier, std::vector<std::string> row_keys, Record& series) {
  series.fields.add(earlier.fields);
  if (!earlier.shmem_library.is_null()) series.head[key::shmem_library] = earlier.shmem_library;
  Record shown = series;
  if (earlier.others.empty()) return shown;
  std::vector<std::string> unshown = series.fields.axes();
  if (row_keys.empty()) row_keys = unshown;
  std::erase_if(unshown,
                [&](const std::string& key) { return key != key::metric && contains(row_keys, key); });
  std::set<std::string> rows;
  std::set<std::string> kinds;
  for (const RecordedPoint& point : series.points) {
    if (point.status != Status::skipped) rows.insert(identity_of(point, row_keys));
    kinds.insert(identity_of(point, unshown));
  }
  const std::size_t own = series.points.size();
  for (const RecordedPoint& point : earlier.others) {
    if (point.status == Status::skipped || rows.contains(identity_of(point, row_keys))) continue;
    series.points.push_back(point);
    if (kinds.contains(identity_of(point, unshown)) && !point.has_mark(other_origin_mark))
      shown.points.push_back(point);
  }
  if (series.points.size() == own) return shown;
  series.head.erase(key::curves);  // they would lack those points
  const auto place = [](const RecordedPoint& point) {
    return std::array{point.count(key::ub_kib), point.blocks(), point.size_bytes()};
  };
  for (Record* record : {&series, &shown})
    std::stable_sort(record->points.begin(), record->points.end(),
                     [&](const auto& left, const auto& right) { return place(left) < place(right); });
  return shown;
}

std::vector<Record> read_resumed_repeats(const std::vector<fs::path>& folders,
                                         const std::vector<std::string>& launch_ids) {
  std::vector<Record> records;
  std::vector<std::size_t> places;  // each record's folder
  for_each_record(folders, [&](Record read, const fs::path& /*file*/) -> RecordSink {
    return [&, record = std::make_shared<Record>(std::move(read))](const RecordFile& file) {
      if (file.exclusion != Exclusion::none || file.role != LaunchRole::repeat) return;
      const auto holds_it = [&](const fs::path& folder) {
        return file.path.native().starts_with((folder / "").native());
      };
      places.push_back(
          static_cast<std::size_t>(std::find_if(folders.begin(), folders.end(), holds_it) - folders.begin()));
      records.push_back(std::move(*record));
    };
  });
  if (records.empty()) return {};
  // Other commands may have left series there too. Unless this one has saved a record, those cannot be told
  // from its own.
  const auto own = std::find_if(records.begin(), records.end(), [&](const Record& record) {
    return contains(launch_ids, record.launch->id);
  });
  const Record model = own == records.end() ? records.front() : *own;
  const auto is_alike = [&](const Record& record) {
    return record.kind == model.kind && are_made_alike(*record.launch, *model.launch);
  };
  if (own == records.end() && !std::all_of(records.begin(), records.end(), is_alike)) return {};

  std::map<std::size_t, std::shared_ptr<const Launch>> launches;
  std::vector<Record> alike;
  for (std::size_t index = 0; index < records.size(); ++index) {
    if (!is_alike(records[index])) continue;
    Record& record = alike.emplace_back(std::move(records[index]));
    record.launch = launches.try_emplace(places[index], record.launch).first->second;
    for (RecordedPoint& point : record.points) point.launch = record.launch;
  }
  keep_common_points(alike, launches.size());
  return alike;
}

}  // namespace xferbench
