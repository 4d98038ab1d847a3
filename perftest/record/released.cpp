#include "perftest/record/released.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>
#include <set>

#include "perftest/plan/description.hpp"
#include "perftest/record/keys.hpp"
#include "perftest/record/which_launches.hpp"
#include "perftest/version.hpp"
#include "utils/lists.hpp"
#include "utils/text.hpp"

namespace xferbench {
namespace {

// The last value that the record's command line gave an option.
std::optional<std::string> given_option(const Json& record, std::string_view name) {
  std::optional<std::string> value;
  const std::vector<std::string> words = texts_of(member(record, key::command));
  for (std::size_t at = 0; at < words.size(); ++at) {
    if (words[at] == name && at + 1 < words.size()) value = words[at + 1];
    if (words[at].starts_with(fmt::format("{}=", name))) value = words[at].substr(name.size() + 1);
  }
  return value;
}

// b744cb7 did not describe its fields.
constexpr const char* fields_of_b744cb7 = R"({
  "sweep": {
    "series": ["test", "datatype", "cache", "metric"],
    "point": ["size_bytes", "blocks"],
    "setting": ["batch", "ub_kib", "route", "engine", "kernel", "pes",
                "memory_type", "queue_depth", "helpers"],
    "figure": ["gb_per_s", "total_gb_per_s", "latency_ns", "latency_p99_ns",
               "submit_ns", "submitter_free_share"]
  },
  "matrix": {
    "series": ["test", "datatype", "cache", "metric"],
    "point": ["size_bytes", "blocks", "route"],
    "setting": ["batch", "ub_kib", "engine", "kernel", "pes",
                "memory_type", "queue_depth", "helpers"],
    "figure": ["gb_per_s", "total_gb_per_s", "latency_ns", "latency_p99_ns",
               "submit_ns", "submitter_free_share"]
  },
  "distribute": {
    "series": ["test", "passes", "work"],
    "point": ["strategy", "size_bytes", "blocks"],
    "setting": ["tile_bytes", "buffers", "fanout", "copy_threads", "engine", "kernel", "pes",
                "memory_type", "queue_depth", "helpers"],
    "figure": ["seconds", "delivered_gb_per_s", "waiting_seconds", "slowest_pe"]
  }
})";

void add_fields(Json& record, const fs::path& file) {
  static const Json fields_by_kind = Json::parse(fields_of_b744cb7);
  if (!record[key::kind].is_string()) record[key::kind] = file.stem() == "matrix" ? "matrix" : "sweep";
  const bool distributes = !record[key::points].empty() && record[key::points][0].contains(key::strategy);
  record[key::fields] = fields_by_kind[distributes                     ? "distribute"
                                       : record[key::kind] == "matrix" ? "matrix"
                                                                       : "sweep"];
  const bool loop_count_is_set = given_option(record, "--loop-count").has_value();
  for (Json& point : record[key::points]) {
    if (!point.is_object()) continue;
    if (point.contains(key::loop_count)) point[key::loop_count_is_set] = loop_count_is_set;
    point[key::unit] = (distributes                            ? distribution_unit
                        : text_at(point, key::metric) == "lat" ? latency_unit
                                                               : bandwidth_unit)
                           .name;
    if (distributes) point[key::test] = "distribute";
    Json marks = Json::array();
    for (const std::string& text : texts_of(member(point, key::warnings)))
      marks.push_back(split(text, ':').front());
    point[key::marks] = marks;
    Json no_effect = Json::array();
    const std::string kernel = text_at(point, key::kernel);
    if (kernel != "scalar" && text_at(point, key::engine) != "mpi") no_effect.push_back(key::datatype);
    if (kernel != "staged") no_effect.push_back(key::ub_kib);
    point.emplace(key::no_effect, std::move(no_effect));
    const Json transfers = member(point, key::transfers);
    if (distributes || !transfers.is_array() || transfers.empty()) continue;
    point[key::route] = route_name(text_at(transfers[0], key::cpu_node), text_at(transfers[0], key::src_node),
                                   text_at(transfers[0], key::dst_node));
  }
}

// Releases did not store a sample's round. They spread a point's samples evenly over 15, and in one pass as
// far as can be told.
void add_rounds(Json& point) {
  constexpr std::size_t released_rounds = 15;
  if (!point.is_object() || point.contains(key::sampled_in)) return;
  const auto add = [&](const SampledKeys& keys, std::size_t unless_count) {
    const std::size_t count = member(point, Key(keys.samples)).size();
    std::vector<std::size_t> rounds(count);
    for (std::size_t index = 0; index < count; ++index)
      rounds[index] = index * std::min(count, released_rounds) / count;
    if (count != 0 && count != unless_count) point[keys.times] = {{key::rounds, rounds}};
    return count;
  };
  const std::size_t own =
      add(keys_of_figure(unit_named(text_at(point, key::unit), text_at(point, key::metric))), 0);
  for (const Secondary which : all_secondaries) add(keys_of_secondary(which), own);
}

