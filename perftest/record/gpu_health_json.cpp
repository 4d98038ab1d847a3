#include "perftest/record/gpu_health_json.hpp"

namespace xferbench {
namespace {

Json gpu_reading_json(const GpuReading& reading) {
  Json slowdowns = reading.slowdowns ? Json::array() : Json();
  for (const Slowdown slowdown : reading.slowdowns.value_or(std::set<Slowdown>()))
    slowdowns.push_back(name_of(slowdown));
  return {{key::why_unknown, text_or_null(reading.why_unknown)},
          {key::lost, reading.is_lost},
          {key::uncorrected, value_or_null(reading.uncorrected)},
          {key::replays, value_or_null(reading.replays)},
          {key::remap, reading.remap ? Json(name_of(*reading.remap)) : Json()},
          {key::slowdowns, slowdowns},
          {key::nvlinks_up, value_or_null(reading.nvlinks_up)}};
}

std::optional<std::uint64_t> counter_from(const Json& json) {
  return json.is_number_integer() && json >= 0 ? std::optional(json.get<std::uint64_t>()) : std::nullopt;
}

GpuReading gpu_reading_from(const Json& json) {
  GpuReading reading{.why_unknown = text_at(json, key::why_unknown),
                     .is_lost = member(json, key::lost) == true,
                     .uncorrected = counter_from(member(json, key::uncorrected)),
                     .replays = counter_from(member(json, key::replays)),
                     .remap = value_named<RowRemap>(text_at(json, key::remap))};
  if (const Json& names = member(json, key::slowdowns); names.is_array()) {
    std::set<Slowdown>& slowdowns = reading.slowdowns.emplace();
    for (const std::string& name : texts_of(names))
      slowdowns.insert(value_named<Slowdown>(name).value_or(Slowdown::hardware));
  }
  if (const Json& links = member(json, key::nvlinks_up); links.is_array()) {
    std::set<int>& up = reading.nvlinks_up.emplace();
    for (const Json& link : links) {
      if (const auto number = counter_from(link); number && *number < 1024)
        up.insert(static_cast<int>(*number));
    }
  }
  return reading;
}

}  // namespace

Json gpu_status_json(const GpuStatus& status) {
  Json json{{key::gpus, Json::array()}, {key::unseen, Json::array()}};
  for (const GpuHealth& health : status.gpus)
    json[key::gpus].push_back({{key::gpu, health.gpu},
                               {key::before, gpu_reading_json(health.before)},
                               {key::after, health.after ? gpu_reading_json(*health.after) : Json()}});
  for (const UnseenGpu& gpu : status.unseen)
    json[key::unseen].push_back(
        {{key::address, gpu.address}, {key::missing, gpu.is_missing}, {key::reason, gpu.reason}});
  return json;
}

GpuStatus gpu_status_from(const Json& json, std::size_t gpus) {
  GpuStatus status;
  for (const Json& one : member(json, key::gpus)) {
    const std::uint64_t index = counter_from(member(one, key::gpu)).value_or(gpus);
    if (index >= gpus) continue;
    status.gpus.push_back({static_cast<int>(index), gpu_reading_from(member(one, key::before))});
    if (const Json& after = member(one, key::after); !after.is_null())
      status.gpus.back().after = gpu_reading_from(after);
  }
  for (const Json& one : member(json, key::unseen))
    status.unseen.push_back(
        {text_at(one, key::address), member(one, key::missing) == true, text_at(one, key::reason)});
  return status;
}

}  // namespace xferbench
