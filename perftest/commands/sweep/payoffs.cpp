#include "perftest/commands/sweep/payoffs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "perftest/analysis/wording.hpp"
#include "perftest/commands/sweep/curves.hpp"
#include "utils/statistics.hpp"
#include "utils/text.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

struct Costs {
  std::vector<double> core_seconds;                       // that one transfer takes up
  std::map<std::uint64_t, std::vector<Figure>> gb_per_s;  // by block count
};
using CostCurves =
    std::map<std::string, std::map<std::uint64_t, Costs>>;  // by test and cache mode, then by size

const Figure& fastest_of(const std::vector<Figure>& figures) {
  return *std::max_element(figures.begin(), figures.end(),
                           [](const Figure& left, const Figure& right) { return left.value < right.value; });
}

void add_core_time_lines(const CostCurves& offloaded, const CostCurves& copied,
                         std::vector<std::string>& lines) {
  for (const auto& [label, by_size] : offloaded) {
    std::string verdict;
    bool pays = false;
    for (const auto& [size, costs] : by_size) {
      if (!copied.contains(label) || !copied.at(label).contains(size)) continue;
      const double submitting = median(costs.core_seconds);
      const double copying = median(copied.at(label).at(size).core_seconds);
      if (pays && submitting < copying) continue;
      pays = submitting < copying;
      verdict =
          fmt::format(fmt::runtime(pays ? "pays from {}" : "does not pay up to {}"), format_size(size)) +
          fmt::format(", where submitting takes {} ns of the core and copying {} ns",
                      format_figure(submitting * 1e9), format_figure(copying * 1e9));
    }
    if (!verdict.empty()) lines.push_back(fmt::format("{}: offload {}.", label, verdict));
  }
}

// At the fewest blocks, since a device is shared and cores are not.
void add_speed_lines(const CostCurves& offloaded, const CostCurves& copied, std::vector<std::string>& lines) {
  for (const auto& [label, by_size] : offloaded) {
    std::string verdict;
    bool wins = false;
    for (const auto& [size, costs] : by_size) {
      const auto& [blocks, figures] = *costs.gb_per_s.begin();
      if (!copied.contains(label) || !copied.at(label).contains(size) ||
          !copied.at(label).at(size).gb_per_s.contains(blocks))
        continue;
      const Figure& device = fastest_of(figures);
      const Figure& cores = fastest_of(copied.at(label).at(size).gb_per_s.at(blocks));
      const bool is_faster = is_worse(cores, device);
      if (wins && is_faster) continue;
      wins = is_faster;
      verdict = fmt::format("{} {} with {}: {} against {}",
                            wins ? "beats a CPU copy from" : "does not clearly beat a CPU copy up to",
                            format_size(size), count_of(blocks, "block"), format_estimate(device, "GB/s"),
                            format_estimate(cores, "GB/s"));
    }
    if (!verdict.empty()) lines.push_back(fmt::format("{}: the device {}.", label, verdict));
  }
}

}  // namespace

std::vector<Section> offload_payoffs(const Record& record) {
  CostCurves copied;
  std::map<std::string, CostCurves> offloaded;  // by engine
  for (const RecordedPoint& point : record.points) {
    const std::optional<double> free_share = point.number(key::submitter_free_share);
    if (!point.ok() || !is_bandwidth(point) || point.flows.front().id(key::gpu) ||
        (!free_share && point.at(key::kernel_used).is_null()))
      continue;
    CostCurves& curves = free_share ? offloaded[point.text(key::engine)] : copied;
    if (point.has_mark(oversubscribed_mark)) continue;
    Costs& costs = curves[point.text(key::test) + " " + point.text(key::cache)][point.size_bytes()];
    costs.core_seconds.push_back(static_cast<double>(point.size_bytes() * point.blocks()) /
                                 point.figure.value / gb * (1 - free_share.value_or(0)));
    costs.gb_per_s[point.blocks()].push_back(point.figure);
  }
  std::vector<Section> sections;
  for (const auto& [engine, curves] : offloaded) {
    const bool is_device = engine == "sdma";
    Section& section = sections.emplace_back(
        Section{is_device ? "Offload (to SDMA, by an engine that has not yet run on the hardware)"
                          : "Offload (the copies are made by CPU helper cores)"});
    add_core_time_lines(curves, copied, section.notes);
    if (is_device) add_speed_lines(curves, copied, section.notes);
    if (section.notes.empty())
      section.notes.push_back(
          fmt::format("To see from what size it pays, run --engine direct,{} with a core for each block{}.",
                      engine, is_device ? "" : " and helper"));
  }
  return sections;
}

// At the largest size and block count that all run lengths have.
Findings packing_payoffs(const Record& record) {
  using Position = std::pair<std::uint64_t, std::uint64_t>;  // size and blocks
  std::map<std::string, std::map<Position, std::map<std::uint64_t, Figure>>>
      ratios;  // by label, place and run
  for (const RecordedPoint& point : record.points) {
    const Sampled* packed = point.find_secondary(Secondary::packed);
    const std::vector<Draw> by_round =
        packed == nullptr ? std::vector<Draw>() : ratios_by_round(point.figure.samples, packed->samples);
    if (by_round.size() < fewest_for_an_interval) continue;
    const std::string label =
        fmt::format("{} {}{}, stride {}", point.text(key::test), point.text(key::datatype),
                    variant_text(point, {key::run, key::stride}), point.count(key::stride));
    ratios[label][{point.size_bytes(), point.blocks()}][point.count(key::run)] = median_of(by_round);
  }
  Findings found;
  for (const auto& [label, places] : ratios) {
    const auto& [place, by_run] = *std::max_element(
        places.rbegin(), places.rend(),
        [](const auto& one, const auto& other) { return one.second.size() < other.second.size(); });
    auto first = by_run.end();
    while (first != by_run.begin() && is_worse(exact(1), std::prev(first)->second)) --first;
    const auto& [run, ratio] = first == by_run.end() ? *by_run.rbegin() : *first;
    const char* verdict = first == by_run.end()
                              ? is_worse(ratio, exact(1))
                                    ? "loses to packing, sending and unpacking even at"
                                    : "does not clearly beat packing, sending and unpacking at"
                          : by_run.size() == 1 ? "beats packing, sending and unpacking at"
                                               : "beats packing, sending and unpacking from";
    found.push_back(
        remark("packing", fmt::format("Packing: {}, {}, {} runs of {}: {}.", label, format_size(place.first),
                                      verdict, count_of(run, "element"), format_change(ratio))));
  }
  return found;
}

}  // namespace xferbench
