#include "perftest/commands/flows/flow_findings.hpp"

#include <map>

#include "perftest/analysis/figures.hpp"
#include "perftest/analysis/wording.hpp"
#include "utils/lists.hpp"
#include "utils/text.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

bool is_slowed(const RecordedFlow& flow) {
  return is_below(exact(1.05), figure_at(flow, key::slowdown).value_or(Figure{}));
}

// What a flow could be sharing: "source node 16 hbm" is a role and a thing.
using Resource = std::pair<std::string, std::string>;

// The links of the GPUs that its bytes leave and enter, each in that direction.
std::vector<Resource> gpu_links_of(const RecordedFlow& flow, const Machine& machine, int mover) {
  std::vector<Resource> links;
  for (const bool reads : {true, false}) {
    const std::optional<int> other = flow.id(reads ? key::src_gpu : key::dst_gpu);
    if (other == mover || (!other && !(reads ? flow.source_node() : flow.destination_node()))) continue;
    for (const auto& [index, leaves] : {std::pair(std::optional(mover), !reads), std::pair(other, reads)}) {
      if (!index || *index >= std::ssize(machine.gpus)) continue;
      const Gpu& gpu = machine.gpus[*index];
      const char* way = leaves ? "from" : "to";
      const bool is_direct = other && contains(machine.gpus.at(mover).linked_peers, *other);
      links.emplace_back("", fmt::format("the {} link {} GPU {}", is_direct ? "peer" : "host", way, *index));
      std::vector<int> neighbours;
      for (const Gpu& one : machine.gpus) {
        if (!is_direct && !gpu.uplink.empty() && one.uplink == gpu.uplink) neighbours.push_back(one.index);
      }
      if (neighbours.size() > 1 && !(other && contains(neighbours, *other) && contains(neighbours, mover)))
        links.emplace_back("", fmt::format("the uplink {} GPUs {}", way, format_ids(neighbours)));
    }
  }
  return links;
}

std::vector<Resource> resources_of(const RecordedFlow& flow, const Record& record, const Machine& machine) {
  const auto of_host = [&](const std::string& host) { return record.host_count() > 1 ? " of " + host : ""; };
  const auto memory = [&](Key end, int node) {
    const std::string host = host_of_end(flow, end);
    return fmt::format("node {} {}{}", node, kind_of_node(record, host, node), of_host(host));
  };
  std::vector<Resource> used;
  if (const auto node = flow.source_node()) used.emplace_back("source ", memory(key::from_pe, *node));
  if (const auto node = flow.destination_node()) used.emplace_back("destination ", memory(key::to_pe, *node));
  for (const Resource& end : std::vector(used)) append_once(used, {"", end.second});
  if (const std::optional<int> mover = flow.id(key::gpu)) {
    for (const Key end : {key::src_gpu, key::dst_gpu}) {
      if (flow.id(end))
        append_once(
            used, {"", fmt::format("the memory of GPU {}{}", flow.text(end), of_host(flow.text(key::host)))});
    }
    for (const Resource& link : gpu_links_of(flow, machine, *mover))
      append_once(used, {"", link.second + of_host(flow.text(key::host))});
  } else {
    used.emplace_back("",
                      fmt::format("the cores of node {}{}", flow.cpu_node(), of_host(flow.text(key::host))));
  }
  if (flow.at(key::crosses_sockets) == true) used.emplace_back("", "the way between sockets");
  if (host_of_end(flow, key::from_pe) != host_of_end(flow, key::to_pe)) used.emplace_back("", "the network");
  return used;
}

std::string shared_end_text(const RecordedPoint& point, const Record& record,
                            const std::vector<std::size_t>& slowed) {
  const std::vector<RecordedFlow>& flows = point.flows;
  if (std::any_of(slowed.begin(), slowed.end(),
                  [&](std::size_t flow) { return flows[flow].at(key::shares_cores) == true; }))
    return "Cores are shared, so this says nothing of the memory.";
  const Machine machine = record.machine();
  if (record.host_count() == 1 && machine.nodes.size() == 1 && machine.gpus.empty())
    return "All flows use the machine's one node, so they all share its memory.";
  std::map<Resource, std::size_t> users;
  std::map<Resource, std::size_t> slowed_users;
  std::vector<std::string> links;
  for (std::size_t flow = 0; flow < flows.size(); ++flow) {
    if (const std::optional<int> mover = flows[flow].id(key::gpu)) {
      for (const Resource& link : gpu_links_of(flows[flow], machine, *mover)) append_once(links, link.second);
    }
    for (const Resource& resource : resources_of(flows[flow], record, machine)) {
      ++users[resource];
      slowed_users[resource] += contains(slowed, flow) ? 1 : 0;
    }
  }
  std::vector<std::string> common;
  std::vector<std::string> named;
  for (const Resource& resource : resources_of(flows[slowed.front()], record, machine)) {
    const auto& [role, thing] = resource;
    if (slowed_users[resource] < slowed.size() || users[resource] < 2 ||
        (role.empty() && contains(named, thing)))
      continue;
    named.push_back(thing);
    const std::size_t others = users[resource] - slowed.size();
    common.push_back(role + thing +
                     (others == 0 ? "" : fmt::format(" (with {})", count_of(others, "other flow"))));
  }
  if (!common.empty()) return fmt::format("In common: {}.", join(common, "; "));
  // Several groups may each share a thing of their own.
  constexpr std::size_t most_named = 6;
  for (const auto& [resource, count] : users) {
    if (resource.first.empty() && count > 1 && slowed_users[resource] == count)
      common.push_back(resource.second);
  }
  if (common.empty() || machine.gpus.empty()) return "They share no source or destination.";
  // Links first, since they are narrower than the memory behind them.
  std::ranges::stable_sort(common, {}, [&](const std::string& thing) { return !contains(links, thing); });
  return fmt::format(
      "Some of them share each of these: {}{}.", join(first_of(common, most_named), "; "),
      common.size() > most_named ? fmt::format("; and {} more", common.size() - most_named) : "");
}

