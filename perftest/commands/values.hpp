#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "perftest/commands/command.hpp"
#include "perftest/plan/axes.hpp"
#include "utils/lists.hpp"
#include "utils/text.hpp"
#include "utils/units.hpp"

// The values of options. Lists keep their order and lose their repeats.
namespace xferbench {

// The index of `text` among `names`, in any letter case.
std::size_t parse_name(std::string_view text, const std::vector<std::string>& names);

std::vector<std::uint64_t> parse_integers(std::string_view list, std::uint64_t lowest, std::uint64_t highest);

// Every number from the first value to the second.
std::vector<std::uint64_t> parse_range(const Values& ends, std::uint64_t lowest, std::uint64_t highest);

template <class Parse>
auto parse_list(std::string_view list, Parse parse) {
  std::vector<decltype(parse(list))> values;
  for (const std::string& part : split(list, ',')) values.push_back(parse(part));
  return without_repeats(values);
}

template <class Enum>
Enum parse_enum(std::string_view text) {
  return static_cast<Enum>(parse_name(text, {names_of<Enum>.begin(), names_of<Enum>.end()}));
}

// Rows of a table by name; "all" stands for those that are `in_all`.
template <class Rows>
std::vector<const typename Rows::value_type*> parse_rows(std::string_view list, const Rows& rows) {
  std::vector<std::string> names;
  names.reserve(rows.size() + 1);
  for (const auto& row : rows) names.emplace_back(row.name);
  names.emplace_back("all");
  std::vector<const typename Rows::value_type*> chosen;
  for (const std::string& part : split(list, ',')) {
    const std::size_t named = parse_name(part, names);
    for (std::size_t index = 0; index < rows.size(); ++index) {
      if (index == named || (named == rows.size() && rows[index].in_all)) append_once(chosen, &rows[index]);
    }
  }
  return chosen;
}

// Whether it can stand on the command line of ssh, which would take a leading dash for an option.
bool is_host_name(std::string_view name);

// Refuses an empty one.
std::string parse_path(const std::string& text);

Option flag_option(std::string names, std::string help, bool& target);
Option json_option(bool& target);

}  // namespace xferbench
