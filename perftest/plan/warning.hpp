#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

#include "utils/names.hpp"

namespace xferbench {

// What has become of a point.
enum class Status : std::uint8_t { ok, skipped, failed, planned };
template <>
inline constexpr auto names_of<Status> = std::to_array<std::string_view>({"ok", "skipped", "failed",
                                                                          "planned"});

// The keywords that summaries look for.
inline constexpr std::string_view noisy_mark = "noisy";
inline constexpr std::string_view oversubscribed_mark = "oversubscribed";
inline constexpr std::string_view two_levels_mark = "two levels";
inline constexpr std::string_view late_mark = "late";
inline constexpr std::string_view partial_mark = "partial";
inline constexpr std::string_view small_arena_mark = "small arena";
inline constexpr std::string_view other_origin_mark = "other origin";

// What a reader of a figure should know.
struct Warning {
  std::string mark;
  std::string text;  // "mark: explanation"

  [[nodiscard]] std::string explanation() const { return text.substr(mark.size() + 2); }
  auto operator<=>(const Warning&) const = default;  // NOLINT(modernize-use-nullptr)
};

inline Warning warning(std::string_view mark, std::string_view explanation) {
  return {std::string(mark), std::string(mark).append(": ").append(explanation)};
}

}  // namespace xferbench
