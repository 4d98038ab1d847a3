#include "perftest/analysis/host_parts.hpp"

#include "perftest/analysis/ladder.hpp"
#include "perftest/analysis/survey_step.hpp"
#include "utils/lists.hpp"

namespace xferbench {
namespace {

// A hot point reuses its buffers, but those may be too large to stay. Unknown caches hold anything.
bool outgrows_caches(const Entry& point, const Json& machine) {
  double cache_bytes = 0;
  for (const Json& cache : member(machine, key::caches)) {
    if (member(cache, key::bytes).is_number() && member(cache, key::count).is_number())
      cache_bytes += cache[key::bytes].get<double>() * cache[key::count].get<double>();
  }
  const double moved_bytes =
      static_cast<double>(point.count(key::size_bytes)) * static_cast<double>(point.count(key::blocks));
  return cache_bytes > 0 && point.number(key::working_set_bytes).value_or(moved_bytes) > cache_bytes;
}

}  // namespace

std::vector<HostPart> parts_of(const Entry& point, const Entry& flow, const Workload& workload,
                               const Json& machine) {
  const bool is_latency = workload.unit.name == latency_unit.name;
  const std::string quantity = is_latency ? "latency" : "bandwidth";
  std::vector<HostPart> parts{{1, quantity}, {9, workload.series}};
  // A lost channel shows only where the memory is saturated.
  if (runs_all_cores(survey_step_of(point.fields))) parts.push_back({8, "all cores at once"});
  const bool has_node = flow.id(key::src_node) || flow.id(key::dst_node);
  const bool joins_gpus =
      flow.id(key::src_gpu) && flow.id(key::dst_gpu) && flow.id(key::src_gpu) != flow.id(key::dst_gpu);
  for (const Key key : {key::gpu, key::src_gpu, key::dst_gpu}) {
    if (!flow.id(key)) continue;
    append_once(parts, {7, "GPU " + flow.text(key)});
    append_once(parts, {7, (has_node     ? "the host link of GPU "
                            : joins_gpus ? "the peer links of GPU "
                                         : "the memory of GPU ") +
                               flow.text(key)});
  }
  const std::string cores = flow.id(key::gpu) ? "" : flow.text(key::cpu_node);
  if (!cores.empty()) parts.push_back({6, "the cores of node " + cores});
  const std::string level = point.text(key::level);
  const bool stays_in_caches = (point.text(key::cache) == "hot" && !outgrows_caches(point, machine)) ||
                               point.text(key::mode) == "pairs" ||
                               (!level.empty() && level != memory_level_name);
  if (stays_in_caches) {
    parts.push_back({3, "the caches"});
    return parts;
  }
  if (const std::string kind = point.text(key::memory_type); kind == "dram" || kind == "hbm") {
    const std::string shown = kind == "dram" ? "DRAM" : "HBM";
    parts.insert(parts.end(), {{2, shown}, {3, shown + " " + quantity}});
  }
  const std::string from = flow.text(key::src_node);
  const std::string to = flow.text(key::dst_node);
  for (const std::string& node : {from, to}) {
    if (node.empty()) continue;
    append_once(parts, {4, "node " + node});
    if (is_latency) continue;
    append_once(parts, {5, "the bandwidth of node " + node});
    // A route from afar may be limited by its link, and then hides a lost channel.
    if (from.empty() || to.empty() || from == to) append_once(parts, {7, "transfers within node " + node});
  }
  if (!from.empty() && !is_latency) parts.push_back({7, "reads from node " + from});
  if (!to.empty() && !is_latency) parts.push_back({7, "writes to node " + to});
  return parts;
}

}  // namespace xferbench
