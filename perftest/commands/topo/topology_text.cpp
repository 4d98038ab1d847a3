#include "perftest/commands/topo/topology_text.hpp"

#include <fmt/format.h>

#include <set>
#include <tuple>

#include "perftest/report/table.hpp"
#include "utils/lists.hpp"
#include "utils/text.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

std::string caches_line(const Machine& machine) {
  std::vector<std::string> parts;
  for (const auto& [cache, count] : machine.cache_counts()) {
    parts.push_back(fmt::format("L{} {} x {}", cache.level, count, format_size(cache.bytes)));
  }
  return parts.empty() ? "unknown" : join(parts, ", ");
}

// One row stands for nodes that differ only in their numbers.
std::vector<std::vector<const Node*>> rows_of(const Machine& machine, bool condensed) {
  const auto traits = [&](const Node& node) {
    return std::tuple(node.why, node.allowed, node.is_system, node.cpus.size(), machine.socket_of(node.id),
                      (node.bytes + gib / 2) / gib);
  };
  std::vector<std::vector<const Node*>> rows;
  for (const Node& node : machine.nodes) {
    if (!condensed || rows.empty() || traits(*rows.back().front()) != traits(node)) rows.emplace_back();
    rows.back().push_back(&node);
  }
  return rows;
}

std::string nodes_table(const Machine& machine, bool condensed) {
  Table table({{"Node", to_the_left},
               {"Socket"},
               {"Kind", to_the_left},
               {condensed ? "Memory each" : "Memory"},
               {condensed ? "Cores each" : "Cores"},
               {"CPUs", to_the_left},
               {"Beside", to_the_left},
               {"Why", to_the_left}});
  for (const auto& row : rows_of(machine, condensed)) {
    std::vector<int> ids;
    std::vector<int> cpus;
    std::vector<int> beside;
    for (const Node* node : row) {
      ids.push_back(node->id);
      cpus.insert(cpus.end(), node->cpus.begin(), node->cpus.end());
      if (!node->has_cores) beside.insert(beside.end(), node->local_to.begin(), node->local_to.end());
    }
    const Node& node = *row.front();
    const auto socket = machine.socket_of(node.id);
    table.add_row({format_ids(ids), socket ? std::to_string(*socket) : "-", name_of(node.kind),
                   format_size(node.bytes), machine.cores_of(node.cpus).size(),
                   node.has_cores && cpus.empty() ? "none allowed" : format_ids(sorted(cpus)),
                   format_ids(without_repeats(beside)),
                   node.why + (node.is_system ? "; a system node, which defaults avoid" : "") +
                       (node.allowed || node.bytes == 0 ? "" : "; memory not allowed") +
                       (node.side_cache_bytes == 0
                            ? ""
                            : fmt::format("; behind {} of cache", format_size(node.side_cache_bytes)))});
  }
  return table.text();
}

std::string distance_matrix(const Machine& machine) {
  std::vector<Table::Column> columns{{"from \\ to"}};
  for (const Node& node : machine.nodes) columns.push_back({std::to_string(node.id)});
  Table table(columns);
  for (const Node& from : machine.nodes) {
    std::vector<std::string> row{std::to_string(from.id)};
    for (const Node& to : machine.nodes) {
      const auto distance = machine.distance(from.id, to.id);
      row.push_back(distance ? std::to_string(*distance) : "-");
    }
    table.add_row(row);
  }
  return "Distances\n" + table.text(1);
}

std::string distance_summary(const Machine& machine) {
  std::map<std::pair<Reach, MemoryKind>, std::set<int>> distances;
  for (const int from : machine.cpu_nodes()) {
    for (const auto& [to, distance] : machine.node(from).distances) {
      distances[{machine.reach(from, to), machine.node(to).kind}].insert(distance);
    }
  }
  Table table({{"", to_the_left}, {"", to_the_left}});
  for (const auto& [route, values] : distances) {
    table.add_row({fmt::format("{} {}", name_of(route.first), name_of(route.second)),
                   format_ids({values.begin(), values.end()})});
  }
  return "Distances from the cores (--verbose gives every node and pair)\n" + table.text();
}

}  // namespace

std::string topology_text(const Machine& machine, bool verbose) {
  const bool condensed = !verbose && machine.nodes.size() > 8;
  std::set<int> sockets;
  std::vector<int> homeless;
  std::vector<int> slow;
  for (const Cpu& cpu : machine.cpus) {
    sockets.insert(cpu.socket);
    if (cpu.node < 0) homeless.push_back(cpu.id);
    if (cpu.is_slow) slow.push_back(cpu.id);
  }
  Table facts({{"", to_the_left}, {"", to_the_left}});
  facts.add_row({"Allowed", fmt::format("{}, {}, {}", count_of(sockets.size(), "socket"),
                                        count_of(machine.cores_of(machine.cpu_ids()).size(), "core"),
                                        count_of(machine.cpus.size(), "thread"))});
  if (!slow.empty() && slow.size() < machine.cpus.size()) {
    facts.add_row(
        {"Kinds", fmt::format("CPUs {} are fast; {} are slower, and defaults avoid them",
                              format_ids(machine.fastest_of(machine.cpu_ids())), format_ids(slow))});
  }
  facts.add_row({"Caches", caches_line(machine)});
  facts.add_row({"Memory", "nodes " + machine.describe_memory()});
  if (!homeless.empty())
    facts.add_row(
        {"Unused", fmt::format("CPUs {}, whose nodes are not in the topology", format_ids(homeless))});
  std::string text = fmt::format("{}: {}\n{}\n{}", machine.file.empty() ? machine.host : machine.file,
                                 machine.cpu_model, facts.text(), nodes_table(machine, condensed));
  if (machine.nodes.size() > 1) {
    text += "\n" + (machine.nodes.front().distances.empty() ? "Firmware gives no distances.\n"
                    : condensed                             ? distance_summary(machine)
                                                            : distance_matrix(machine));
  }
  if (std::any_of(machine.nodes.begin(), machine.nodes.end(),
                  [](const Node& node) { return node.kind_assumed; })) {
    text +=
        "\nHBM is assumed: without a rating it looks like CXL memory. `xferbench matrix` tells them apart,\n"
        "and --hbm-nodes settles it.\n";
  }
  Table gpus({{"GPU"},
              {"Name", to_the_left},
              {"Memory"},
              {"Multiprocessors"},
              {"Node"},
              {"Address", to_the_left},
              {"Link", to_the_left}});
  for (const Gpu& gpu : machine.gpus)
    gpus.add_row({gpu.index, gpu.name, format_size(gpu.bytes), gpu.multiprocessors,
                  gpu.node < 0 ? "" : std::to_string(gpu.node), gpu.address, gpu.link});
  if (!gpus.empty()) text += "\n" + gpus.text();
  if (!machine.left_out_nodes.empty()) text += machine.advice_on_left_out_nodes() + "\n";
  return text;
}

}  // namespace xferbench
