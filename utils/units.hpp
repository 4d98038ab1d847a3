#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// Numbers as users write and read them. The parsers refuse bad text with an Error that quotes it.
namespace xferbench {

inline constexpr std::uint64_t kib = 1024;
inline constexpr std::uint64_t mib = 1024 * kib;
inline constexpr std::uint64_t gib = 1024 * mib;
inline constexpr double gb = 1e9;

std::uint64_t parse_integer(std::string_view text, std::uint64_t lowest, std::uint64_t highest);
double parse_decimal(std::string_view text, double lowest, double highest);

// "4096", "96KiB", "1.6GB". Never zero.
std::uint64_t parse_size(std::string_view text);

// CPU or node numbers, such as "0-3,8", in the order written and with repeats kept.
std::vector<int> parse_ids(std::string_view text);

// "4 KiB", "1.5 GiB".
std::string format_size(std::uint64_t bytes);

// "0-3,8".
std::string format_ids(const std::vector<int>& ids);

// Three significant digits or more, and no exponent: "0.0123", "18.2", "1234".
std::string format_figure(double value);

// "4.2 s", "3 min 05 s".
std::string format_duration(double seconds);

}  // namespace xferbench
