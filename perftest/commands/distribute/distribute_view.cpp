#include <fmt/format.h>

#include <set>

#include "perftest/commands/distribute/distribute.hpp"
#include "perftest/commands/distribute/ranking.hpp"
#include "perftest/plan/caveats.hpp"
#include "perftest/plan/description.hpp"
#include "perftest/plan/point.hpp"
#include "perftest/report/point_table.hpp"
#include "perftest/report/table.hpp"
#include "utils/lists.hpp"
#include "utils/text.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

Header distribute_header(const Plan& plan, bool verbose) {
  constexpr int most_shown = 16;
  auto points = plan.series.front().points;
  std::erase_if(points, [&](const auto& point) { return point->placement->bystanders > 0; });
  const auto relay = std::find_if(points.begin(), points.end(),
                                  [](const auto& point) { return point->distribution.fanout > 0; });
  const Cluster& cluster = plan.cluster;
  Table table({{"PE"},
               {"Host", to_the_left},
               {"CPUs", to_the_left},
               {"on node"},
               {"Memory", to_the_left},
               {"Relayed by"}});
  const int shown = verbose ? cluster.pes() : std::min(cluster.pes(), most_shown);
  for (int pe = 0; pe < shown; ++pe) {
    const Placement& placement = *points.front()->placement;
    const PeLocation& location = placement.locations[pe];
    const int node = location.node_of(Arena::signals).value_or(0);
    table.add_row(
        {std::to_string(pe), cluster.hosts.size() > 1 ? cluster.machine_of(pe).host : "",
         cpus_text(points.front()->copying_cpus(placement.flows[pe])), std::to_string(location.cpu_node),
         cluster.machine_of(pe).describe_node(node),
         relay != points.end() && pe > 0 ? std::to_string((*relay)->placement->flows[pe].peer) : ""});
  }
  std::vector<std::string> works;
  for (const auto& point : points) append_once(works, std::to_string(point->distribution.work));
  std::vector<std::string> sizes;
  for (const auto& point : points) append_once(sizes, std::to_string(point->size_bytes));
  return {
      {{"Buffer", fmt::format("{} bytes of FP64 on PE 0", join(sizes, ", "))},
       {"Consumer", fmt::format("every PE, by {}; passes: {}; further multiply-adds for each element: {}",
                                plan.knows_its_cpu() ? plan.reducer->name : "the widest vectors that it has",
                                points.front()->distribution.passes, join(works, ", "))},
       {"GB/s", "10^9 bytes a second that all PEs together consumed, until the slowest was done"}},
      {"", table, rest_note(cluster.pes(), shown)}};
}

std::vector<Section> distribute_dry_run(const Plan& plan, bool /*verbose*/) {
  const auto& points = plan.series.front().points;
  const bool has_sizes = points.front()->size_bytes != points.back()->size_bytes;
  Table table({{"Strategy", to_the_left},
               {"Size"},
               {"Fanout"},
               {"PEs"},
               {"Work"},
               {"Blocks"},
               {"Kernel", to_the_left},
               {"Memory a PE"},
               {"", to_the_left},
               {"", to_the_left}});
  for (const auto& point : plan.series.front().points) {
    const Distribution& how = point->distribution;
    table.add_row({label_of(*point), has_sizes ? format_size(point->size_bytes) : "",
                   how.fanout == 0 ? Table::Cell() : how.fanout, point->placement->pes(), how.work,
                   point->blocks, point->runs_kernels() ? point->kernel_name() : "",
                   format_size(how.memory_bytes(point->size_bytes)), point->placement->memory_type,
                   skip_reason(*point).empty() ? "" : "skipped"});
  }
  return {{"", table}};
}

std::optional<double> against_local(const Ranking& ranking, const RecordedPoint& point) {
  return point.ok() && ranking.local != nullptr
             ? std::optional(point.figure.value / ranking.local->figure.value)
             : std::nullopt;
}

Table distribute_csv(const Record& series) {
  Record ranked{.kind = series.kind};
  bool has_fanouts = false;
  for (const Ranking& ranking : rank(series)) {
    has_fanouts = ranking.names_fanout;
    for (const RecordedPoint* point : ranking.entries)
      ranked.points.emplace_back(*point).fields[key::against_local] =
          value_or_null(against_local(ranking, *point));
  }
  // Released scripts know a bare "queue", and the columns of a command with one fanout.
  const auto strategy = [](const RecordedPoint& point, const RecordedFlow&) {
    return point.text(key::strategy) == "queue" ? "queue" : engine_label(point.text(key::strategy));
  };
  std::vector<PointColumn> columns{{"Strategy", strategy},
                                   {"Tile/B", key::tile_bytes},
                                   {"Buffers", key::buffers},
                                   {"DataSize/B", key::size_bytes},
                                   {"Npus", key::pes},
                                   {"Blocks", key::blocks},
                                   {"Passes", key::passes},
                                   {"Work", key::work},
                                   {"MemoryType", key::memory_type},
                                   {"Kernel", key::kernel},
                                   {"KernelUsed", key::kernel_used},
                                   {"Seconds", key::seconds},
                                   {"Spread", key::spread},
                                   {"Delivered/GB/s (1000)", key::delivered_gb_per_s},
                                   {"AgainstLocal", key::against_local},
                                   {"Waiting/s", key::waiting_seconds},
                                   {"Memory/B", key::memory_bytes},
                                   {"SlowestPE", key::slowest_pe}};
  if (has_fanouts) columns.emplace_back("Fanout", key::fanout);
  return point_table(ranked, columns);
}

Conclusions conclude_distribute(const Record& record, bool /*verbose*/) {
  Conclusions found;
  for (const Ranking& ranking : rank(record)) {
    Table table({{"Strategy", to_the_left},
                 {"Tile"},
                 {"Buffers"},
                 {"Seconds"},
                 {"GB/s"},
                 {"× local"},
                 {"Waiting s"},
                 {"Memory a PE"},
                 {"Slowest PE"},
                 {"Kernel", to_the_left},
                 {"", to_the_left}});
    for (const RecordedPoint* point : ranking.entries) {
      const std::optional<double> waiting = point->number(key::waiting_seconds);
      table.add_row({ranking.strategy_of(*point),
                     point->count(key::buffers) == 0 ? "" : format_size(point->count(key::tile_bytes)),
                     point->text(key::buffers), figure_cell(*point), point->number(key::delivered_gb_per_s),
                     against_local(ranking, *point), waiting ? fmt::format("{:.3f}", *waiting) : "",
                     format_size(point->count(key::memory_bytes)), point->text(key::slowest_pe),
                     point->text(key::kernel_used), remarks_on(*point)});
    }
    found.sections.push_back({ranking.setting.empty() ? "Ranking" : "Ranking: " + ranking.setting, table});
    append_all(found.findings, about(ranking.setting, ranking.advice()));
    append_all(found.findings, about(ranking.setting, ranking.device_against_cores()));
  }
  return found;
}

}  // namespace

View distribute_view() {
  return {distribute_header, distribute_dry_run, conclude_distribute, distribute_csv};
}

}  // namespace xferbench
