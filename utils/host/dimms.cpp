#include "utils/host/dimms.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <set>
#include <utility>

#include "utils/host/channel_layout.hpp"
#include "utils/host/cpu_families.hpp"
#include "utils/host/identity.hpp"
#include "utils/lists.hpp"
#include "utils/text.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

constexpr const char* channels_check = "memory_channels";
constexpr double gb_per_mt = 8e-3;  // a channel is 64 bits wide, also where DDR5 splits it in two

using Channels = std::vector<MemoryChannel>;

// Without what is on no DDR channel. A slot with persistent memory counts as empty.
std::vector<Slot> dram_slots(std::vector<Slot> slots) {
  std::erase_if(slots, [](const Slot& slot) {
    return slot.type.starts_with("HBM") || slot.type == "Flash" ||
           to_lower(slot.locator + slot.bank).find("cxl") != std::string::npos;
  });
  // No machine runs without DRAM, but some firmware calls all of it non-volatile.
  const bool tells_dram = std::any_of(
      slots.begin(), slots.end(), [](const Slot& slot) { return slot.is_filled && !slot.is_non_volatile; });
  for (Slot& slot : slots) {
    if (slot.is_filled && (slot.type.starts_with("Logical") || (tells_dram && slot.is_non_volatile)))
      slot = {.locator = slot.locator, .bank = slot.bank, .is_non_volatile = true};
  }
  return slots;
}

bool is_made_up(const SlotTable& table, const std::vector<Slot>& dimms) {
  return table.is_of_guest || std::any_of(dimms.begin(), dimms.end(), [](const Slot& slot) {
           return slot.type == "RAM" || names_hypervisor(slot.maker);
         });
}

std::vector<Slot> modules_in(const std::vector<Slot>& slots, const Processors& cpus) {
  std::set<std::string> locators;
  for (const Slot& slot : slots) locators.insert(slot.locator);
  std::vector<Slot> modules = with_sockets(slots, cpus);
  std::erase_if(modules, [](const Slot& slot) { return !slot.is_filled; });
  for (Slot& dimm : modules) {
    if (locators.size() < slots.size())
      dimm.locator = std::string(trim(unless_placeholder(dimm.bank) + " " + dimm.locator));
    for (std::string* text : {&dimm.maker, &dimm.part, &dimm.serial}) *text = unless_placeholder(*text);
  }
  return modules;
}

std::string why_table_is_useless(const SlotTable& table, const std::vector<Slot>& dimms) {
  const auto any = [&](auto holds) { return std::any_of(dimms.begin(), dimms.end(), holds); };
  if (is_made_up(table, dimms)) return "a virtual machine does not list its host's real DIMMs";
  if (table.source.empty()) return "neither udev nor the firmware lists the DIMMs to this user";
  if (table.missing_slots > 0)
    return fmt::format("{} lacks {} that it counts", table.source, count_of(table.missing_slots, "slot"));
  if (dimms.empty() || any([](const Slot& slot) { return slot.type.starts_with("LPDDR"); }))
    return "the memory is not on DDR DIMMs";
  if (any([](const Slot& slot) { return std::max(slot.mt_per_s, slot.rated_mt_per_s) == 0; }))
    return "the firmware gives no speed for some DIMMs";
  return "";
}

Channels filled_channels(Channels channels) {
  std::erase_if(channels, [](const MemoryChannel& channel) { return channel.dimms.empty(); });
  return channels;
}

// Those that are known, from the smallest.
std::vector<std::uint64_t> sizes_of(const Channels& channels) {
  std::vector<std::uint64_t> sizes;
  for (const MemoryChannel& channel : channels) {
    if (channel.bytes() > 0) sizes.push_back(channel.bytes());
  }
  return sorted(sizes);
}

