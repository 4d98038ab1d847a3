#include "perftest/commands/survey/contract.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "perftest/analysis/wording.hpp"
#include "perftest/commands/values.hpp"
#include "utils/error.hpp"
#include "utils/lists.hpp"
#include "utils/text.hpp"

namespace xferbench {
namespace {

struct ContractLimit {
  ContractLimit(const Json& limit, const std::vector<SummaryFigure>& summary)
      : is_least(limit.contains(key::at_least)),
        bound(limit.value(is_least ? key::at_least : key::at_most, 0.0)),
        row(*std::ranges::find(summary, text_at(limit, key::key), &SummaryFigure::key)) {}

  [[nodiscard]] CheckResult result() const {
    if (!row.figure || !row.figure->interval) return CheckResult::not_judged;
    const auto meets = [&](double value) { return is_least ? value >= bound : value <= bound; };
    const bool is_met = meets(row.figure->interval->low);
    if (is_met != meets(row.figure->interval->high)) return CheckResult::not_judged;
    return is_met ? CheckResult::pass : CheckResult::fail;
  }

  [[nodiscard]] std::string message() const {
    const std::string asked = fmt::format("at {} {:g}", is_least ? "least" : "most", bound);
    if (!row.figure) return fmt::format("{} must be {}, and was not measured", row.key, asked);
    if (result() != CheckResult::not_judged)
      return fmt::format("{} is {:.4g}, and must be {}", row.key, row.figure->value, asked);
    return fmt::format("{} is {:.4g} {}, which is too uncertain to tell whether it is {}", row.key,
                       row.figure->value, first_filled({format_margin(*row.figure), "by a few samples"}),
                       asked);
  }

  bool is_least;
  double bound;
  const SummaryFigure& row;
};

}  // namespace

Json parse_limit(std::string_view text, bool is_least) {
  const std::vector<std::string> words = split(text, '=');
  if (words.size() != 2) refuse("'{}' is not KEY=VALUE.\nWrite it as read_gb_per_s=700.", printable(text));
  std::vector<std::string> keys;
  for (const SummaryFigure& row : summary_figures({.memories = {MemoryFigures()}}, {}, {}))
    keys.push_back(row.key);
  if (!contains(keys, words[0])) {
    std::erase_if(keys, [](const std::string& key) { return key.starts_with("hbm_"); });
    refuse("a summary has no figure '{}'.\nUse one of {}. Those of a memory may follow hbm_.",
           printable(words[0]), join(keys, ", "));
  }
  return {{key::key, words[0]}, {is_least ? key::at_least : key::at_most, parse_decimal(words[1], 0, 1e12)}};
}

void require_figures_for(const Json& limits, const std::vector<SummaryFigure>& summary,
                         std::span<const RecordedPoint> planned) {
  for (const Json& limit : limits) {
    const SummaryFigure& row = ContractLimit(limit, summary).row;
    if (!row.obstacle.empty())
      refuse("{} has a limit, and is not measured on this machine, since {}.\nDrop the limit.", row.key,
             row.obstacle);
    if (row.rests_on && std::ranges::none_of(planned, row.rests_on))
      refuse(
          "{} has a limit, and is not measured by this plan.\nDrop the limit; or drop --quick, or raise "
          "--max-time. Without the limit, --dry-run says what is left out.",
          row.key);
  }
}

std::vector<Check> check_limits(const Json& limits, const std::vector<SummaryFigure>& summary) {
  std::vector<Check> checks;
  for (const Json& given : limits) {
    const ContractLimit limit(given, summary);
    Check& check = checks.emplace_back(Check{.name = "Limit",
                                             .message = limit.message(),
                                             .is_judged = limit.result() != CheckResult::not_judged,
                                             .weight = CheckWeight::required});
    if (limit.result() == CheckResult::fail)
      check.problems.push_back(
          {"limit",
           check.message,
           "mend any other problem, and follow any advice; `xferbench doctor` checks the settings",
           {{key::key, limit.row.key}}});
  }
  return checks;
}

std::vector<std::size_t> points_near_limits(const Json& limits, const std::vector<SummaryFigure>& summary,
                                            std::span<const RecordedPoint> points) {
  std::vector<std::size_t> near;
  for (const Json& given : limits) {
    const ContractLimit limit(given, summary);
    if (limit.result() != CheckResult::not_judged || !limit.row.rests_on) continue;
    for (std::size_t index = 0; index < points.size(); ++index) {
      if (points[index].ok() && limit.row.rests_on(points[index])) append_once(near, index);
    }
  }
  return near;
}

}  // namespace xferbench
