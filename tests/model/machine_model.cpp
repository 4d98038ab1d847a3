#include "machine_model.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "utils/error.hpp"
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

MachineModel::MachineModel(nlohmann::json description, const Machine& machine)
    : description_(std::move(description)),
      machine_(machine),
      core_rate_(description_.at("core_gb_per_s").get<double>() * gb),
      link_latency_seconds_(description_.value("/socket_link/latency_ns"_json_pointer, 0.0) * 1e-9) {
  for (const nlohmann::json& fault : description_.value("faults", nlohmann::json::array())) {
    const auto weaken = [&](Part part, int one, int other = 0) {
      factors_.try_emplace({part, one, other}, 1).first->second *= fault.at("factor").get<double>();
    };
    if (fault.contains("node")) weaken(Part::node, fault["node"]);
    if (fault.contains("link")) weaken(Part::link, fault["link"].at(0), fault["link"].at(1));
    if (fault.contains("cpu")) weaken(Part::core, fault["cpu"]);
    if (!fault.contains("cache_of")) continue;
    for (const Part part : {Part::cache_reads, Part::cache_writes})
      weaken(part, last_cache_of(fault["cache_of"]));
  }
}

int MachineModel::last_cache_of(int cpu) const {
  if (machine_.find_cpu(cpu) == nullptr) refuse("the model has no CPU {}.", cpu);
  return machine_.last_cache_of(cpu);
}

const nlohmann::json& MachineModel::memory_of(int node) const {
  return description_.at(machine_.node(node).kind == MemoryKind::hbm ? "hbm" : "dram");
}

double MachineModel::capacity_of(const Resource& resource) const {
  const auto given = [&](const char* pointer) {
    return description_.value(nlohmann::json::json_pointer(pointer), HUGE_VAL) * gb;
  };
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
  }
  __builtin_unreachable();
}

std::map<MachineModel::Resource, double> MachineModel::way_of(const Demand& demand) const {
  const int socket = machine_.find_cpu(demand.cpu)->socket;
  std::map<Resource, double> way{
      {{Part::core, demand.cpu, 0}, demand.memory_bytes + demand.core_seconds * core_rate_}};
  const auto pass = [&](std::optional<int> node, bool reads) {
    if (!node) return;
    const int far = machine_.socket_of(*node).value_or(socket);
    const double bytes = demand.memory_bytes * (reads ? 1 : demand.written_share);
    way[{Part::node, *node, 0}] += bytes;
    way[{reads ? Part::cache_reads : Part::cache_writes, last_cache_of(demand.cpu), 0}] += bytes;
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
  for (const auto& step : way_of({cpu, node})) {
    if (std::get<Part>(step.first) == Part::link) seconds += link_latency_seconds_;
    highest = std::max(highest, used[step.first] / capacity_of(step.first));
  }
  return seconds / (1 - 0.75 * std::pow(highest, 4));
}

}  // namespace xferbench