// Releases did not say why a launch was made, or for which command. Its folder and its arguments tell.
void add_role(Json& record, const fs::path& file) {
  const std::string folder = released_launch_folder(file, member(record, key::points)[0]).filename();
  LaunchRole role = LaunchRole::measurement;
  if (is_launch_folder(folder, LaunchRole::repeat) && given_option(record, "--repeat").value_or("1") != "1")
    role = LaunchRole::repeat;
  if (is_launch_folder(folder, LaunchRole::recheck) &&
      (given_option(record, "--baseline") || given_option(record, "--expect")))
    role = LaunchRole::recheck;
  // The command of a later launch is unknown, and gets a name that sorts after its first launch. Within a
  // second, the ids of b744cb7 are in no order.
  const std::string id = text_at(record[key::launch], key::id);
  const bool is_first = role == LaunchRole::measurement || folder == launch_folder(LaunchRole::repeat, 1);
  record[key::launch][key::command_id] =
      is_first ? id : (record.contains(key::fields) ? id : split(id, '-').front()) + "~";
  record[key::launch][key::role] = name_of(role);
}

// The settings of which the command ran every value that its release had.
void add_all_of(Json& record) {
  const auto is_all = [&](const char* option, const char* usual) {
    const std::vector<std::string> names = split(to_lower(given_option(record, option).value_or(usual)), ',');
    return std::any_of(names.begin(), names.end(),
                       [](const std::string& name) { return trim(name) == "all"; });
  };
  if (is_all("--kernel", "")) record[key::all_of].push_back(key::kernel);
  if (text_at(record, key::kind) == "distribute" ? is_all("--strategy", "all") : is_all("--engine", ""))
    record[key::all_of].push_back(key::engine);
}

// A point of another launch said only its id, and its origin.
void add_launches(Json& record) {
  std::set<std::string> known{text_at(record[key::launch], key::id), ""};
  Json launches = member(record, key::launches).is_array() ? record[key::launches] : Json::array();
  for (const Json& other : launches) known.insert(text_at(member(other, key::launch), key::id));
  for (const Json& point : member(record, key::points)) {
    if (!known.insert(text_at(member(point, key::launch), key::id)).second) continue;
    Json& other = launches.emplace_back(Json{{key::launch, point[key::launch]}});
    for (const Key key : {key::command, key::environment, key::labels, key::software, key::machine}) {
      const Json& own = member(member(point, key::origin), key);
      other[key] = own.is_null() ? member(record, key) : own;
    }
  }
  if (!launches.empty()) record[key::launches] = std::move(launches);
}

// A host's warning was only a text: "check: message", and then " (on HOST)" if there were several hosts.
void add_host_warnings(Json& record) {
  Json all = Json::array();
  constexpr std::string_view host_lead = " (on ";
  for (std::string text : texts_of(member(record, key::warnings))) {
    std::string host = text_at(member(record, key::machine), key::host);
    if (const std::size_t at = text.rfind(host_lead);
        member(record, key::hosts).size() > 1 && at != std::string::npos && text.ends_with(')')) {
      text.pop_back();
      host = text.substr(at + host_lead.size());
      text.resize(at);
    }
    const std::size_t colon = text.find(':');
    all.push_back({{key::host, host},
                   {key::check, text.substr(0, colon)},
                   {key::message, std::string(trim(text.substr(colon + 1)))}});
  }
  record[key::host_warnings] = std::move(all);
}

}  // namespace

fs::path released_launch_folder(const fs::path& file, const Json& point) {
  const auto is_variant = [&](const std::string& name) {
    const std::string key = split(name, '=').front();
    const std::array keys{key::memory_type, key::engine, key::cache, key::kernel,
                          key::batch,       key::stride, key::run};
    return key != name && (key == "offset" || (contains(keys, key) && point.contains(key)));
  };
  fs::path folder = file.parent_path();
  while (is_variant(folder.filename())) folder = folder.parent_path();
  return folder;
}

void upgrade_released(Json& record, const fs::path& file) {
  if (!record[key::points].empty() && text_at(record[key::launch], key::command_id).empty())
    add_role(record, file);
  if (!record.contains(key::fields)) add_fields(record, file);
  if (!record.contains(key::all_of)) add_all_of(record);
  if (!record.contains(key::host_warnings)) add_host_warnings(record);
  add_launches(record);
  for (Json& point : record[key::points]) add_rounds(point);
}

}  // namespace xferbench
