#include <map>
#include <set>

#include "perftest/analysis/figures.hpp"
#include "perftest/analysis/wording.hpp"
#include "perftest/commands/flows/flow_findings.hpp"
#include "utils/lists.hpp"
#include "utils/statistics.hpp"
#include "utils/text.hpp"
#include "utils/units.hpp"

namespace xferbench {

std::vector<PairRate> pair_rates(const std::vector<const RecordedPoint*>& turns) {
  std::vector<PairRate> rates;
  for (const RecordedPoint* turn : turns) {
    for (const RecordedFlow& flow : turn->flows) {
      if (flow.at(key::host) == flow.at(key::peer_host)) {
        rates.push_back({fmt::format("PE {}", flow.pe()), fmt::format("PE {}", flow.peer()), flow.figure});
      } else {
        rates.push_back({host_of_end(flow, key::from_pe), host_of_end(flow, key::to_pe), flow.figure});
      }
    }
  }
  return rates;
}

Findings pair_findings(const std::vector<PairRate>& rates) {
  constexpr double slow_share = 0.75;
  constexpr std::size_t most_named = 8;
  std::vector<double> values(rates.size());
  std::transform(rates.begin(), rates.end(), values.begin(),
                 [](const PairRate& pair) { return pair.rate.value; });
  // One slow host among three takes two thirds of the links with it, so the median would be one of those.
  const double usual = quantile(values, 0.8);
  double usual_low = usual;
  std::map<std::string, std::set<std::string>> partners;
  for (const PairRate& pair : rates) {
    if (!pair.rate.interval)
      return {remark("few_samples", "Some turns have too few samples to show a slow link.")};
    if (pair.rate.value >= usual) usual_low = std::min(usual_low, pair.rate.interval->low);
    partners[pair.from].insert(pair.to);
  }
  std::vector<const PairRate*> slow;
  std::map<std::string, std::set<std::string>> slow_partners;
  for (const PairRate& pair : rates) {
    if (!is_worse(pair.rate, exact(std::min(slow_share * usual, usual_low)))) continue;
    slow.push_back(&pair);
    slow_partners[pair.from].insert(pair.to);
    slow_partners[pair.to].insert(pair.from);
  }
  std::stable_sort(slow.begin(), slow.end(), [](const PairRate* left, const PairRate* right) {
    return left->rate.value < right->rate.value;
  });
  const std::string against = fmt::format("the faster links have {} GB/s", format_figure(usual));
  if (slow.empty())
    return {remark(
        "even_links",
        fmt::format("No link is clearly a quarter slower than the others: the slowest has {} GB/s, and {}.",
                    format_figure(*std::min_element(values.begin(), values.end())), against))};
  Findings findings;
  for (const auto& entry : slow_partners) {
    const std::string& party = entry.first;
    if (entry.second.size() < 2 || entry.second != partners[party]) continue;
    const auto is_its = [&](const PairRate* pair) { return pair->from == party || pair->to == party; };
    const auto slowest = std::find_if(slow.begin(), slow.end(), is_its);
    if (slowest == slow.end()) continue;
    findings.push_back(remark(
        "slow_party",
        fmt::format(
            "{} is slow with all its {} partners, so it or its own link is the cause: down to {}, where {}.",
            party, entry.second.size(), format_estimate((*slowest)->rate, "GB/s"), against)));
    std::erase_if(slow, is_its);
  }
  for (const PairRate* pair : first_of(slow, most_named))
    findings.push_back(
        remark("slow_link", fmt::format("The link from {} to {} is slow: {}, where {}.", pair->from, pair->to,
                                        format_estimate(pair->rate, "GB/s"), against)));
  if (slow.size() > most_named)
    findings.push_back(remark(
        "slow_link", fmt::format("Slow too: {}.", count_of(slow.size() - most_named, "further link"))));
  return findings;
}

}  // namespace xferbench