double peak_gb_per_s_of(const Channels& filled) {
  double sum = 0;
  for (const MemoryChannel& channel : filled) {
    double speed = INFINITY;
    for (const Slot& dimm : channel.dimms)
      speed = std::min(speed, dimm.mt_per_s > 0 ? dimm.mt_per_s : dimm.rated_mt_per_s);
    sum += speed * gb_per_mt;
  }
  return sum;
}

void check_empty_channels(const Channels& channels, std::size_t useful, Findings& findings) {
  std::vector<std::string> names;
  for (const MemoryChannel& channel : channels) {
    if (channel.dimms.empty()) names.push_back(channel.name);
  }
  const std::size_t empty = names.size();
  if (empty == 0 || (useful > 0 && channels.size() - empty >= useful)) return;
  constexpr std::size_t most_named = 8;
  findings.push_back({channels_check, Severity::warning, "host",
                      fmt::format("{} of {} channels {} empty{}, which costs {:.0f}% of the peak", empty,
                                  channels.size(), empty == 1 ? "is" : "are",
                                  contains(names, "") ? "" : " (" + join_first(names, most_named) + ")",
                                  100 * static_cast<double>(empty) / static_cast<double>(channels.size())),
                      "put a DIMM in every channel, or replace those that have failed"});
}

// The first way in which the sockets, or the channels of one, differ; empty if they do not.
std::string unevenness(const std::vector<Channels>& sockets) {
  const Channels first = filled_channels(sockets.front());
  for (std::size_t index = 1; index < sockets.size(); ++index) {
    const std::size_t filled = filled_channels(sockets[index]).size();
    if (filled != first.size())
      return fmt::format("socket 0 has {} filled and socket {} has {}", count_of(first.size(), "channel"),
                         index, filled);
  }
  std::vector<std::uint64_t> size_each;
  for (std::size_t index = 0; index < sockets.size(); ++index) {
    const std::vector<std::uint64_t> sizes = sizes_of(sockets[index]);
    if (sizes.empty()) return "";
    if (sizes.front() != sizes.back())
      return fmt::format("the channels{} hold unequal memory, from {} to {}",
                         sockets.size() == 1 ? "" : fmt::format(" of socket {}", index),
                         format_size(sizes.front()), format_size(sizes.back()));
    size_each.push_back(sizes.front());
    if (size_each.front() != sizes.front())
      return fmt::format("socket 0 has {} in each filled channel and socket {} has {}",
                         format_size(size_each.front()), index, format_size(sizes.front()));
  }
  return "";
}

// Makers document one channel, an even number, and three of six. Memory on any other number is interleaved in
// unlike sets, of which the smallest is the slowest. `socket` stands for `cpus` CPUs, and the others are like
// it.
std::string odd_filling(const Channels& socket, std::size_t cpus, std::size_t channels_each) {
  const std::size_t filled = filled_channels(socket).size();
  if (filled == socket.size()) return "";
  if (filled % cpus != 0)
    return fmt::format("{} CPUs cannot share {} equally", cpus, count_of(filled, "filled channel"));
  const std::size_t each = filled / cpus;
  const std::size_t possible = std::max(socket.size() / cpus, channels_each);
  // The channels of an unknown CPU may be those of several.
  const bool is_balanced =
      each % 2 == 0 || each == 1 || (channels_each == 0 ? possible % each == 0 : possible == 2 * each);
  if (is_balanced) return "";
  return fmt::format("{} of a socket's {} channels are filled, which is unbalanced", each, possible);
}

// What unequal channels cost, in words that follow the fact; empty if each socket's are equal.
std::string cost_of_unequal(const std::vector<Channels>& sockets) {
  std::uint64_t beyond = 0;
  std::size_t larger = 0;
  std::size_t all = 0;
  for (const Channels& socket : sockets) {
    const std::vector<std::uint64_t> sizes = sizes_of(socket);
    if (sizes.empty() || sizes.front() == sizes.back()) continue;
    all += sizes.size();
    for (const std::uint64_t bytes : sizes) {
      beyond += bytes - sizes.front();
      larger += bytes > sizes.front() ? 1 : 0;
    }
  }
  if (all == 0) return "";
  return fmt::format("; {} lies on only {} of {} channels, and gets {:.0f}% of their peak at most",
                     format_size(beyond), larger, all,
                     100 * static_cast<double>(larger) / static_cast<double>(all));
}

