#include "perftest/analysis/archive.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <tuple>

#include "utils/text.hpp"
#include "utils/units.hpp"

namespace xferbench {

// A reading before its names have numbers.
struct NamedReading {
  ArchivedPoint point;
  std::string host;
  std::string peer;
  ArchivedFigure reading;
  std::string key;              // of its point
  std::size_t fingerprint = 0;  // equal for copies of one measurement
};

namespace {

std::string host_named(const Json& object, Key key) {
  return first_filled({text_at(object, key), "(unnamed)"});
}

// A link between hosts, or one of the flows within a host. Others belong to nobody in particular.
std::optional<NamedReading> reading_of_flow(const RecordedPoint& point, const Configuration& whole,
                                            const RecordedFlow& flow, const Json& machine) {
  if (point.ok() && flow.figure.value == 0) return std::nullopt;
  NamedReading named{
      .point = {whole}, .host = host_named(flow.fields, key::host), .reading = {.figure = flow.figure.value}};
  Workload& workload = named.point.workload;
  if (flow.text(key::host) == flow.text(key::peer_host)) {
    const auto end = [&](Key node, Key gpu) {
      return flow.id(gpu) ? "gpu" + flow.text(gpu) : flow.text(node);
    };
    workload.point +=
        fmt::format(", {},from={},to={}",
                    flow.id(key::gpu) ? "gpu=" + flow.text(key::gpu) : "cores=" + flow.text(key::cpu_node),
                    end(key::src_node, key::src_gpu), end(key::dst_node, key::dst_gpu));
    workload.point_key += identity_of(
        flow, {key::cpu_node, key::src_node, key::dst_node, key::gpu, key::src_gpu, key::dst_gpu});
    named.point.parts = parts_of(point, flow, workload, machine);
    return named;
  }
  if (point.text(key::pattern) != "pairs") return std::nullopt;
  workload.point =
      fmt::format("{}, {}", format_size(workload.size_bytes), count_of(workload.blocks, "block"));
  workload.point_key = identity_of(point, {key::size_bytes, key::blocks});
  named.point.settings.erase(key::memory_type);
  named.point.is_link = true;
  named.peer = host_named(flow.fields, key::peer_host);
  return named;
}

std::vector<NamedReading> readings_of(const RecordedPoint& point, const Configuration& configuration,
                                      const Json& machine, bool each_flow) {
  const std::string host = host_named(point.launch->machine, key::host);
  std::vector<NamedReading> readings;
  bool spans_hosts = false;
  if (each_flow && point.fields.contains(key::pattern) && point.flows.size() > 1) {
    for (const RecordedFlow& flow : point.flows) {
      spans_hosts = spans_hosts || host_named(flow.fields, key::host) != host;
      if (auto named = reading_of_flow(point, configuration, flow, machine))
        readings.push_back(std::move(*named));
    }
  }
  if (spans_hosts && !readings.empty()) return readings;
  const RecordedFlow none;
  const ReferenceRate reference = reference_of(point);
  readings.push_back(
      {.point = {configuration, parts_of(point, point.flows.size() == 1 ? point.flows[0] : none,
                                         configuration.workload, machine)},
       .host = host,
       .reading = {
           .figure = point.figure.value,
           .reference = reference.gb_per_s,
           .reference_version = static_cast<std::uint32_t>(std::hash<std::string>{}(reference.version))}});
  return readings;
}

}  // namespace

struct ArchiveBuilder::Extract {
  std::string launch;
  std::string started;
  std::map<std::string, HostRun> hosts;  // without their readings
  std::vector<NamedReading> readings;
};

RecordSink ArchiveBuilder::extract(const Record& record) {
  const auto taken = std::make_shared<Extract>(Extract{record.launch->id, record.launch->started});
  const auto describe = [&](const Json& machine) {
    taken->hosts.try_emplace(host_named(machine, key::host),
                             HostRun{.hardware = hardware_of(machine),
                                     .cpu_hardware = hardware_of(machine, false),
                                     .gpus = gpus_of(record, machine),
                                     .facts = facts_of(record, machine)});
  };
  describe(member(record.head, key::machine));
  for (const Json& machine : member(record.head, key::hosts)) describe(machine);
  std::vector<std::string> other_axes = record.fields.axes();
  std::erase(other_axes, key::size_bytes);
  for (const RecordedPoint& point : record.points) {
    if (point.status == Status::skipped || is_stray_recheck(point, record)) continue;
    NamedValues conditions = conditions_of(point);
    conditions.erase(key::cpus);  // they differ from point to point
    for (auto& host : taken->hosts) {
      for (const auto& [name, text] : conditions) host.second.facts.try_emplace(name, HostFact{text});
    }
    const Configuration configuration = configuration_of(point, record);
    std::size_t next = fingerprint(configuration, *point.launch);
    for (NamedReading& named :
         readings_of(point, configuration, member(record.head, key::machine), each_flow_)) {
      named.key = named.point.key();
      named.point.is_of_gpus = std::ranges::any_of(
          point.flows, [](const RecordedFlow& flow) { return flow.id(key::gpu).has_value(); });
      if (each_flow_ && named.point.workload.point_key == configuration.workload.point_key)
        named.point.sweep_key = record.kind + identity_of(point, other_axes);
      named.fingerprint = next++;
      taken->readings.push_back(std::move(named));
    }
  }
  return [this, taken](const RecordFile& file) {
    if (file.exclusion == Exclusion::none) add(*taken, file.command_id);
  };
}

void ArchiveBuilder::add(Extract& extract, const std::string& command_id) {
  std::map<std::string, HostRun> by_host;
  // One that skipped every point must not vanish.
  if (extract.readings.empty()) by_host[extract.hosts.begin()->first];
  for (NamedReading& named : extract.readings) {
    if (!fingerprints_.insert(named.fingerprint).second) continue;
    const auto [number, is_new] = point_numbers_.try_emplace(named.key, archive_.points.size());
    if (is_new) archive_.points.push_back(std::move(named.point));
    named.reading.archived = number->second;
    if (!named.peer.empty()) named.reading.peer = number_of(named.peer);
    by_host[named.host].readings.push_back(named.reading);
  }
  for (auto& [host, run] : by_host) {
    extract.hosts[host].readings = std::move(run.readings);
    run = std::move(extract.hosts[host]);
    run.host = number_of(host);
    run.launch = extract.launch;
    run.started = extract.started;
    by_record_.emplace_back(command_id, std::move(run));
  }
}

Archive ArchiveBuilder::finish() {
  std::stable_sort(by_record_.begin(), by_record_.end(), [](const auto& left, const auto& right) {
    return std::tie(left.second.started, left.second.launch, left.second.host) <
           std::tie(right.second.started, right.second.launch, right.second.host);
  });
  std::map<std::pair<std::uint32_t, std::string>, std::size_t> places;
  for (auto& [command_id, part] : by_record_) {
    const auto [place, is_new] = places.try_emplace({part.host, command_id}, archive_.runs.size());
    if (is_new) {
      archive_.runs.push_back(std::move(part));
      continue;
    }
    HostRun& whole = archive_.runs[place->second];
    whole.readings.insert(whole.readings.end(), part.readings.begin(), part.readings.end());
    whole.facts.merge(part.facts);
    if (part.gpus && (!whole.gpus || whole.gpus->problem.empty())) whole.gpus = part.gpus;
    part = {};
  }
  return std::move(archive_);
}

std::uint32_t ArchiveBuilder::number_of(const std::string& host) {
  const auto [entry, is_new] = host_numbers_.try_emplace(host, archive_.hosts.size());
  if (is_new) archive_.hosts.push_back(host);
  return entry->second;
}

}  // namespace xferbench
