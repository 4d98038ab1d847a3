#include "perftest/analysis/pooling.hpp"

#include <map>

#include "perftest/analysis/figures.hpp"
#include "perftest/plan/axes.hpp"
#include "utils/statistics.hpp"

namespace xferbench {
namespace {

// Rounds are told apart by launch, so that ratios are still taken within one.
void pool_entries(const std::vector<const Entry*>& launches, Entry& pooled) {
  constexpr std::uint32_t rounds_of_a_launch = 1 << 16;
  const auto pool = [&](Sampled& all, const auto& sampled_of) {
    all.samples.clear();
    for (std::uint32_t launch = 0; launch < launches.size(); ++launch) {
      const Sampled* own = sampled_of(*launches[launch]);
      if (own == nullptr || own->value == 0) continue;
      for (const Draw& draw : own->samples.empty() ? std::vector<Draw>{{own->value}} : own->samples)
        all.samples.push_back({draw.value, launch * rounds_of_a_launch + draw.round, draw.pass, launch});
    }
    if (!all.samples.empty()) all.value = median_of(all.samples).value;
  };
  pool(pooled.figure, [](const Entry& entry) { return &entry.figure; });
  for (auto& secondary : pooled.secondary)
    pool(secondary.second, [&](const Entry& entry) { return entry.find_secondary(secondary.first); });
}

RecordedPoint pool_points(std::vector<const RecordedPoint*> launches, FieldRoles& roles) {
  const RecordedPoint* first = launches.front();
  std::erase_if(launches, [](const RecordedPoint* point) { return !point->ok(); });
  if (launches.empty()) return *first;
  std::vector<double> figures;
  figures.reserve(launches.size());
  for (const RecordedPoint* point : launches) figures.push_back(point->figure.value);
  RecordedPoint pooled = *launches[median_index(figures)];
  pool_entries({launches.begin(), launches.end()}, pooled);
  for (std::size_t flow = 0; flow < pooled.flows.size(); ++flow) {
    std::vector<const Entry*> flows;
    flows.reserve(launches.size());
    for (const RecordedPoint* point : launches) flows.push_back(&point->flows.at(flow));
    pool_entries(flows, pooled.flows[flow]);
  }
  std::erase_if(pooled.warnings,
                [](const Warning& one) { return one.mark == noisy_mark || one.mark == two_levels_mark; });
  pooled.fields.erase(key::levels);
  derive_figures(pooled, roles);
  return pooled;
}

}  // namespace

Record pool_launches(const ResultSet& results) {
  Record pooled = results.records.front();
  pooled.points.clear();
  for (const Record& record : results.records) pooled.fields.add(record.fields);
  std::vector<std::vector<const RecordedPoint*>> points;
  std::map<std::string, std::size_t> places;
  for (const Record& record : results.records) {
    for (const RecordedPoint& point : record.points) {
      const auto [place, is_new] = places.emplace(identity_of(point, pooled.fields.axes()), points.size());
      if (is_new) points.emplace_back();
      points[place->second].push_back(&point);
    }
  }
  // Files come by name, and tests belong in their usual order.
  std::ranges::stable_sort(points, {}, [&](const auto& launches) {
    return pooled.kind == "sweep" ? test_named(launches.front()->text(key::test)) : nullptr;
  });
  for (const auto& launches : points) pooled.points.push_back(pool_points(launches, pooled.fields));
  for (RecordedPoint& point : pooled.points) point.launch = pooled.launch;
  return pooled;
}

}  // namespace xferbench
