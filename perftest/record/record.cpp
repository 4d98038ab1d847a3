#include "perftest/record/record.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <ctime>
#include <random>

#include "perftest/record/machine_json.hpp"
#include "utils/error.hpp"
#include "utils/lists.hpp"

namespace xferbench {

Launch Launch::starting_now() {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  const std::time_t seconds = now.tv_sec;
  std::tm time{};
  gmtime_r(&seconds, &time);
  std::random_device random;
  const std::string id =
      fmt::format("{:%Y%m%dT%H%M%S}-{:02x}{:06x}", time, now.tv_nsec * 256 / 1'000'000'000, random() >> 8);
  return {id, fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", time), id};
}

std::optional<double> Entry::number(Key key) const {
  const Json& value = at(key);
  return value.is_number() ? std::optional(value.get<double>()) : std::nullopt;
}

std::uint64_t Entry::count(Key key) const {
  const Json& value = at(key);
  return value.is_number_unsigned() || (value.is_number() && value >= 0 && value < 1e18)
             ? value.get<std::uint64_t>()
             : 0;
}

std::optional<int> Entry::id(Key key) const {
  const double value = number(key).value_or(-1);
  return value >= 0 && value < 1e9 ? std::optional(static_cast<int>(value)) : std::nullopt;
}

const Sampled* Entry::find_secondary(Secondary which) const {
  const auto found = secondary.find(which);
  return found == secondary.end() ? nullptr : &found->second;
}

bool RecordedPoint::has_mark(std::string_view mark) const {
  return std::any_of(warnings.begin(), warnings.end(), [&](const Warning& one) { return one.mark == mark; });
}

bool RecordedPoint::depends_on(Key key) const {
  return !contains(texts_of(at(key::no_effect)), key);
}

const RecordedFlow& RecordedPoint::flow_of(int pe) const {
  const auto found =
      std::find_if(flows.begin(), flows.end(), [&](const RecordedFlow& one) { return one.pe() == pe; });
  return found == flows.end() ? flows.at(0) : *found;
}

void FieldRoles::add(FieldRole role, Key key) {
  std::vector<std::string>& keys = keys_.at(static_cast<std::size_t>(role));
  if (role != FieldRole::detail && !contains(keys, key)) keys.emplace_back(key);
}

void FieldRoles::add(const FieldRoles& other) {
  for (std::size_t role = 0; role < keys_.size(); ++role) {
    for (const std::string& key : other.keys_.at(role)) add(static_cast<FieldRole>(role), Key(key));
  }
}

std::vector<std::string> FieldRoles::axes() const {
  std::vector<std::string> keys;
  for (const FieldRole role : {FieldRole::series, FieldRole::point, FieldRole::setting})
    keys.insert(keys.end(), of(role).begin(), of(role).end());
  return without_repeats(keys);
}

const Json& Record::host_json(std::string_view host) const {
  for (const Json& one : member(head, key::hosts)) {
    if (text_at(one, key::host) == host) return one;
  }
  return member(head, key::machine);
}

Machine Record::machine(std::string_view host) const {
  return machine_from(host_json(host));
}

void require_one_kind_of_origin(bool one_is_modelled, bool other_is_modelled) {
  if (one_is_modelled != other_is_modelled)
    refuse("some of these results are modelled, and some measured.\nJudge each kind by itself.");
}

std::string identity_of(const Entry& entry, std::vector<std::string> keys) {
  std::string identity;
  for (const std::string& key : without_repeats(sorted(std::move(keys)))) {
    if (const std::string value = entry.text(Key(key)); !value.empty())
      identity += fmt::format("{}={}\n", key, value);
  }
  return identity;
}

}  // namespace xferbench