// Where the channels are unknown, and each DIMM stands for one.
void check_equal_dimms(const Channels& dimms, Findings& findings) {
  const std::vector<std::uint64_t> sizes = sizes_of(dimms);
  if (sizes.empty() || sizes.front() == sizes.back()) return;
  findings.push_back(
      {channels_check, Severity::warning, "host",
       fmt::format("the DIMMs are unequal, from {} to {}; unless each channel has the same mix, some "
                   "memory lies on fewer channels and is slower",
                   format_size(sizes.front()), format_size(sizes.back())),
       "give every channel the same DIMMs"});
}

// Most DIMMs that run below their rating are at their CPU's limit, so only a known limit makes a warning.
void check_speeds(const Channels& filled, const CpuFamily& family, bool has_persistent,
                  bool has_one_slot_each, Findings& findings) {
  const bool is_shared =
      has_persistent || std::any_of(filled.begin(), filled.end(),
                                    [](const MemoryChannel& channel) { return channel.dimms.size() > 1; });
  std::vector<Slot> slow;
  for (const MemoryChannel& channel : filled) append_all(slow, channel.dimms);
  // Firmware calls them DDR5, but the first MRDIMMs are rated above any RDIMM of their time.
  const bool has_mrdimms =
      std::all_of(slow.begin(), slow.end(), [](const Slot& dimm) { return dimm.rated_mt_per_s >= 8800; });
  const double limit = is_shared
                           ? family.shared_mt_per_s
                           : std::max({family.mt_per_s, has_one_slot_each ? family.one_slot_mt_per_s : 0,
                                       has_mrdimms ? family.mrdimm_mt_per_s : 0});
  const auto reachable = [&](const Slot& dimm) {
    return limit > 0 ? std::min(limit, dimm.rated_mt_per_s) : dimm.rated_mt_per_s;
  };
  const std::size_t all = slow.size();
  std::erase_if(
      slow, [&](const Slot& dimm) { return dimm.mt_per_s == 0 || dimm.mt_per_s > 0.99 * reachable(dimm); });
  if (slow.empty()) return;
  const Slot& worst = *std::min_element(slow.begin(), slow.end(), [&](const Slot& one, const Slot& other) {
    return one.mt_per_s / reachable(one) < other.mt_per_s / reachable(other);
  });
  const std::string fact =
      fmt::format("{} of {} {} at {:g} MT/s, below the rated {:g}", slow.size(), count_of(all, "DIMM"),
                  slow.size() == 1 ? "runs" : "run", worst.mt_per_s, worst.rated_mt_per_s);
  if (limit == 0)
    return findings.push_back(
        {channels_check, Severity::info, "host", fact + "; that may be the CPU's own limit"});
  findings.push_back(
      {channels_check, Severity::warning, "host",
       fmt::format("{}; the CPU allows {:g} or more, so this costs at least {:.0f}% of their peak", fact,
                   limit, 100 * (1 - worst.mt_per_s / reachable(worst))),
       "check the BIOS's memory speed, and look for a slower DIMM among them"});
}

std::string peak_text(const DimmPeak& peak) {
  return fmt::format("{} of {} at {:g} MT/s {} a peak of {} GB/s, by {}{}", peak.channels,
                     count_of(peak.channels_possible, "channel"), peak.mt_per_s,
                     peak.channels == 1 ? "gives" : "give", format_figure(peak.gb_per_s), peak.source,
                     peak.peak_is_assumed ? ", if the slots were filled in the maker's order" : "");
}

}  // namespace

