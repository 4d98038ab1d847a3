#include "utils/host/cpu_families.hpp"

#include <array>
#include <regex>
#include <utility>

#include "utils/text.hpp"

namespace xferbench {
namespace {

// The first match counts. A Xeon Scalable's first digit is its tier, and its second is its generation.
constexpr auto cpu_families = std::to_array<std::pair<const char*, CpuFamily>>({
    {R"(bronze 3[12]\d\d)", {6, 2133, 2133}},
    {R"(silver 4[12]\d\d|gold (51\d\d|62\d\dv))", {6, 2400, 2400}},
    {R"((gold|platinum) (52\d\d|[68]1\d\d|\d3\d\dh))", {6, 2666, 2666}},
    {R"((gold|platinum) [68]2\d\d)", {6, 2933, 2666}},
    {R"(silver 43\d\d|gold \d3\d\dn)", {8, 2666, 2666}},
    {R"((gold|platinum) \d3\d\d)", {8, 2933, 2933}},
    {R"((bronze|silver) \d[45]\d\d|gold \d4\d\dn)", {8, 4000, 4000}},
    {R"(gold \d4\d\d)", {8, 4400, 4400}},
    {R"((gold|platinum|max) \d[45]\d\d)", {8, 4800, 4400}},
    {R"(xeon\S* 69\d\dp)", {12, 6400, 5200, 0, 8800}},
    {R"(xeon\S* 69\d\de)", {12, 6400, 5200}},
    {R"(xeon\S* 6[57]\d\dp(?!-b))", {8, 6400, 5200, 0, 8000}},  // -B is an SoC, which may have four
    {R"(xeon\S* 67\d\de)", {8, 5600, 5200}},
    {R"(xeon.* w(-33|\d-3[45])\d\d|threadripper pro)", {8}},
    {R"(xeon.* w-3[12]\d\d)", {6}},
    {R"(xeon.* (w-2[12]|w\d-2[45]|d-2[178])\d\d)", {4}},
    {R"(xeon.* (e3-?1|e-2|d-1[56]|63\d\dp)|epyc 4\w\w[45])", {2}},
    {R"(threadripper 29[79]0wx)", {.channels = 4, .has_dies_without_channels = true}},
    {R"(e5-[124]6\d\d)", {4}},
    {R"(e5-[12]4\d\d|xeon.* [elwx]5[56]\d\d)", {3}},
    {R"(epyc 7\w\w1)", {8, 2400, 1866}},
    {R"(epyc 72[3578]2)", {.channels = 8, .mt_per_s = 2933, .shared_mt_per_s = 2666, .useful_channels = 4}},
    {R"(epyc 7\w\w[23])", {8, 2933, 2666}},  // boards with two slots a channel may stop at 2933
    {R"(epyc 8\w\w4)", {6, 4800, 3600}},
    {R"(epyc 9\w\w4)", {12, 4800, 3600}},
    {R"(epyc 9\w\w5)", {12, 5200, 4000, 6000}},
    {R"(ampere.* a\d+-\d+m|graviton[45])", {12}},
    {R"(ampere.* a\d+-\d+|part 0xac3|graviton[23])", {8}},
    {R"(altra|part 0xd0c)", {8, 2933, 2666}},
    {R"(kunpeng 920[ -](48|64|52[3-9]|72))", {8, 2933, 2666}},  // smaller ones may have four
});

}  // namespace

CpuFamily cpu_family_of(const std::string& name) {
  constexpr std::size_t longest = 200;
  const std::string lower = to_lower(name.substr(0, longest));
  for (const auto& [pattern, family] : cpu_families) {
    if (std::regex_search(lower, std::regex(pattern))) return family;
  }
  return {};
}

}  // namespace xferbench
