#include "perftest/analysis/value_order.hpp"

#include <algorithm>
#include <map>

#include "utils/text.hpp"

namespace xferbench {
namespace {

constexpr std::string_view decimal_digits = "0123456789";

// `git describe` puts a g before it.
bool looks_like_hash(std::string_view run) {
  constexpr std::size_t shortest_hash = 6;
  const bool is_described = run.starts_with('g');
  if (is_described) run.remove_prefix(1);
  return run.size() >= shortest_hash && run.find_first_not_of("0123456789abcdef") == std::string_view::npos &&
         (is_described || run.find_first_not_of(decimal_digits) != std::string_view::npos);
}

}  // namespace

ValueOrder::ValueOrder(std::string_view value) {
  const std::string text = to_lower(value);
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t end = std::min(text.find_first_of(" .,-_+~:/", at), text.size());
    add_run(std::string_view(text).substr(at, end - at), at > 0 && text[at - 1] == '.');
    at = end + 1;
  }
  add(Rank::end);
}

// What lies between two separators.
void ValueOrder::add_run(std::string_view run, bool follows_dot) {
  static const std::map<std::string_view, Rank> stages{
      {"dev", Rank::dev}, {"alpha", Rank::alpha}, {"a", Rank::alpha}, {"beta", Rank::beta},
      {"b", Rank::beta},  {"pre", Rank::pre},     {"rc", Rank::rc},   {"post", Rank::post}};
  if (looks_like_hash(run)) return add(Rank::word, run);
  while (!run.empty()) {
    const bool is_number = decimal_digits.find(run.front()) != std::string_view::npos;
    const std::string_view part =
        run.substr(0, is_number ? run.find_first_not_of(decimal_digits) : run.find_first_of(decimal_digits));
    run.remove_prefix(part.size());
    if (is_number) {
      const bool goes_on = follows_dot && !parts_.empty() && std::get<std::size_t>(parts_.back()) > 0;
      add(goes_on ? Rank::number_after_dot : Rank::number,
          part.substr(std::min(part.find_first_not_of('0'), part.size() - 1)));
    } else if (stages.contains(part) && has_number() && (part.size() > 1 || !run.empty())) {
      add(stages.at(part));  // 1.0a1 comes before 1.0, but 1.0a may come after it
    } else if (part != "v" || !parts_.empty()) {
      add(Rank::word, part);
    }
    follows_dot = false;
  }
}

void ValueOrder::add(Rank rank, std::string_view text) {
  // 1.0.0 is 1.0.
  while (rank != Rank::number_after_dot && !parts_.empty() &&
         parts_.back() == Part{Rank::number_after_dot, 1, "0"})
    parts_.pop_back();
  parts_.emplace_back(rank, rank == Rank::word ? 0 : text.size(), text);
}

bool ValueOrder::has_number() const {
  return std::any_of(parts_.begin(), parts_.end(),
                     [](const Part& part) { return std::get<Rank>(part) == Rank::number; });
}

bool ValueOrder::is_ordered_with(const ValueOrder& other) const {
  const auto [own, others] =
      std::mismatch(parts_.begin(), parts_.end(), other.parts_.begin(), other.parts_.end());
  return own == parts_.end() || (std::get<Rank>(*own) != Rank::word && std::get<Rank>(*others) != Rank::word);
}

}  // namespace xferbench
