#include "perftest/record/reader.hpp"

#include <algorithm>

#include "perftest/record/json_reader.hpp"
#include "perftest/record/keys.hpp"
#include "perftest/record/released.hpp"
#include "utils/error.hpp"
#include "utils/text.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

double positive(const Json& value, std::string_view key) {
  const double number = value.is_number() ? value.get<double>() : 0;
  if (!(number > 1e-30 && number < 1e18))
    refuse("{} is {}", key, value.is_null() ? "missing" : "not a number between 1e-30 and 1e18");
  return number;
}

// A flow that stood still has a rate of 0, which is no fault of the file.
bool is_figure(const Json& value) {
  return !value.is_null() && value != 0;
}

std::uint64_t whole(const Json& value, double most) {
  return value.is_number() ? static_cast<std::uint64_t>(std::clamp(value.get<double>(), 0.0, most)) : 0;
}

// Hands out an object's values once each. What is left becomes an entry's fields.
class Keys {
 public:
  explicit Keys(Json& object) : values_(object.get_ref<Json::object_t&>()), is_taken_(values_.size()) {}

  Json take(Key key) {
    std::size_t index = 0;
    for (auto& [name, value] : values_) {
      if (name == key && !is_taken_[index]) {
        is_taken_[index] = true;
        return std::move(value);
      }
      ++index;
    }
    return {};
  }

  Json rest() {
    Json rest = Json::object();
    auto& kept = rest.get_ref<Json::object_t&>();
    kept.reserve(static_cast<std::size_t>(std::count(is_taken_.begin(), is_taken_.end(), false)));
    std::size_t index = 0;
    for (auto& [name, value] : values_) {
      if (!is_taken_[index++]) kept.emplace_back(name, std::move(value));
    }
    return rest;
  }

 private:
  Json::object_t& values_;
  std::vector<bool> is_taken_;
};

// `usual_times` serve where the samples have no rounds of their own.
Sampled take_sampled(Keys& keys, const SampledKeys& names, const Json& usual_times) {
  Sampled sampled{{positive(keys.take(Key(names.value)), names.value)}};
  if (const Json ends = keys.take(Key(names.interval));
      ends.is_array() && ends.size() == 2 && ends[0].is_number() && ends[1].is_number())
    sampled.interval = Interval{ends[0], ends[1]};
  const Json own_times = keys.take(Key(names.times));
  const Json& rounds = member(own_times.is_null() ? usual_times : own_times, key::rounds);
  const Json& passes = member(own_times.is_null() ? usual_times : own_times, key::passes);
  const auto at = [&](const Json& list) {
    const std::size_t index = sampled.samples.size();
    return static_cast<std::uint32_t>(list.is_array() && index < list.size() ? whole(list[index], 1e9) : 0);
  };
  const Json samples = keys.take(Key(names.samples));
  sampled.samples.reserve(samples.size());
  for (const Json& sample : samples)
    sampled.samples.push_back({positive(sample, names.samples), at(rounds), at(passes)});
  return sampled;
}

void take_figures(const Json& json, Keys& keys, const Json& usual_times, Entry& entry) {
  for (const Secondary which : all_secondaries) {
    if (const SampledKeys names = keys_of_secondary(which); is_figure(member(json, Key(names.value))))
      entry.secondary[which] = take_sampled(keys, names, usual_times);
  }
  if (!entry.unit.name.empty()) entry.figure = take_sampled(keys, keys_of_figure(entry.unit), usual_times);
}

RecordedFlow flow_from(Json& json, const Json& times) {
  if (!json.is_object()) refuse("a transfer is no object");
  RecordedFlow flow;
  for (const Unit& unit : all_units) {
    if (is_figure(member(json, unit.figure_key))) flow.unit = unit;
  }
  Keys keys(json);
  take_figures(json, keys, times, flow);
  for (const Json& cpu : keys.take(key::cpus)) flow.cpus.push_back(static_cast<int>(whole(cpu, 1 << 20)));
  for (const Json& ticks : keys.take(key::core_ticks)) flow.core_ticks.push_back(whole(ticks, 1e18));
  flow.fields = keys.rest();
  return flow;
}

std::map<std::string, std::string> texts_by_key(const Json& object) {
  std::map<std::string, std::string> texts;
  if (!object.is_object()) return texts;
  for (const auto& [key, value] : object.get_ref<const Json::object_t&>())
    texts[key] = value.is_string() ? value.get<std::string>() : text_of(value);
  return texts;
}

