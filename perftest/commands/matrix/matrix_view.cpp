#include <fmt/format.h>

#include <map>
#include <set>

#include "perftest/analysis/figures.hpp"
#include "perftest/commands/matrix/matrix.hpp"
#include "perftest/plan/point.hpp"
#include "perftest/report/point_table.hpp"
#include "perftest/report/table.hpp"
#include "utils/lists.hpp"
#include "utils/text.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

// Those that every measured point has say nothing of a route, and the notes give them once.
std::vector<std::string> common_marks(const Record& record) {
  std::optional<std::vector<std::string>> common;
  for (const RecordedPoint& point : record.points) {
    if (!point.ok()) continue;
    std::vector<std::string> own;
    for (const Warning& one : point.warnings) {
      if (one.mark != noisy_mark && (!common || contains(*common, one.mark))) own.push_back(one.mark);
    }
    common = own;
  }
  return common.value_or(std::vector<std::string>());
}

MatrixCell cell_of(const RecordedPoint& point, const std::vector<std::string>& unsaid) {
  const RecordedFlow& flow = point.flows.front();
  MatrixCell cell{point.text(key::test),        route_of(point, flow), point.blocks(), point.figure, {},
                  streams_through_memory(point)};
  for (const Warning& one : point.warnings) {
    if (!contains(unsaid, one.mark)) append_once(cell.marks, one.mark);
  }
  return cell;
}

// Every axis but test, route and blocks.
std::string route_setting(const RecordedPoint& point) {
  const std::string engine = point.text(key::engine);
  std::string text = fmt::format("{} {}, {}", format_size(point.size_bytes()), point.text(key::datatype),
                                 point.text(key::cache));
  if (engine != "direct") text += ", engine " + engine_label(engine);
  if (engine == "direct" || point.number(key::helpers)) text += ", kernel " + point.text(key::kernel);
  if (point.depends_on(key::ub_kib)) text += fmt::format(", UB {} KiB", point.count(key::ub_kib));
  return point.count(key::batch) == 0 ? text : fmt::format("{}, batch {}", text, point.count(key::batch));
}

// Texts by row node, then by column node.
struct Sheet {
  std::string corner;
  std::map<int, std::map<int, std::string>> cells;
};

Section sheet_section(const Machine& machine, const std::string& title, const Sheet& sheet) {
  std::set<int> nodes;
  for (const auto& row : sheet.cells) {
    for (const auto& cell : row.second) nodes.insert(cell.first);
  }
  Table table({{sheet.corner}});
  std::vector<std::string> kinds{""};
  for (const int node : nodes) {
    table.add_column({fmt::format("{} ", node)});
    kinds.push_back(fmt::format("{} ", name_of(machine.node(node).kind)));
  }
  table.add_row(kinds);
  for (const auto& [node, cells] : sheet.cells) {
    std::vector<std::string> row{std::to_string(node)};
    for (const int column : nodes) row.push_back(cells.contains(column) ? cells.at(column) : "");
    table.add_row(row);
  }
  return {title, table, {}, 1};
}

Header matrix_header(const Plan& plan, bool /*verbose*/) {
  if (plan.uses(&EngineKind::uses_gpu)) return {transfer_facts(plan), {}};
  const Machine& machine = plan.cluster.hosts.front().machine;
  std::map<int, std::vector<int>> cpus_by_node;
  std::map<int, std::set<int>> near_nodes;
  for (const auto& point : plan.series.front().points) {
    const Placement& placement = *point->placement;
    const Flow& flow = placement.profiled();
    const int row = placement.locations[flow.pe].cpu_node;
    if (point->copying_cpus(flow).size() > cpus_by_node[row].size())
      cpus_by_node[row] = point->copying_cpus(flow);
    if (traits_of(flow.operation).copies)
      near_nodes[row].insert(traits_of(flow.operation).pulls ? placement.destination_node(flow)
                                                             : placement.source_node(flow));
  }
  Table table({{"CPU node"},
               {"CPUs", to_the_left},
               {"Other end of each copy", to_the_left},
               {"Reference (*)", to_the_left}});
  for (const auto& [node, cpus] : cpus_by_node) {
    const auto dram = machine.nearest(node, MemoryKind::dram);
    const std::set<int>& near = near_nodes[node];
    table.add_row({node, cpus_text(cpus),
                   near.empty()       ? ""
                   : near.size() == 1 ? machine.describe_node(*near.begin())
                                      : "nodes " + format_ids({near.begin(), near.end()}),
                   dram ? machine.describe_node(*dram) : "none: no DRAM"});
  }
  return {transfer_facts(plan), {"", table}};
}

Table matrix_csv(const Record& series) {
  const auto kind_column = [machine = series.machine()](const char* title, Key end) {
    return PointColumn{title, [machine, end](const RecordedPoint&, const RecordedFlow& flow) {
                         const Node* node = machine.find_node(flow.id(end).value_or(-1));
                         return node == nullptr ? "" : name_of(node->kind);
                       }};
  };
  std::vector<PointColumn> columns{{"Test", key::test},
                                   {"DataType", key::datatype},
                                   {"Cache", key::cache},
                                   engine_column(),
                                   {"Batch", key::batch},
                                   {"Kernel", key::kernel},
                                   {"KernelUsed", key::kernel_used},
                                   flow_column("CpuNode", key::cpu_node),
                                   flow_column("SrcNode", key::src_node),
                                   flow_column("DstNode", key::dst_node),
                                   kind_column("SrcKind", key::src_node),
                                   kind_column("DstKind", key::dst_node),
                                   {"DataSize/B", key::size_bytes},
                                   {"Blocks", key::blocks},
                                   {"UBsize/KB", key::ub_kib}};
  if (is_bandwidth(series.points.front())) {
    columns.emplace_back("Bandwidth/GB/s (1000)", key::gb_per_s);
  } else {
    columns.insert(columns.end(), {{"Latency/ns", key::latency_ns}, {"LatencyP99/ns", key::latency_p99_ns}});
  }
  if (series.points.front().flows.front().id(key::gpu))
    columns.insert(columns.end(), {flow_column("Gpu", key::gpu), flow_column("SrcGpu", key::src_gpu),
                                   flow_column("DstGpu", key::dst_gpu)});
  columns.emplace_back("Spread", key::spread);
  return point_table(series, columns);
}

