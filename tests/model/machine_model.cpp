#include "machine_model.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "utils/error.hpp"
#include "utils/lists.hpp"
#include "utils/units.hpp"

namespace xferbench {

nlohmann::json MachineModel::read(const fs::path& file) {
  auto description = nlohmann::json::parse(read_user_file(file), nullptr, false);
  for (const char* key : {"topology", "core_gb_per_s", "dram"}) {
    if (!description.contains(key))
      refuse("{} is no model: it lacks {}.\nSee tests/model/machines for examples.", file.string(), key);
  }
  return description;
}

std::vector<Gpu> MachineModel::gpus_of(const nlohmann::json& description) {
  if (!description.contains("gpus")) return {};
  const nlohmann::json& all = description["gpus"];
  const std::vector<int> nodes = all.at("nodes");
  const auto is_cut_off = [&](int index) {
    return contains(all.value("without_peers", std::vector<int>()), index);
  };
  std::vector<Gpu> gpus;
  for (int index = 0; index < std::ssize(nodes); ++index) {
    const double rated = all.at("host_link").at("rated_gb_per_s");
    Gpu& gpu = gpus.emplace_back(
        Gpu{.index = index,
            .name = all.at("name"),
            .address = fmt::format("0000:{:02x}:00.0", 16 * index + 16),
            .uuid = fmt::format("modelled-{}", index),
            .bytes = all.at("gib").get<std::uint64_t>() * gib,
            .peak_gb_per_s = all.at("memory").at("rated_gb_per_s"),
            .multiprocessors = all.at("multiprocessors"),
            .l2_bytes = all.at("l2_mib").get<std::uint64_t>() * mib,
            .most_stage_bytes = 226 * kib,
            .node = nodes[index],
            .link = fmt::format("{} GB/s", format_figure(rated)),
            .link_peak_gb_per_s = rated,
            .uplink = fmt::format("0000:00:{:02x}.0", index / all.at("host_link").value("gpus", 1))});
    for (int other = 0; other < std::ssize(nodes); ++other) {
      if (other != index && !is_cut_off(index) && !is_cut_off(other)) gpu.peers.push_back(other);
    }
    gpu.peer_ranks.resize(gpu.peers.size());
    if (all.contains("peer_link")) gpu.linked_peers = gpu.peers;
  }
  return gpus;
}

MachineModel::MachineModel(nlohmann::json description, const Machine& machine)
    : description_(std::move(description)),
      machine_(machine),
      caches_on_a_link_(static_cast<int>(given("/cache_link/caches", 1))),
      core_rate_(description_.at("core_gb_per_s").get<double>() * gb),
      link_latency_seconds_(description_.value("/socket_link/latency_ns"_json_pointer, 0.0) * 1e-9) {
  advance_to(0);
}

bool MachineModel::advance_to(double seconds) {
  const double before = std::exchange(seconds_, seconds);
  bool has_changed = false;
  for (const nlohmann::json& fault : description_["faults"]) {
    if (const double begin = fault.value("after_seconds", 0.0); begin <= before || begin > seconds) continue;
    has_changed = true;
    const auto weaken = [&](Part part, int one, int other = 0) {
      factors_.try_emplace({part, one, other}, 1).first->second *= fault.at("factor").get<double>();
    };
    if (fault.contains("node")) weaken(Part::node, fault["node"]);
    if (fault.contains("link")) weaken(Part::link, fault["link"].at(0), fault["link"].at(1));
    if (fault.contains("cpu")) weaken(Part::core, fault["cpu"]);
    if (fault.contains("gpu_memory")) weaken(Part::gpu_memory, fault["gpu_memory"]);
    if (fault.contains("multiprocessor"))
      weaken(Part::multiprocessor, fault.at("gpu"), fault["multiprocessor"]);
    for (const Direction direction : {outwards, inwards}) {
      if (fault.contains("gpu_host_link")) weaken(Part::host_link, fault["gpu_host_link"], direction);
      if (fault.contains("gpu_peer_link")) weaken(Part::peer_link, fault["gpu_peer_link"], direction);
    }
    if (!fault.contains("cache_of")) continue;
    for (const Part part : {Part::cache_reads, Part::cache_writes})
      weaken(part, cache_link_of(fault["cache_of"]));
  }
  return has_changed;
}

int MachineModel::cache_link_of(int cpu) const {
  if (machine_.find_cpu(cpu) == nullptr) refuse("the model has no CPU {}.", cpu);
  const int cache = machine_.last_cache_of(cpu);
  const auto before = std::count_if(machine_.caches.begin(), machine_.caches.begin() + std::max(cache, 0),
                                    [](const Cache& one) { return one.level >= 3; });
  return static_cast<int>(before) / caches_on_a_link_;
}

const nlohmann::json& MachineModel::memory_of(int node) const {
  return description_.at(machine_.node(node).kind == MemoryKind::hbm ? "hbm" : "dram");
}

double MachineModel::given(const char* pointer, double otherwise) const {
  return description_.value(nlohmann::json::json_pointer(pointer), otherwise);
}

double MachineModel::capacity_of(const Resource& resource) const {
  const auto given = [&](const char* pointer) { return this->given(pointer, HUGE_VAL) * gb; };
  const double factor = factors_.contains(resource) ? factors_.at(resource) : 1;
  switch (std::get<Part>(resource)) {
    case Part::core:
      return factor * core_rate_;
    case Part::node:
      return factor * memory_of(std::get<1>(resource)).at("gb_per_s").get<double>() * gb;
    case Part::link:
      return factor * given("/socket_link/gb_per_s");
    case Part::cache_reads:
      return factor * given("/cache_link/read_gb_per_s");
    case Part::cache_writes:
      return factor * given("/cache_link/write_gb_per_s");
    case Part::multiprocessor:
      return factor * given("/gpus/multiprocessor_gb_per_s");
    case Part::stream:
      return 1;  // a second in each second
    case Part::gpu_memory:
      return factor * given("/gpus/memory/gb_per_s");
    case Part::host_link:
    case Part::uplink:
      return factor * given("/gpus/host_link/gb_per_s");
    case Part::peer_link:
      return factor * given("/gpus/peer_link/gb_per_s");
  }
  __builtin_unreachable();
}

int MachineModel::socket_of(Place place) const {
  return machine_.socket_of(place.is_gpu ? description_["gpus"]["nodes"].at(place.id).get<int>() : place.id)
      .value_or(0);
}

std::vector<MachineModel::Resource> MachineModel::gpu_way(int gpu, Place place, bool reads) const {
  std::vector<Resource> way{{place.is_gpu ? Part::gpu_memory : Part::node, place.id, 0}};
  if (place == Place::gpu(gpu)) return way;
  const auto [from, to] = reads ? std::pair(place, Place::gpu(gpu)) : std::pair(Place::gpu(gpu), place);
  const bool is_switched = place.is_gpu && description_["gpus"].contains("peer_link");
  for (const auto& [end, direction] : {std::pair(from, outwards), std::pair(to, inwards)}) {
    if (!end.is_gpu) continue;
    way.emplace_back(is_switched ? Part::peer_link : Part::host_link, end.id, direction);
    if (!is_switched)
      way.emplace_back(Part::uplink, end.id / static_cast<int>(given("/gpus/host_link/gpus", 1)), direction);
  }
  if (!is_switched && socket_of(from) != socket_of(to))
    way.emplace_back(Part::link, socket_of(from), socket_of(to));
  return way;
}

double MachineModel::gpu_latency_seconds(int gpu, Place place) const {
  double ns =
      place.is_gpu ? given("/gpus/memory/latency_ns", 0) : memory_of(place.id).at("latency_ns").get<double>();
  for (const auto& [part, id, direction] : gpu_way(gpu, place, true)) {
    if (part == Part::host_link) ns += given("/gpus/host_link/latency_ns", 0);
    if (part == Part::peer_link && id == gpu) ns += given("/gpus/peer_link/latency_ns", 0);
    if (part == Part::link) ns += link_latency_seconds_ * 1e9;
  }
  return ns * 1e-9;
}

std::map<MachineModel::Resource, double> MachineModel::way_of(const Demand& demand) const {
  const Resource own = !demand.gpu ? Resource(Part::core, demand.unit, 0)
                                   : Resource(demand.is_stream ? Part::stream : Part::multiprocessor,
                                              *demand.gpu, demand.unit);
  const double own_rate = !demand.gpu        ? core_rate_
                          : demand.is_stream ? 1
                                             : given("/gpus/multiprocessor_gb_per_s", 0) * gb;
  std::map<Resource, double> way{
      {own, (demand.is_stream ? 0 : demand.memory_bytes) + demand.core_seconds * own_rate}};
  const auto pass = [&](std::optional<Place> place, bool reads) {
    if (!place) return;
    const double bytes = demand.memory_bytes * (reads ? 1 : demand.written_share);
    if (demand.gpu) {
      for (const Resource& resource : gpu_way(*demand.gpu, *place, reads)) way[resource] += bytes;
      return;
    }
    const int socket = machine_.find_cpu(demand.unit)->socket;
    const int far = machine_.socket_of(place->id).value_or(socket);
    way[{Part::node, place->id, 0}] += bytes;
    way[{reads ? Part::cache_reads : Part::cache_writes, cache_link_of(demand.unit), 0}] += bytes;
    if (far != socket) way[{Part::link, reads ? far : socket, reads ? socket : far}] += bytes;
  };
  pass(demand.source, true);
  pass(demand.destination, false);
  return way;
}

std::vector<double> MachineModel::rates_of(const std::vector<Demand>& demands) const {
  struct Use {
    double left = 0;
    double rising = 0;  // what its users take for each step of the common level
    std::vector<std::size_t> users;
  };
  std::map<Resource, Use> uses;
  std::vector<std::map<Resource, double>> ways;
  for (const Demand& demand : demands) {
    for (const auto& [resource, bytes] : ways.emplace_back(way_of(demand))) {
      Use& use = uses.contains(resource) ? uses[resource] : uses[resource] = {capacity_of(resource)};
      use.rising += bytes * demand.weight;
      use.users.push_back(ways.size() - 1);
    }
  }
  std::vector<double> rates(demands.size());
  for (double level = 0;;) {
    double step = HUGE_VAL;
    for (const auto& entry : uses)
      step = entry.second.rising > 1e-9 ? std::min(step, entry.second.left / entry.second.rising) : step;
    if (step == HUGE_VAL) return rates;
    level += step;
    std::set<std::size_t> stopped;
    for (auto& [resource, use] : uses) {
      const bool is_full = use.rising > 1e-9 && use.left / use.rising <= step + 1e-9 * level;
      use.left -= use.rising * step;
      if (is_full) stopped.insert(use.users.begin(), use.users.end());
    }
    for (const std::size_t user : stopped) {
      if (rates[user] > 0) continue;
      rates[user] = level * demands[user].weight;
      for (const auto& [resource, bytes] : ways[user]) uses[resource].rising -= bytes * demands[user].weight;
    }
  }
}

double MachineModel::latency_seconds(int cpu, int node, const std::vector<Demand>& traffic,
                                     const std::vector<double>& rates) const {
  std::map<Resource, double> used;
  for (std::size_t index = 0; index < traffic.size(); ++index) {
    for (const auto& [resource, bytes] : way_of(traffic[index])) used[resource] += bytes * rates[index];
  }
  double seconds = memory_of(node).at("latency_ns").get<double>() * 1e-9;
  double highest = 0;
  for (const auto& step : way_of({cpu, Place::node(node)})) {
    if (std::get<Part>(step.first) == Part::link) seconds += link_latency_seconds_;
    highest = std::max(highest, used[step.first] / capacity_of(step.first));
  }
  return seconds / (1 - 0.75 * std::pow(highest, 4));
}

}  // namespace xferbench