DimmPeak check_dimms(const SlotTable& table, Findings& findings) {
  const std::vector<Slot> slots = dram_slots(table.slots);
  std::vector<Slot> dimms;
  std::copy_if(slots.begin(), slots.end(), std::back_inserter(dimms),
               [](const Slot& slot) { return slot.is_filled; });
  const std::string how_to_tell = fmt::format("save `{}` and pass it with --dmidecode", dmidecode_command);
  DimmPeak peak{.source = table.source,
                .why_unknown = why_table_is_useless(table, dimms),
                .is_of_guest = is_made_up(table, dimms)};
  if (!peak.is_of_guest && table.missing_slots == 0 && !dimms.empty())
    peak.modules = modules_in(slots, table.cpus);
  if (!peak.why_unknown.empty()) {
    findings.push_back({channels_check, Severity::unknown, "host",
                        peak.why_unknown + ", so the rated peak is unknown",
                        "on the real machine, " + how_to_tell});
    return peak;
  }
  peak.dimms = dimms.size();
  peak.mt_per_s = std::min_element(dimms.begin(), dimms.end(), [](const Slot& one, const Slot& other) {
                    return one.mt_per_s < other.mt_per_s;
                  })->mt_per_s;
  if (peak.mt_per_s == 0) peak.why_unknown = "the firmware does not tell the configured speed";

  const CpuFamily family = table.cpus.present > 0 ? cpu_family_of(table.cpus.name) : CpuFamily();
  const ChannelLayout layout = lay_out_channels(slots, table.cpus, family.channels);
  const std::size_t before = findings.size();
  Channels channels;
  if (layout.sockets.empty()) {
    peak.why_unknown = "the slots' names do not tell their channels";
    for (const Slot& dimm : dimms) channels.push_back({"", {dimm}});
    check_equal_dimms(channels, findings);
  } else {
    for (const Channels& socket : layout.sockets) append_all(channels, socket);
    peak.channels = filled_channels(channels).size();
    peak.channels_possible = std::max(channels.size(), family.channels * table.cpus.present);
    const std::size_t cpus_each = std::max<std::size_t>(table.cpus.present / layout.sockets.size(), 1);
    peak.uneven = first_filled(
        {unevenness(layout.sockets), odd_filling(layout.sockets.front(), cpus_each, family.channels)});
    check_empty_channels(channels, family.useful_channels * table.cpus.present, findings);
    if (!peak.uneven.empty())
      findings.push_back({channels_check, Severity::warning, "host",
                          peak.uneven + cost_of_unequal(layout.sockets),
                          "give every socket and every channel the same DIMMs"});
  }
  const Channels filled = filled_channels(channels);
  const bool has_persistent = std::any_of(
      slots.begin(), slots.end(), [](const Slot& slot) { return !slot.is_filled && slot.is_non_volatile; });
  check_speeds(filled, family, has_persistent, slots.size() <= family.channels * table.cpus.present,
               findings);

  if (peak.why_unknown.empty()) {
    peak.gb_per_s = peak_gb_per_s_of(filled);
    peak.peak_is_assumed = layout.is_assumed;
    findings.push_back(
        {channels_check, findings.size() == before ? Severity::ok : Severity::info, "host", peak_text(peak)});
    if (family.useful_channels > 0)
      findings.push_back(
          {channels_check, Severity::info, "host",
           fmt::format("this CPU has by design the bandwidth of {} channels, however many more are filled",
                       family.useful_channels)});
  } else {
    peak.at_most_gb_per_s = peak_gb_per_s_of(filled);
    findings.push_back(
        {channels_check, Severity::unknown, "host",
         fmt::format("{}; {} of {} slots are filled, so the peak is at most {} GB/s", peak.why_unknown,
                     dimms.size(), slots.size(), format_figure(peak.at_most_gb_per_s)),
         table.cpus.present == 0 ? how_to_tell
                                 : "hold the filled slots against the maker's population rules"});
  }
  return peak;
}

}  // namespace xferbench
