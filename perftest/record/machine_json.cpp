#include "perftest/record/machine_json.hpp"

#include <algorithm>
#include <cstdlib>

#include "utils/lists.hpp"
#include "utils/text.hpp"

namespace xferbench {
namespace {

Json node_json(const Machine& machine, const Node& node) {
  Json distances = Json::object();
  for (const auto& [id, distance] : node.distances) distances[std::to_string(id)] = distance;
  const auto socket = machine.socket_of(node.id);
  const auto nearest_hbm = node.cpus.empty() ? std::nullopt : machine.nearest(node.id, MemoryKind::hbm);
  return {{"id", node.id},
          {"cpus", sorted(node.cpus)},
          {"bytes", node.bytes},
          {"kind", name_of(node.kind)},
          {"why", node.why},
          {"assumed", node.kind_assumed},
          {"allowed", node.allowed},
          {"system", node.is_system},
          {"cores", machine.cores_of(node.cpus).size()},
          {"socket", socket ? Json(*socket) : Json()},
          {"local_to", node.local_to},
          {"nearest_hbm", nearest_hbm ? Json(*nearest_hbm) : Json()},
          {"distances", distances},
          {"rated_mib_per_s", node.rated_mib_per_s}};
}

Json caches_json(const Machine& machine) {
  Json caches = Json::array();
  for (const auto& [cache, count] : machine.cache_counts())
    caches.push_back({{"level", cache.level}, {"bytes", cache.bytes}, {"count", count}});
  return caches;
}

int id_of(const Json& number) {
  return number.is_number() && number >= 0 && number <= 1 << 20 ? number.get<int>() : -1;
}

std::uint64_t amount_of(const Json& number) {
  return number.is_number() && number >= 0 && number < 1e18 ? number.get<std::uint64_t>() : 0;
}

Node node_from(const Json& json) {
  Node node{.id = id_of(member(json, "id")),
            .socket = id_of(member(json, "socket")),
            .is_system = member(json, "system") == true,
            .allowed = member(json, "allowed") != false,
            .bytes = amount_of(member(json, "bytes")),
            .rated_mib_per_s = amount_of(member(json, "rated_mib_per_s")),
            .kind_assumed = member(json, "assumed") == true};
  for (const Json& cpu : member(json, "cpus")) node.cpus.push_back(id_of(cpu));
  for (const Json& other : member(json, "local_to")) node.local_to.push_back(id_of(other));
  for (const auto& distance : member(json, "distances").items())
    node.distances[static_cast<int>(std::strtol(distance.key().c_str(), nullptr, 10))] =
        id_of(distance.value());
  for (const MemoryKind kind : {MemoryKind::hbm, MemoryKind::other}) {
    if (text_at(json, "kind") == name_of(kind)) node.kind = kind;
  }
  return node;
}

}  // namespace

Json machine_json(const Machine& machine) {
  std::vector<int> slow_cpus;
  for (const Cpu& cpu : machine.cpus) {
    if (cpu.is_slow) slow_cpus.push_back(cpu.id);
  }
  Json nodes = Json::array();
  for (const Node& node : machine.nodes) nodes.push_back(node_json(machine, node));
  Json json{{"host", machine.host},
            {"cpu_model", machine.cpu_model},
            {"architecture", machine.architecture},
            {"os", machine.os},
            {"cores", machine.cores_of(machine.cpu_ids()).size()},
            {"threads", machine.cpus.size()},
            {"slow_cpus", slow_cpus},
            {"line_bytes", machine.line_bytes},
            {"caches", caches_json(machine)},
            {"nodes", nodes}};
  std::vector<std::string> models;
  for (const Gpu& gpu : machine.gpus) {
    append_once(models, gpu.name);
    json["gpus"].push_back({{"index", gpu.index},
                            {"name", gpu.name},
                            {"bytes", gpu.bytes},
                            {"multiprocessors", gpu.multiprocessors},
                            {"address", gpu.address},
                            {"node", gpu.node < 0 ? Json() : Json(gpu.node)},
                            {"link", text_or_null(gpu.link)},
                            {"link_remark", text_or_null(gpu.link_remark)}});
  }
  if (!models.empty()) json["gpu_model"] = join(sorted(models), " and ");
  return json;
}

Machine machine_from(const Json& json) {
  Machine machine{.host = text_at(json, "host"),
                  .cpu_model = text_at(json, "cpu_model"),
                  .architecture = text_at(json, "architecture"),
                  .os = text_at(json, "os"),
                  .line_bytes = amount_of(member(json, "line_bytes"))};
  for (const Json& node : member(json, "nodes")) machine.nodes.push_back(node_from(node));
  for (const Json& kind : member(json, "caches"))
    machine.caches.insert(machine.caches.end(),
                          static_cast<std::size_t>(std::max(id_of(member(kind, "count")), 0)),
                          {id_of(member(kind, "level")), amount_of(member(kind, "bytes"))});
  return machine;
}

}  // namespace xferbench
