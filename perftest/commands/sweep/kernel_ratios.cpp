#include "perftest/commands/sweep/kernel_ratios.hpp"

#include <algorithm>

#include "perftest/analysis/compare.hpp"
#include "perftest/analysis/wording.hpp"
#include "perftest/plan/engine_kind.hpp"
#include "utils/text.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

constexpr std::string_view too_noisy = "too noisy to tell";

struct SizeRatio {
  std::uint64_t size_bytes = 0;
  Figure own;
  Figure other;
  Figure ratio;  // of speeds, also where the figures are times

  [[nodiscard]] std::string_view verdict() const {
    constexpr Tolerance slight{0.05};
    if (is_worse(ratio, exact(1), slight)) return "slower";
    if (is_worse(exact(1), ratio, slight)) return "faster";
    return ratio.margin().value_or(1) > 0.1 ? too_noisy : "about the same";
  }
};

using BySize = std::map<std::uint64_t, Cell>;

std::vector<SizeRatio> ratios_by_size(const BySize& own, const BySize& other) {
  std::vector<SizeRatio> ratios;
  for (const auto& [size, cell] : own) {
    if (!other.contains(size)) continue;
    const std::vector<Draw>& theirs = other.at(size).samples;
    const std::vector<Draw> by_round = is_bandwidth(*cell.point) ? ratios_by_round(cell.samples, theirs)
                                                                 : ratios_by_round(theirs, cell.samples);
    if (!by_round.empty())
      ratios.push_back({size, cell.figure(), other.at(size).figure(), median_of(by_round)});
  }
  return ratios;
}

// "faster from 8 B to 64 B (1.20 to 1.41 times as fast); about the same at 128 B".
std::string ratios_text(const std::vector<SizeRatio>& ratios) {
  std::vector<std::string> stretches;
  for (auto first = ratios.begin(), end = first; first != ratios.end(); first = end) {
    const std::string_view verdict = first->verdict();
    end = std::find_if(first, ratios.end(), [&](const SizeRatio& one) { return one.verdict() != verdict; });
    const auto [least, most] =
        std::ranges::minmax_element(first, end, {}, [](const SizeRatio& one) { return one.ratio.value; });
    const bool is_one = end - first == 1;
    stretches.push_back(fmt::format(
        "{} {} {}{}", verdict == too_noisy ? "not judged, for the noise," : verdict, is_one ? "at" : "from",
        format_size(first->size_bytes), is_one ? "" : " to " + format_size((end - 1)->size_bytes)));
    if (verdict == "faster" || verdict == "slower")
      stretches.back() +=
          fmt::format(" ({}{:.2f} times as fast)",
                      is_one ? "" : fmt::format("{:.2f} to ", least->ratio.value), most->ratio.value);
  }
  return join(stretches, "; ");
}

// All that tells curves apart, but the kernel and what only some kernels depend on.
std::string work_of(const Curve& curve) {
  return curve.point->text(key::test) + variant_text(*curve.point, {key::kernel});
}

void add_ratios(const Curve& own, const Curve& other, std::uint64_t blocks, Conclusions& conclusions) {
  const std::vector<SizeRatio> ratios = ratios_by_size(own.cells.at(blocks), other.cells.at(blocks));
  if (ratios.empty()) return;
  const std::string kernel = own.point->text(key::kernel);
  const std::string against = other.point->text(key::kernel);
  const EngineKind* engine = engine_named(other.point->text(key::engine));
  const bool is_driver =
      engine != nullptr && engine->queues_routines() && other.point->at(key::kernel_library).is_null();
  const std::string rival = is_driver ? "the driver's copy" : against;
  // What the other depends on, such as the data type of `scalar`.
  const std::string more = other.setting.substr(variant_text(*other.point).size());
  const std::string work = fmt::format("{}{}, {}", work_of(own), more, count_of(blocks, "block"));
  const std::string unit(own.point->unit.name);
  Table table({{"Size"}, {unit}, {"The other's"}, {"Times as fast"}, {"", to_the_left}});
  Json json{{key::kernel, kernel}, {"against", against}, {key::work, work}, {key::points, Json::array()}};
  for (const SizeRatio& one : ratios) {
    table.add_row({format_size(one.size_bytes), one.own.value, one.other.value, one.ratio, one.verdict()});
    json[key::points].push_back({{key::size_bytes, one.size_bytes},
                                 {"ratio", one.ratio.value},
                                 {key::interval, interval_json(one.ratio.interval)}});
  }
  conclusions.sections.push_back(
      {fmt::format("{} against {}, taken in turns: {}", kernel, rival, work), table});
  conclusions.findings.push_back(remark(
      "kernel_ratio", fmt::format("Against {} in {}, {} is {}.", rival, work, kernel, ratios_text(ratios))));
  conclusions.keys[key::kernel_ratios].push_back(json);
  for (const std::string& series : own.series)
    conclusions.keys_by_series[series][key::kernel_ratios].push_back(json);
}

}  // namespace

void add_kernel_ratios(const Curves& curves, Conclusions& conclusions) {
  const auto is_users = [](const Curve& curve) { return !curve.point->at(key::kernel_library).is_null(); };
  for (const Curve& own : curves.all) {
    if (!is_users(own)) continue;
    for (auto& entry : conclusions.keys_by_series) entry.second.emplace(key::kernel_ratios, Json::array());
    for (const Curve& other : curves.all) {
      // Two libraries are compared once.
      if ((is_users(other) && &other <= &own) || work_of(other) != work_of(own)) continue;
      for (const auto& row : own.cells) {
        if (other.cells.contains(row.first)) add_ratios(own, other, row.first, conclusions);
      }
    }
  }
}

}  // namespace xferbench
