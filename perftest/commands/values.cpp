#include "perftest/commands/values.hpp"

#include <numeric>
#include <utility>

namespace xferbench {

std::size_t parse_name(std::string_view text, const std::vector<std::string>& names) {
  const auto found = std::find(names.begin(), names.end(), to_lower(trim(text)));
  if (found == names.end())
    refuse("unknown name '{}'.\nChoose from: {}.", printable(text), join(names, ", "));
  return static_cast<std::size_t>(found - names.begin());
}

std::vector<std::uint64_t> parse_integers(std::string_view list, std::uint64_t lowest,
                                          std::uint64_t highest) {
  return parse_list(list, [=](std::string_view part) { return parse_integer(part, lowest, highest); });
}

std::vector<std::uint64_t> parse_range(const Values& ends, std::uint64_t lowest, std::uint64_t highest) {
  if (ends.size() != 2) refuse("it takes two numbers, MIN and MAX.");
  const std::uint64_t first = parse_integer(ends[0], lowest, highest);
  const std::uint64_t last = parse_integer(ends[1], lowest, highest);
  if (first > last)
    refuse("the range {0} {1} is reversed.\nWrite the smaller number first: {1} {0}.", first, last);
  std::vector<std::uint64_t> values(last - first + 1);
  std::iota(values.begin(), values.end(), first);
  return values;
}

bool is_host_name(std::string_view name) {
  return !name.empty() && !name.starts_with('-') &&
         std::all_of(name.begin(), name.end(), [](unsigned char letter) {
           return std::isalnum(letter) != 0 || contains(std::string_view("._@-"), letter);
         });
}

std::string parse_path(const std::string& text) {
  if (text.empty()) refuse("the path is empty.");
  return text;
}

Option flag_option(std::string names, std::string help, bool& target) {
  return {std::move(names), "", std::move(help), [&target](const Values&) { target = true; }};
}

Option json_option(bool& target) {
  return flag_option("--json", "Print one JSON document on stdout, and nothing else.", target);
}

}  // namespace xferbench