Finding slowdown_finding(const RecordedPoint& point, const Record& record) {
  const std::vector<RecordedFlow>& flows = point.flows;
  std::vector<std::size_t> slowed;
  std::vector<double> factors;
  double most_possible = 0;
  for (std::size_t index = 0; index < flows.size(); ++index) {
    const Figure slowdown = figure_at(flows[index], key::slowdown).value_or(Figure{});
    if (!slowdown.interval)
      return remark("few_samples", "The flows have too few samples alone to show a slowdown.");
    most_possible = std::max(most_possible, slowdown.interval->high);
    // Against a borrowed figure, a flow that is slow by itself would pass for a slowed one.
    const std::size_t lender = flows[index].count(key::alone_as) - 1;
    if (!is_slowed(flows[index]) || (lender < flows.size() && !is_slowed(flows[lender]))) continue;
    slowed.push_back(index);
    factors.push_back(slowdown.value);
  }
  if (slowed.empty())
    return remark(
        "no_slowdown",
        fmt::format(
            "The others slow no flow clearly by over 5%. Noise could hide a slowdown of up to {:.2f} times.",
            most_possible));
  const auto [least, most] = std::minmax_element(factors.begin(), factors.end());
  const std::vector<std::string> range =
      without_repeats<std::string>({format_figure(*least), format_figure(*most)});
  const std::string which =
      slowed.size() == 1 ? fmt::format("Flow {} ({}) is", slowed[0] + 1, flows[slowed[0]].text(key::name))
      : slowed.size() == flows.size() ? fmt::format("All {} flows are", slowed.size())
                                      : fmt::format("{} of {} flows are", slowed.size(), flows.size());
  return remark("slowdown", fmt::format("{} {} times slower than alone. {}", which, join(range, " to "),
                                        shared_end_text(point, record, slowed)));
}

Finding slowest_finding(const std::vector<RecordedFlow>& flows) {
  const auto [slowest, fastest] = std::minmax_element(
      flows.begin(), flows.end(), [](const RecordedFlow& left, const RecordedFlow& right) {
        return left.figure.value < right.figure.value;
      });
  return remark(
      "slowest_flow",
      fmt::format("The slowest flow is {} ({}), at {}{}.", slowest - flows.begin() + 1,
                  slowest->text(key::name), format_estimate(slowest->figure, "GB/s"),
                  is_worse(slowest->figure, fastest->figure)
                      ? fmt::format("; the fastest has {}", format_estimate(fastest->figure, "GB/s"))
                      : ", which is within noise of the others"));
}

Findings relay_findings(const RecordedPoint& point) {
  const Sampled* direct = point.find_secondary(Secondary::direct);
  if (direct == nullptr) return {};
  const auto verdict = [](const Figure& ratio, const char* better, const char* worse, const char* unknown) {
    return !differs_from_one(ratio) ? unknown : ratio.value > 1 ? better : worse;
  };
  const auto alone = [](const RecordedFlow& flow) {
    return secondary_figure(flow, Secondary::alone).value_or(Figure{});
  };
  Findings findings;
  const RecordedFlow& best = *std::max_element(point.flows.begin() + 1, point.flows.end(),
                                               [&](const RecordedFlow& one, const RecordedFlow& other) {
                                                 return alone(one).value < alone(other).value;
                                               });
  if (alone(point.flows.front()).value > 0 && alone(best).value > 0) {
    const Figure ratio = ratio_of(alone(best), alone(point.flows.front()));
    findings.push_back(remark(
        "relay_alone",
        fmt::format("Alone, the relay through PE {} {} the direct route on as many of PE 0's cores: {}.",
                    best.at(key::delivers) == true ? best.pe() : best.peer(),
                    verdict(ratio, "beats", "is slower than", "is within noise of"), format_change(ratio))));
  }
  const std::vector<Draw> gains = ratios_by_round(point.figure.samples, direct->samples);
  if (gains.empty()) return findings;
  const Figure gain = median_of(gains).around(point.figure.value / direct->value);
  findings.push_back(
      remark("relay", fmt::format("Relaying {} the direct route: all routes at once deliver {}, and the "
                                  "direct one on all PE 0's cores {}: {}.",
                                  verdict(gain, "adds to", "takes from", "does not clearly add to"),
                                  format_estimate(point.figure, "GB/s"), format_estimate(*direct, "GB/s"),
                                  format_change(gain))));
  return findings;
}

}  // namespace

Findings flow_findings(const RecordedPoint& point, const Record& record) {
  if (point.flows.size() < 2) return {};
  Findings findings = relay_findings(point);
  findings.push_back(slowest_finding(point.flows));
  findings.push_back(slowdown_finding(point, record));
  return findings;
}

}  // namespace xferbench
