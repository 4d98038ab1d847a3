#include "perftest/commands/survey/gpu_figures.hpp"

#include <fmt/format.h>

#include <map>

#include "perftest/analysis/compare.hpp"
#include "perftest/analysis/survey_step.hpp"
#include "utils/lists.hpp"
#include "utils/statistics.hpp"
#include "utils/text.hpp"

namespace xferbench {
namespace {

// Of several measurements of one thing, the best counts.
void keep_best(std::vector<GpuRate>& rates, const GpuRate& found, bool by_other = true) {
  const auto known = std::ranges::find_if(rates, [&](const GpuRate& one) {
    return one.gpu == found.gpu && one.leaves == found.leaves && (!by_other || one.other == found.other);
  });
  if (known == rates.end()) return rates.push_back(found);
  append_all(known->points, found.points);
  if (found.rate.value > known->rate.value)
    std::tie(known->rate, known->other) = std::tie(found.rate, found.other);
}

void add_multiprocessors(const RecordedPoint& point, const RecordedFlow& flow, int gpu,
                         std::map<std::pair<int, int>, GpuRate>& best) {
  const std::vector<double> ticks(flow.core_ticks.begin(), flow.core_ticks.end());
  const double usual = ticks.empty() ? 0 : median(ticks);
  for (int index = 0; index < std::ssize(ticks); ++index) {
    GpuRate& known = best.try_emplace({gpu, index}, GpuRate{gpu, index}).first->second;
    known.rate = exact(std::max(known.rate.value, usual / std::max(ticks[index], 1.0)));
    known.points.push_back(&point);
  }
}

}  // namespace

std::vector<const RecordedPoint*> GpuFigures::slow_points() const {
  std::vector<const RecordedPoint*> points;
  for (const std::vector<GpuRate>* rates : {&reads, &pieces, &multiprocessors, &host_links, &peer_links}) {
    for (const GpuRate& one : *rates) {
      if (one.is_slow) append_all(points, one.points);
    }
  }
  return points;
}

GpuFigures gpu_figures_of(const std::vector<const RecordedPoint*>& points, const Machine& machine) {
  GpuFigures figures;
  std::map<std::pair<int, int>, GpuRate> multiprocessors;
  std::vector<int> near_their_node;
  std::map<int, int> pieces;  // so far, by GPU
  for (const RecordedPoint* point : points) {
    const std::optional<SurveyStep> step = survey_step_of(point->fields);
    for (const RecordedFlow& flow : point->flows) {
      const int gpu = flow.id(key::gpu).value_or(-1);
      const std::optional<int> from = flow.id(key::src_gpu);
      const std::optional<int> to = flow.id(key::dst_gpu);
      if (gpu < 0 || std::max({gpu, from.value_or(0), to.value_or(0)}) >= std::ssize(machine.gpus) ||
          step == SurveyStep::soak)
        continue;
      append_once(figures.asked, gpu);
      const int piece = step == SurveyStep::gpu_pieces ? ++pieces[gpu] : 0;
      if (!point->ok()) continue;
      if (step == SurveyStep::gpu_multiprocessors) {
        add_multiprocessors(*point, flow, gpu, multiprocessors);
      } else if (step == SurveyStep::gpu_pieces) {
        figures.pieces.push_back({gpu, piece, true, flow.figure, {point}});
      } else if (from && from == to) {
        if (point->text(key::test) != "write")
          keep_best(point->text(key::test) == "read" ? figures.reads : figures.copies,
                    {gpu, gpu, true, point->figure, {point}});
      } else if (from && to) {
        keep_best(figures.peer_links, {*from, *to, true, point->figure, {point}});
      } else {
        const int node = (from ? flow.destination_node() : flow.source_node()).value_or(0);
        keep_best(figures.host_links, {gpu, node, from.has_value(), point->figure, {point}}, false);
        figures.by_copy_engines = figures.by_copy_engines && flow.at(key::multiprocessors).is_null();
        const int beside = machine.gpus[gpu].node;
        if (step || machine.find_node(beside) == nullptr ||
            machine.reach(beside, node) != Reach::other_socket)
          append_once(near_their_node, gpu);
      }
    }
  }
  // A far node says nothing of the link.
  std::erase_if(figures.host_links, [&](const GpuRate& one) { return !contains(near_their_node, one.gpu); });
  for (const auto& entry : multiprocessors) figures.multiprocessors.push_back(entry.second);
  std::ranges::sort(figures.asked);
  return figures;
}

GpuFigures gpu_figures_of(const Record& record, const Machine& machine) {
  std::vector<const RecordedPoint*> points;
  points.reserve(record.points.size());
  for (const RecordedPoint& point : record.points) points.push_back(&point);
  return gpu_figures_of(points, machine);
}

std::string gpus_text(const std::vector<int>& gpus) {
  return fmt::format("GPU{} {}", gpus.size() == 1 ? "" : "s", format_ids(sorted(gpus)));
}

}  // namespace xferbench
