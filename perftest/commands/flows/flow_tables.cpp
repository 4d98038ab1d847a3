#include "perftest/commands/flows/flow_tables.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <span>

#include "perftest/analysis/figures.hpp"
#include "perftest/report/point_table.hpp"
#include "utils/lists.hpp"
#include "utils/text.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

std::size_t rows_shown(std::size_t rows, bool verbose) {
  constexpr std::size_t most_rows = 16;
  return verbose ? rows : std::min(rows, most_rows);
}

}  // namespace

Section flows_section(std::string title, const RecordedPoint& point, const Record& record, bool verbose) {
  std::vector<std::size_t> order(point.flows.size());
  std::iota(order.begin(), order.end(), 0);
  const std::size_t shown = rows_shown(order.size(), verbose);
  if (shown < order.size())
    std::stable_sort(order.begin(), order.end(), [&](std::size_t one, std::size_t other) {
      return point.flows[one].figure.value < point.flows[other].figure.value;
    });
  Table table({{"Flow"},
               {"", to_the_left},
               {"CPUs", to_the_left},
               {"GPU", to_the_left},
               {"Blocks"},
               {"From", to_the_left},
               {"To", to_the_left},
               {"Alone GB/s"},
               {"Together"},
               {"Slowdown"},
               {"", to_the_left}});
  for (const std::size_t index : first_of(order, shown)) {
    const RecordedFlow& flow = point.flows[index];
    const auto memory = [&](Key end, std::optional<int> node, Key gpu) {
      if (flow.id(gpu)) return "GPU " + flow.text(gpu);
      const std::string host = host_of_end(flow, end);
      return !node ? "none"
                   : fmt::format("{}node {} {}", record.host_count() > 1 ? host + " " : "", *node,
                                 kind_of_node(record, host, *node));
    };
    std::vector<std::string> remarks;
    if (flow.at(key::delivers) == false) remarks.emplace_back("not in the total");
    if (const std::uint64_t bytes = flow.count(key::transfer_bytes); bytes > 0 && bytes != point.size_bytes())
      remarks.push_back("in copies of " + format_size(bytes));
    if (flow.count(key::alone_as) > 0)
      remarks.push_back(fmt::format("alone as flow {}", flow.count(key::alone_as)));
    table.add_row(
        {index + 1, point.at(key::flows).is_null() && record.host_count() == 1 ? flow.text(key::name) : "",
         flow.id(key::gpu) ? "" : cpus_text(flow.cpus),
         flow.id(key::gpu) ? fmt::format("{} {}", flow.text(key::gpu), flow.text(key::engine)) : "",
         flow.count(key::blocks), memory(key::from_pe, flow.source_node(), key::src_gpu),
         memory(key::to_pe, flow.destination_node(), key::dst_gpu), secondary_figure(flow, Secondary::alone),
         point.ok() ? Table::Cell(flow.figure) : Table::Cell(), figure_at(flow, key::slowdown),
         join(remarks, ", ")});
  }
  return {std::move(title), table, rest_note(order.size(), shown, point.ok() ? "faster flows" : "more")};
}

