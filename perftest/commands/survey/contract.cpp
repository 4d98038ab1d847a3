#include "perftest/commands/survey/contract.hpp"

#include <fmt/format.h>

#include "perftest/commands/values.hpp"
#include "utils/error.hpp"
#include "utils/lists.hpp"
#include "utils/text.hpp"

namespace xferbench {

Json parse_limit(std::string_view text, bool is_least) {
  const std::vector<std::string> of_a_memory{
      key::read_gb_per_s,      key::write_gb_per_s,      key::copy_gb_per_s,        key::stream_copy_gb_per_s,
      key::core_read_gb_per_s, key::core_write_gb_per_s, key::core_copy_gb_per_s,   key::peak_gb_per_s,
      key::read_share_of_peak, key::share_of_peak,       key::stream_triad_gb_per_s};
  const std::vector<std::string> words = split(text, '=');
  if (words.size() != 2) refuse("'{}' is not KEY=VALUE.\nWrite it as read_gb_per_s=700.", printable(text));
  const std::string& key = words[0];
  if (!contains(of_a_memory, key.starts_with("hbm_") ? key.substr(4) : key) && key != key::idle_latency_ns &&
      key != key::loaded_latency_ns)
    refuse("a summary has no figure '{}'.\nUse idle_latency_ns, loaded_latency_ns, or, also after hbm_: {}.",
           printable(key), join(of_a_memory, ", "));
  return {{key::key, key}, {is_least ? key::at_least : key::at_most, parse_decimal(words[1], 0, 1e12)}};
}

std::vector<Check> check_limits(const Json& limits, const Json& summary) {
  std::vector<Check> checks;
  for (const Json& limit : limits) {
    const std::string key = text_at(limit, key::key);
    const bool is_least = limit.contains(key::at_least);
    const double bound = limit.value(is_least ? key::at_least : key::at_most, 0.0);
    const std::string asked = fmt::format("at {} {:g}", is_least ? "least" : "most", bound);
    const Json& found = member(summary, Key(key));
    if (!found.is_number()) {
      checks.push_back({"Limit", fmt::format("{} must be {}, and was not measured", key, asked), false});
      continue;
    }
    const double value = found.get<double>();
    Check& check =
        checks.emplace_back(Check{"Limit", fmt::format("{} is {:.4g}, and must be {}", key, value, asked)});
    if (is_least ? value < bound : value > bound)
      check.problems.push_back(
          {"limit",
           check.message,
           "mend any other problem, and follow any advice; `xferbench doctor` checks the settings",
           {{key::key, key}}});
  }
  return checks;
}

}  // namespace xferbench
