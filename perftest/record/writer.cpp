#include "perftest/record/writer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "perftest/record/keys.hpp"

namespace xferbench {
namespace {

Json times_json(const std::vector<Draw>& samples) {
  Json rounds = Json::array();
  Json passes = Json::array();
  for (const Draw& sample : samples) {
    rounds.push_back(sample.round);
    passes.push_back(sample.pass);
  }
  return {{key::rounds, std::move(rounds)}, {key::passes, std::move(passes)}};
}

// Samples that were taken at the `usual` times need not repeat them.
void add_sampled(const Sampled& sampled, const SampledKeys& keys, const std::vector<Draw>& usual,
                 Json& json) {
  json[keys.value] = sampled.value;
  if (sampled.interval || !sampled.samples.empty()) json[keys.interval] = interval_json(sampled.interval);
  if (sampled.samples.empty()) return;
  json[keys.samples] = values_of(sampled.samples);
  if (!std::equal(usual.begin(), usual.end(), sampled.samples.begin(), sampled.samples.end(),
                  [](const Draw& one, const Draw& other) {
                    return one.round == other.round && one.pass == other.pass;
                  }))
    json[keys.times] = times_json(sampled.samples);
}

Json entry_json(const Entry& entry, const RecordedPoint& point) {
  Json json = entry.fields;
  if (entry.figure.value > 0)
    add_sampled(entry.figure, keys_of_figure(entry.unit),
                &entry == &point ? std::vector<Draw>() : point.figure.samples, json);
  for (const auto& [which, sampled] : entry.secondary)
    add_sampled(sampled, keys_of_secondary(which), point.figure.samples, json);
  return json;
}

Json names_json(const Launch& launch) {
  return {{key::id, launch.id},
          {key::started, launch.started},
          {key::command_id, text_or_null(launch.command_id)},
          {key::role, name_of(launch.role)}};
}

Json launch_json(const Launch& launch) {
  Json json{{key::launch, names_json(launch)},
            {key::command, launch.command},
            {key::environment, launch.environment},
            {key::software, launch.software}};
  if (!launch.labels.empty()) json[key::labels] = launch.labels;
  return json;
}

bool has_same_origin(const Launch& one, const Launch& other) {
  const auto is_same = [&](Key key) { return member(one.machine, key) == member(other.machine, key); };
  return one.software == other.software && is_same(key::host) && is_same(key::cpu_model) && is_same(key::os);
}

// Indenting in full would give each of 600 CPU numbers a line.
std::string lines_of(const Json& object) {
  std::string text;
  for (const auto& entry : object.items())
    text += fmt::format("  {}: {},\n", json_text(entry.key()), json_text(entry.value(), -1));
  return text;
}

}  // namespace

Json point_json(const RecordedPoint& point) {
  Json json = entry_json(point, point);
  Json marks = Json::array();
  Json texts = Json::array();
  for (const Warning& one : point.warnings) {
    marks.push_back(one.mark);
    texts.push_back(one.text);
  }
  Json transfers = Json::array();
  for (const RecordedFlow& flow : point.flows) {
    Json& transfer = transfers.emplace_back(entry_json(flow, point));
    transfer[key::cpus] = flow.cpus;
    if (!flow.core_ticks.empty()) transfer[key::core_ticks] = flow.core_ticks;
  }
  json[key::status] = name_of(point.status);
  json[key::reason] = text_or_null(point.reason);
  json[key::warnings] = std::move(texts);
  json[key::marks] = std::move(marks);
  json[key::transfers] = std::move(transfers);
  return json;
}

std::string record_text(const Record& record) {
  Json head{{key::format, record_format}, {key::kind, record.kind}};
  head.update(launch_json(*record.launch));
  head[key::profiled_pe] = record.profiled_pe;
  head.update(record.head);
  Json fields = Json::object();
  for (const FieldRole role : listed_roles) {
    if (!record.fields.of(role).empty()) fields[std::string(name_of(role))] = record.fields.of(role);
  }
  head[key::fields] = std::move(fields);

  std::string points;
  std::set<std::string> others;
  for (const RecordedPoint& point : record.points) {
    Json json = point_json(point);
    if (const Launch& own = *point.launch; own.id != record.launch->id) {
      json[key::launch] = names_json(own);
      if (!has_same_origin(own, *record.launch))
        json[key::origin] = {{key::software, own.software}, {key::machine, own.machine}};
      if (others.insert(own.id).second)
        head[key::launches].emplace_back(launch_json(own))[key::machine] = own.machine;
    }
    points += fmt::format("  {} {}\n", points.empty() ? ' ' : ',', json_text(json, -1));
  }
  return fmt::format("{{\n{}  \"points\": [\n{}  ],\n  \"complete\": {}\n}}\n", lines_of(head), points,
                     record.complete);
}

}  // namespace xferbench