Section node_totals_section(const RecordedPoint& point, const Record& record, bool verbose) {
  const auto rate = [](const Json& total, Key key) {
    return member(total, key).is_number() ? total[key].get<double>() : 0;
  };
  const auto if_any = [&](const Json& total, Key key) {
    return rate(total, key) > 0 ? Table::Cell(rate(total, key)) : "-";
  };
  std::vector<Json> nodes(point.at(key::node_totals).begin(), point.at(key::node_totals).end());
  const std::size_t shown = rows_shown(nodes.size(), verbose);
  if (shown < nodes.size()) {
    const auto traffic = [&](const Json& total) {
      return rate(total, key::read_gb_per_s) + rate(total, key::written_gb_per_s);
    };
    std::stable_sort(nodes.begin(), nodes.end(),
                     [&](const Json& one, const Json& other) { return traffic(one) > traffic(other); });
  }
  Section section{"", Table({{"Host", to_the_left}, {"Node"}, {"Read GB/s"}, {"Written GB/s"}}),
                  rest_note(nodes.size(), shown, "less busy nodes")};
  for (const Json& total : std::span(nodes).first(shown))
    section.table.add_row({record.host_count() > 1 ? text_at(total, key::host) : "",
                           text_at(total, key::node), if_any(total, key::read_gb_per_s),
                           if_any(total, key::written_gb_per_s)});
  for (const auto& [name, key] : {std::pair("Across sockets", key::across_sockets_gb_per_s),
                                  std::pair("Between hosts", key::between_hosts_gb_per_s)}) {
    if (rate(point.fields, key) > 0)
      section.notes.push_back(fmt::format("{}: {} GB/s", name, format_figure(rate(point.fields, key))));
  }
  return section;
}

Section pairs_section(std::string title, const std::vector<PairRate>& rates, bool verbose) {
  std::map<std::pair<std::string, std::string>, double> cells;
  std::vector<std::string> parties;
  for (const PairRate& pair : rates) {
    cells[{pair.from, pair.to}] = pair.rate.value;
    parties.push_back(pair.from);
  }
  parties = without_repeats(parties);
  if (rows_shown(parties.size(), verbose) < parties.size())
    return {std::move(title),
            {},
            {fmt::format("{} links; --verbose prints them, and -a plot draws them.", rates.size())}};
  std::sort(parties.begin(), parties.end(), [](const std::string& one, const std::string& other) {
    return std::pair(one.size(), one) < std::pair(other.size(), other);
  });
  std::vector<Table::Column> columns{{"from \\ to", to_the_left}};
  for (const std::string& party : parties) columns.push_back({party});
  Table table(columns);
  for (const std::string& from : parties) {
    std::vector<std::string> row{from};
    for (const std::string& to : parties)
      row.push_back(cells.contains({from, to}) ? format_figure(cells[{from, to}]) : "-");
    table.add_row(row);
  }
  return {std::move(title), table};
}

Table flows_csv(const Record& series) {
  return point_table(series,
                     {{"Pattern", key::pattern},
                      {"Npus", key::pes},
                      {"Turn", key::turn},
                      {"DataType", key::datatype},
                      {"Cache", key::cache},
                      {"Sharing", key::sharing},
                      {"MemoryType", key::memory_type},
                      engine_column(),
                      {"Batch", key::batch},
                      {"Kernel", key::kernel},
                      {"KernelUsed", key::kernel_used},
                      {"DataSize/B", key::size_bytes},
                      {"Blocks", key::blocks},
                      {"UBsize/KB", key::ub_kib},
                      {"Total/GB/s (1000)", key::total_gb_per_s},
                      {"Flow", [](const RecordedPoint& point,
                                  const RecordedFlow& flow) { return &flow - point.flows.data() + 1; }},
                      flow_column("PE", key::pe),
                      flow_column("Host", key::host),
                      flow_column("PeerHost", key::peer_host),
                      flow_column("FromPE", key::from_pe),
                      flow_column("ToPE", key::to_pe),
                      flow_column("FlowBlocks", key::blocks),
                      flow_column("CpuNode", key::cpu_node),
                      flow_column("SrcNode", key::src_node),
                      flow_column("DstNode", key::dst_node),
                      flow_column("Bandwidth/GB/s (1000)", key::gb_per_s),
                      flow_column("Alone/GB/s (1000)", key::alone_gb_per_s),
                      flow_column("Slowdown", key::slowdown),
                      flow_column("Gpu", key::gpu),
                      flow_column("SrcGpu", key::src_gpu),
                      flow_column("DstGpu", key::dst_gpu),
                      flow_column("GpuEngine", key::engine)},
                     RowFor::each_flow);
}

}  // namespace xferbench