// `json` is a record, or an entry of its `launches`.
std::shared_ptr<const Launch> launch_from(const Json& json) {
  const Json& names = member(json, key::launch);
  return std::make_shared<Launch>(
      Launch{text_at(names, key::id), text_at(names, key::started), text_at(names, key::command_id),
             value_named<LaunchRole>(text_at(names, key::role)).value_or(LaunchRole::measurement),
             texts_of(member(json, key::command)), texts_by_key(member(json, key::environment)),
             texts_by_key(member(json, key::labels)), member(json, key::software),
             brief_machine(member(json, key::machine))});
}

RecordedPoint point_from(Json& json) {
  RecordedPoint point;
  const std::string status = text_at(json, key::status);
  if (status.empty()) refuse("status is missing");
  const std::optional<Status> known = value_named<Status>(status);
  if (!known) refuse("status is '{}', not ok, skipped or failed", status);
  point.status = *known;
  for (const Key key : {key::size_bytes, key::blocks}) positive(member(json, key), key);
  point.unit = unit_named(text_at(json, key::unit), text_at(json, key::metric));
  if (point.unit.name.empty()) refuse("unit is missing or unknown");
  if (text_at(json, key::test).empty()) refuse("test is missing");

  Keys keys(json);
  keys.take(key::status);
  keys.take(key::launch);
  keys.take(key::origin);
  point.reason = text_of(keys.take(key::reason));
  const std::vector<std::string> marks = texts_of(keys.take(key::marks));
  const std::vector<std::string> texts = texts_of(keys.take(key::warnings));
  for (std::size_t index = 0; index < marks.size(); ++index)
    point.warnings.push_back({marks[index], index < texts.size() ? texts[index] : marks[index]});
  const Json times = keys.take(key::sampled_in);
  if (point.ok()) take_figures(json, keys, times, point);
  for (Json& transfer : keys.take(key::transfers)) point.flows.push_back(flow_from(transfer, times));
  point.fields = keys.rest();
  return point;
}

void require_record(const Json& json, const std::string& name) {
  const Json& format = member(json, key::format);
  const bool has_format = format.is_number() && format >= 1;
  if (has_format && format > record_format) {
    refuse("{} has format {}, and this xferbench reads format {}.\nUse a newer xferbench.", name,
           format.dump(), record_format);
  }
  if (!has_format || !member(json, key::points).is_array() ||
      member(member(json, key::launch), key::id).is_null())
    refuse("{} is not a record of xferbench: it lacks format, launch or points.\nMove it out of the results.",
           name);
  // Readers go over these for every point.
  for (const Key key : {key::launch, key::kind, key::fields, key::command}) {
    if (json_text(member(json, key), -1).size() > (key == key::command ? 4 * mib : 4 * kib))
      refuse("{} is not a record of xferbench: its {} is far too long.\nMove it out of the results.", name,
             key);
  }
}

}  // namespace

Record record_from(Json json, const fs::path& file) {
  const std::string name = printable(file.string());
  require_record(json, name);
  upgrade_released(json, file);
  Record record{text_at(json, key::kind), launch_from(json),
                static_cast<int>(whole(member(json, key::profiled_pe), 1e6))};
  for (const FieldRole role : listed_roles) {
    for (const std::string& key : texts_of(member(member(json, key::fields), Key(name_of(role)))))
      record.fields.add(role, Key(key));
  }
  record.complete = member(json, key::complete) != false;

  Keys keys(json);
  std::map<std::string, std::shared_ptr<const Launch>> others;
  for (const Json& other : keys.take(key::launches))
    others[text_at(member(other, key::launch), key::id)] = launch_from(other);
  Json points = keys.take(key::points);
  record.points.reserve(points.size());
  for (Json& stored : points) {
    const auto other = others.find(text_at(member(stored, key::launch), key::id));
    try {
      record.points.emplace_back(point_from(stored)).launch =
          other == others.end() ? record.launch : other->second;
    } catch (const Error& error) {
      refuse("{}: point {}: {}.\nMeasure it again, or remove the file.", name, record.points.size(),
             error.what());
    }
  }
  for (const Key key : {key::format, key::kind, key::launch, key::command, key::environment, key::labels,
                        key::software, key::profiled_pe, key::fields, key::complete})
    keys.take(key);
  record.head = keys.rest();
  return record;
}

Record read_record(const fs::path& file) {
  return record_from(read_json(file), file);
}

}  // namespace xferbench
