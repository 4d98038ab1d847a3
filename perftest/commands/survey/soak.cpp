#include "perftest/commands/survey/soak.hpp"

#include <fmt/format.h>

#include <cmath>
#include <map>

#include "perftest/analysis/compare.hpp"
#include "perftest/analysis/survey_step.hpp"
#include "perftest/commands/survey/gpu_figures.hpp"
#include "perftest/plan/gpu_choice.hpp"
#include "utils/lists.hpp"
#include "utils/statistics.hpp"
#include "utils/text.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

constexpr double fade_share = 0.1;

const RecordedPoint* soak_point(const Record& record) {
  const auto found = std::ranges::find_if(record.points, [](const RecordedPoint& point) {
    return survey_step_of(point.fields) == SurveyStep::soak;
  });
  return found == record.points.end() ? nullptr : &*found;
}

std::vector<double> numbers_of(const Json& list) {
  std::vector<double> numbers;
  for (const Json& one : list) numbers.push_back(one.is_number() ? one.get<double>() : 0);
  return numbers;
}

std::string_view kind_read_by(const RecordedFlow& flow, const Machine& machine) {
  return flow.id(key::gpu) ? name_of(MemoryType::gpu)
                           : name_of(machine.node(flow.source_node().value_or(0)).kind);
}

// The worst stretch of one flow, against its first.
struct Fade {
  Figure share{1};
  double first_gb_per_s = 0;
  double from_seconds = 0;
};

Fade fade_of(const std::vector<double>& rates, const std::vector<double>& seconds, std::size_t stretch) {
  const auto figure_from = [&](std::size_t first) {
    const std::vector values(&rates[first], &rates[first] + stretch);
    return Figure{median(values), median_interval(values)};
  };
  const Figure first = figure_from(0);
  Fade worst{{INFINITY}, first.value};
  for (std::size_t start = stretch; start + stretch <= rates.size(); ++start) {
    const Figure share = ratio_of(figure_from(start), first);
    if (share.value < worst.share.value) worst.share = share;
  }
  const auto faded =
      std::find_if(rates.begin() + static_cast<std::ptrdiff_t>(stretch), rates.end(),
                   [&](double rate) { return rate < first.value * (1 + worst.share.value) / 2; });
  worst.from_seconds = faded == rates.end() ? 0 : seconds[faded - rates.begin()];
  return worst;
}

}  // namespace

std::vector<ListedFlow> soak_flows(const Machine& machine, const std::vector<MemoryKind>& kinds,
                                   const std::vector<int>& gpus) {
  std::vector<ListedFlow> flows;
  const int keepers_node = gpus.empty() ? -1 : cpu_node_working(machine, gpus.front());
  for (const int cpu_node : machine.default_cpu_nodes()) {
    auto cores = machine.cores_of(machine.node(cpu_node).cpus);
    if (cpu_node == keepers_node && cores.size() > 1) cores.pop_back();
    for (std::size_t kind = 0; kind < std::min(kinds.size(), cores.size()); ++kind) {
      ListedFlow& flow = flows.emplace_back(
          ListedFlow{.source = Place::node(machine.nearest(cpu_node, kinds[kind]).value())});
      for (std::size_t core = kind; core < cores.size(); core += kinds.size())
        flow.cpus.push_back(cores[core].front());
    }
  }
  for (const int gpu : gpus) flows.push_back({.source = Place::gpu(gpu), .gpu = gpu});
  return flows;
}

std::optional<Check> check_soak(const Record& record, const Machine& machine) {
  const RecordedPoint* point = soak_point(record);
  if (point == nullptr) return std::nullopt;
  const std::vector<double> seconds = numbers_of(point->at(key::soak_seconds));
  const std::size_t stretch = std::max(seconds.size() / 20, fewest_for_an_interval);
  if (seconds.size() < 2 * stretch)
    return Check{"Soak", first_filled({point->reason, "it was too short to show a fade"}), false};

  std::map<std::string_view, std::pair<std::vector<int>, Fade>>
      faded;  // nodes or GPUs, and their worst, by kind of memory
  double least_kept = 1;
  bool is_sure = true;
  for (const RecordedFlow& flow : point->flows) {
    const std::vector<double> rates = numbers_of(flow.at(key::soak_gb_per_s));
    if (rates.size() != seconds.size()) continue;
    const Fade fade = fade_of(rates, seconds, stretch);
    const Verdict verdict = judge_ratio(fade.share, {fade_share});
    is_sure = is_sure && verdict != Verdict::inconclusive;
    least_kept = std::min(least_kept, fade.share.value);
    if (verdict != Verdict::regressed) continue;
    auto& [nodes, worst] = faded[kind_read_by(flow, machine)];
    append_once(nodes, flow.id(key::gpu).value_or(flow.source_node().value_or(0)));
    if (fade.share.value < worst.share.value) worst = fade;
  }
  Check check{"Soak",
              fmt::format("in {}, the worst stretch of any memory is {:.1f}% below its first; {:g}% {}",
                          format_duration(seconds.back()), 100 * (1 - least_kept), 100 * fade_share,
                          is_sure ? "is a problem" : "is a problem, and the noise could hide that"),
              is_sure};
  for (const auto& [kind, found] : faded) {
    const auto& [nodes, worst] = found;
    const bool is_gpu = kind == name_of(MemoryType::gpu);
    check.problems.push_back({"fade",
                              fmt::format("reads of {} fade by up to {:.0f}% after about {}",
                                          is_gpu              ? gpus_text(nodes)
                                          : nodes.size() == 1 ? machine.describe_node(nodes.front())
                                                              : "nodes " + format_ids(nodes),
                                          100 * (1 - worst.share.value), format_duration(worst.from_seconds)),
                              "check the cooling and the power limits of the processors and the memory",
                              {{key::memory_type, kind}, {is_gpu ? key::gpus : key::nodes, nodes}}});
  }
  return check;
}

Json soak_json(const Record& record, const Machine& machine) {
  const RecordedPoint* point = soak_point(record);
  const std::vector<double> seconds =
      point == nullptr ? std::vector<double>() : numbers_of(point->at(key::soak_seconds));
  if (seconds.empty()) return {};
  std::map<std::string_view, std::vector<double>> totals;
  for (const RecordedFlow& flow : point->flows) {
    std::vector<double>& total = totals[kind_read_by(flow, machine)];
    total.resize(seconds.size());
    const std::vector<double> rates = numbers_of(flow.at(key::soak_gb_per_s));
    for (std::size_t index = 0; index < std::min(rates.size(), total.size()); ++index)
      total[index] += rates[index];
  }
  Json curves;
  for (const auto& [kind, rates] : totals) {
    for (std::size_t index = 0; index < seconds.size(); ++index)
      curves[std::string(kind)].push_back(
          {{key::seconds, seconds[index]}, {key::gb_per_s, std::round(1000 * rates[index]) / 1000}});
  }
  return curves;
}

}  // namespace xferbench