// Labelled matrices at the largest block count, or at each if `verbose`.
std::vector<Section> matrices_of(const Record& record, const Machine& machine, bool verbose) {
  const bool full = member(record.head, key::full) == true;
  std::map<int, std::uint64_t> widest;  // by row
  for (const RecordedPoint& point : record.points)
    widest[point.flows.front().cpu_node()] = std::max(widest[point.flows.front().cpu_node()], point.blocks());
  const bool are_rows_alike = std::all_of(
      widest.begin(), widest.end(), [&](const auto& row) { return row.second == widest.begin()->second; });
  const std::vector<std::string> common = common_marks(record);
  std::vector<std::string> titles;
  std::map<std::string, Sheet> sheets;
  std::map<std::string, std::size_t> skipped;
  std::vector<std::string> marks;
  for (const RecordedPoint& point : record.points) {
    if (point.status == Status::skipped) ++skipped[point.reason];
    MatrixCell cell = cell_of(point, common);
    const int row = cell.route.cpu_node;
    const int source = point.flows.front().source_node().value_or(0);
    const int destination = point.flows.front().destination_node().value_or(0);
    const bool is_noisy = std::erase(cell.marks, noisy_mark) > 0;
    for (const std::string& mark : cell.marks) append_once(marks, mark);
    const bool put = !traits_of(test_named(cell.test)->operation).pulls;
    const int near = put ? source : destination;
    const int far = put ? destination : source;
    // The rest serve only the findings.
    if ((!verbose && cell.blocks != widest[row]) || (!full && near != fastest_local_node(machine, row)))
      continue;
    const std::string title = fmt::format(
        "{}{}, {}: {}, {}", cell.test, full ? fmt::format(" by node {}'s cores", row) : "", point.unit.name,
        route_setting(point), are_rows_alike ? count_of(cell.blocks, "block") : "all the cores of each row");
    append_once(titles, title);
    Sheet& sheet = sheets[title];
    sheet.corner = full ? "from \\ to" : put ? "cores \\ to" : "cores \\ from";
    const bool is_reference = machine.nearest(row, MemoryKind::dram) == far && (!full || near == far);
    sheet.cells[full ? source : row][full ? destination : far] =
        fmt::format("{}{}{}{}", is_reference ? "*" : "",
                    point.status == Status::failed ? "FAILED" : figure_cell(point).shown, is_noisy ? "~" : "",
                    !cell.marks.empty() ? "!"
                    : is_noisy          ? ""
                                        : " ");
  }
  std::vector<Section> sections;
  sections.reserve(titles.size());
  for (const std::string& title : titles) sections.push_back(sheet_section(machine, title, sheets[title]));
  if (sections.empty()) sections.emplace_back();
  std::vector<std::string>& notes = sections.back().notes;
  notes.push_back("* the cores' own DRAM   ~ noisy   - skipped" +
                  (marks.empty() ? "" : "   ! " + join(marks, ", or ")));
  if (!common.empty()) notes.push_back(fmt::format("Every figure is marked: {}.", join(common, ", ")));
  for (const auto& [reason, count] : skipped)
    notes.push_back(fmt::format("Skipped {}: {}.", count_of(count, "point"), reason));
  return sections;
}

Conclusions conclude_matrix(const Record& record, bool verbose) {
  if (record.points.front().flows.front().id(key::gpu)) return conclude_gpu_matrix(record);
  const Machine machine = record.machine();
  Conclusions found{matrices_of(record, machine, verbose)};
  const std::vector<std::string> common = common_marks(record);
  std::set<std::string> settings;
  std::vector<std::pair<std::string, std::string>> groups;
  std::map<std::pair<std::string, std::string>, std::vector<MatrixCell>> cells;
  for (const RecordedPoint& point : record.points) {
    if (!point.ok()) continue;
    // Reads and writes are each ranked by themselves.
    const bool copies = traits_of(test_named(point.text(key::test))->operation).copies;
    const std::pair<std::string, std::string> group{route_setting(point),
                                                    copies ? "" : point.text(key::test)};
    settings.insert(group.first);
    append_once(groups, group);
    cells[group].push_back(cell_of(point, common));
  }
  std::set<std::string> said;
  for (const auto& group : groups) {
    std::vector<std::string> subject{group.second, settings.size() > 1 ? group.first : ""};
    std::erase(subject, "");
    for (Finding& finding : matrix_findings(machine, cells[group], record.points.front().unit)) {
      const bool is_general = finding.keyword == "unfilled_link" || finding.keyword == "unlike_routes";
      if (!is_general || said.insert(finding.message).second)
        append_all(found.findings, about(is_general ? "" : join(subject, ", "), {std::move(finding)}));
    }
  }
  return found;
}

}  // namespace

View matrix_view() {
  return {matrix_header, series_of_plan, conclude_matrix, matrix_csv};
}

}  // namespace xferbench
