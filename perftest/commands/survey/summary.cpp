#include "perftest/commands/survey/summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "perftest/analysis/compare.hpp"
#include "perftest/analysis/survey_step.hpp"
#include "perftest/commands/survey/peak_checks.hpp"
#include "utils/lists.hpp"
#include "utils/text.hpp"

namespace xferbench {
namespace {

using PointFilter = std::function<bool(const RecordedPoint&)>;

PointFilter points_of_step(SurveyStep step) {
  return [step](const RecordedPoint& point) { return survey_step_of(point.fields) == step; };
}

PointFilter points_on_memory(SurveyStep step, MemoryKind kind, const Machine& machine) {
  return [step, kind, &machine](const RecordedPoint& point) {
    if (survey_step_of(point.fields) != step) return false;
    const RecordedFlow& flow = point.flows.front();
    return machine.node(flow.source_node().value_or(flow.destination_node().value_or(0))).kind == kind;
  };
}

std::optional<Figure> rate_named(const Rates& rates, const char* name) {
  return rates.contains(name) ? std::optional(rates.at(name)) : std::nullopt;
}

// It rests on every part that may be the slowest. Before any is measured, that is all of `planned`.
SummaryFigure slowest_part(std::string key, const std::vector<MeasuredPart>& parts, PointFilter planned) {
  if (parts.empty()) return {std::move(key), std::nullopt, std::move(planned)};
  Figure least = parts.front().read;
  for (const MeasuredPart& part : parts) {
    const std::optional<Interval>& own = part.read.interval;
    least = {std::min(least.value, part.read.value),
             least.interval && own ? std::optional(Interval{std::min(least.interval->low, own->low),
                                                            std::min(least.interval->high, own->high)})
                                   : std::nullopt};
  }
  std::vector<const RecordedPoint*> points;
  for (const MeasuredPart& part : parts) {
    if (!is_below(least, part.read)) append_all(points, part.points);
  }
  return {std::move(key), least, [points](const RecordedPoint& point) { return contains(points, &point); }};
}

// `lead` is empty for the first kind of memory.
std::vector<SummaryFigure> summary_of_memory(const std::string& lead, const MemoryFigures& memory,
                                             const SurveyFigures& figures, const Background& background,
                                             const Machine& machine) {
  const auto named = [&](Key key) { return lead + std::string(key); };
  const auto on = [&](SurveyStep step) { return points_on_memory(step, memory.kind, machine); };
  std::vector<SummaryFigure> rows;
  for (const auto& [name, step, test] : {std::tuple{"read", SurveyStep::all_core_read, "read"},
                                         std::tuple{"write", SurveyStep::all_core_write, "write"},
                                         std::tuple{"copy", SurveyStep::all_core_copy, "put"}}) {
    rows.push_back({fmt::format("{}{}_gb_per_s", lead, name), rate_named(memory.all_cores, name), on(step)});
    rows.push_back({fmt::format("{}core_{}_gb_per_s", lead, name), rate_named(memory.one_core, name),
                    [scales = on(SurveyStep::scaling), wanted = test](const RecordedPoint& point) {
                      return scales(point) && point.blocks() == 1 && point.text(key::test) == wanted;
                    }});
  }
  const std::optional<Figure> read = rate_named(memory.all_cores, "read");
  std::optional<Figure> stream = rate_named(memory.all_cores, "copy");
  if (stream) stream = as_stream_counts(*stream);
  rows.push_back({named(key::stream_copy_gb_per_s), stream, on(SurveyStep::all_core_copy)});
  rows.push_back({named(key::stream_triad_gb_per_s), rate_named(memory.all_cores, "triad"),
                  on(SurveyStep::all_core_triad)});

  const RatedPeak peak = rated_peak(background, machine, memory.kind, lead.empty());
  const bool has_peak = peak.gb_per_s > 0 && !peak.is_bound;
  const std::string no_peak = has_peak       ? ""
                              : lead.empty() ? "the rated peak is unknown without --dmidecode or --peak"
                                             : "the rated peak is unknown";
  const std::string no_share =
      background.is_guest || background.is_confined ? "its cores are only a part of the machine" : no_peak;
  const auto share_of = [&](const std::optional<Figure>& rate) {
    return rate && no_share.empty() ? std::optional(rate->times(1 / peak.gb_per_s)) : std::nullopt;
  };
  rows.push_back({named(key::peak_gb_per_s), has_peak ? std::optional(exact(peak.gb_per_s)) : std::nullopt,
                  nullptr, no_peak});
  rows.push_back({named(key::share_of_peak),
                  stream && stream->value <= peak.gb_per_s ? share_of(stream) : std::nullopt,
                  on(SurveyStep::all_core_copy), no_share});
  rows.push_back({named(key::read_share_of_peak), share_of(read), on(SurveyStep::all_core_read), no_share});

  std::vector<MeasuredPart> nodes = figures.nodes;
  std::erase_if(nodes,
                [&](const MeasuredPart& node) { return machine.node(node.ids.front()).kind != memory.kind; });
  const std::string slowest = named(key::slowest_node_read_gb_per_s);
  const auto cpu_nodes = std::ranges::count_if(
      machine.nodes, [](const Node& node) { return !node.cpus.empty() && !node.is_system; });
  // The only node is what all cores read.
  rows.push_back(cpu_nodes < 2 ? SummaryFigure{slowest, read, on(SurveyStep::all_core_read)}
                               : slowest_part(slowest, nodes, on(SurveyStep::each_node)));
  return rows;
}

// Each is of the slowest GPU.
std::vector<SummaryFigure> summary_of_gpus(const GpuFigures& figures, const Background& background,
                                           const Machine& machine) {
  const auto slowest = [&](Key key, SurveyStep step, const std::vector<GpuRate>& rates,
                           std::optional<bool> leaves = {}, bool as_share = false) {
    std::vector<MeasuredPart> parts;
    for (const GpuRate& one : rates) {
      const double peak = as_share ? machine.gpus.at(one.gpu).peak_gb_per_s : 1;
      if (leaves.value_or(one.leaves) == one.leaves && peak > 0)
        parts.push_back({.read = one.rate.times(1 / peak), .points = one.points});
    }
    return slowest_part(key, parts, points_of_step(step));
  };
  std::vector<SummaryFigure> rows{
      slowest(key::gpu_read_gb_per_s, SurveyStep::gpu_read, figures.reads),
      slowest(key::gpu_read_share_of_peak, SurveyStep::gpu_read, figures.reads, {}, true),
      slowest(key::gpu_copy_gb_per_s, SurveyStep::gpu_copy, figures.copies),
      slowest(key::gpu_to_host_gb_per_s, SurveyStep::gpu_host_link, figures.host_links, true),
      slowest(key::gpu_from_host_gb_per_s, SurveyStep::gpu_host_link, figures.host_links, false),
      slowest(key::gpu_peer_gb_per_s, SurveyStep::gpu_peer_link, figures.peer_links)};
  for (SummaryFigure& row : rows) {
    row.is_listed = !machine.gpus.empty();
    if (!row.is_listed) row.obstacle = "it shows no GPU";
  }
  // A contract may ask for GPUs where none has come up.
  const bool has_looked = background.checks_every_gpu || !machine.gpus.empty();
  rows.push_back(
      {.key = key::gpus,
       .figure = has_looked ? std::optional(exact(static_cast<double>(machine.gpus.size()))) : std::nullopt,
       .obstacle = has_looked ? "" : "--gpus none leaves them out",
       .is_count = true});
  return rows;
}

PointFilter points_at_load(double percent, MemoryKind kind, const Machine& machine) {
  return [percent, kind, &machine](const RecordedPoint& point) {
    return survey_step_of(point.fields) == SurveyStep::load &&
           point.number(key::load_percent).value_or(0) == percent &&
           machine.nearest(point.flows.front().cpu_node(), kind) == point.flows.front().source_node();
  };
}

}  // namespace

std::vector<SummaryFigure> summary_figures(const SurveyFigures& figures, const Background& background,
                                           const Machine& machine) {
  const MemoryFigures& first = figures.memories.front();
  std::vector<SummaryFigure> rows = summary_of_memory("", first, figures, background, machine);
  for (SummaryFigure& row : summary_of_memory("hbm_", figures.memories.back(), figures, background, machine))
    rows.push_back(
        figures.memories.size() > 1
            ? std::move(row)
            : SummaryFigure{.key = row.key, .obstacle = "it has no HBM beside DRAM", .is_listed = false});

  rows.push_back({key::idle_latency_ns, figures.idle_latency(machine),
                  [idles = points_at_load(0, first.kind, machine),
                   has_curve = figures.own_curve(machine) != nullptr](const RecordedPoint& point) {
                    return idles(point) || (!has_curve && survey_step_of(point.fields) == SurveyStep::ladder);
                  }});
  rows.push_back(
      {key::loaded_latency_ns, figures.loaded_latency(machine), points_at_load(100, first.kind, machine)});

  rows.push_back(
      slowest_part(key::slowest_link_gb_per_s, figures.links, points_of_step(SurveyStep::each_link)));
  if (figures.links.empty() && machine.socket_count() < 2) rows.back().obstacle = "it has only one socket";

  std::vector<MeasuredPart> cores = figures.cores;
  for (MeasuredPart& core : cores) core.read = exact(core.share());
  rows.push_back(slowest_part(key::slowest_core_share, cores, points_of_step(SurveyStep::each_core)));

  const auto channels = static_cast<double>(background.dimms.channels);
  rows.push_back({.key = key::channels,
                  .figure = channels > 0 ? std::optional(exact(channels)) : std::nullopt,
                  .obstacle = channels > 0 ? ""
                                           : first_filled({background.dimms.why_unknown,
                                                           "the DIMMs are unknown without --dmidecode"}),
                  .is_count = true});
  append_all(rows, summary_of_gpus(figures.gpus, background, machine));
  return rows;
}

Json summary_json(const SurveyFigures& figures, const Background& background, const Machine& machine) {
  Json summary{{key::memory_type, name_of(figures.memories.front().kind)}};
  for (const SummaryFigure& row : summary_figures(figures, background, machine)) {
    if (!row.is_listed) continue;
    summary[row.key] = !row.figure    ? Json()
                       : row.is_count ? Json(static_cast<std::uint64_t>(row.figure->value))
                                      : Json(row.figure->value);
  }
  for (const MemoryFigures& memory : figures.memories) {
    const bool is_first = &memory == figures.memories.data();
    const RatedPeak peak = rated_peak(background, machine, memory.kind, is_first);
    summary[is_first ? "peak_source" : "hbm_peak_source"] =
        peak.gb_per_s > 0 && !peak.is_bound ? Json(peak.source) : Json();
  }
  return summary;
}

}  // namespace xferbench
