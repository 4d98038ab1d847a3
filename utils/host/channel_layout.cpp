#include "utils/host/channel_layout.hpp"

#include <algorithm>
#include <cstddef>
#include <map>
#include <regex>
#include <set>
#include <utility>

#include "utils/text.hpp"

namespace xferbench {
namespace {

using Slots = std::vector<Slot>;
using SlotField = std::string Slot::*;

constexpr std::size_t most_slots_a_channel = 3;
// Dell's A1 or DIMM_B12, where the letter is a socket.
constexpr const char* dell_slot = R"(^(?:dimm_)?([a-h])\d+$)";
constexpr const char* numbered_socket = R"((?:^|[ _/-])(?:p|cpu|proc|socket)[ _]*(\d+))";

// The first group of the pattern, in lower case; empty if it is not found.
std::string captured(const std::string& text, const std::regex& pattern) {
  constexpr std::size_t longest = 200;
  const std::string lower = to_lower(text.substr(0, longest));
  std::smatch match;
  return std::regex_search(lower, match, pattern) ? match.str(1) : "";
}

Slots filled_of(Slots slots) {
  std::erase_if(slots, [](const Slot& slot) { return !slot.is_filled; });
  return slots;
}

std::size_t count_used(const std::vector<Slots>& groups) {
  return static_cast<std::size_t>(std::count_if(
      groups.begin(), groups.end(), [](const Slots& group) { return !filled_of(group).empty(); }));
}

// By what the pattern captures, in the table's order; none unless it fits every slot.
std::vector<Slots> grouped(const Slots& slots, SlotField field, const std::regex& pattern) {
  std::vector<Slots> groups;
  std::map<std::string, std::size_t> places;
  for (const Slot& slot : slots) {
    const std::string key = captured(slot.*field, pattern);
    if (key.empty()) return {};
    const auto [place, is_new] = places.emplace(key, groups.size());
    if (is_new) groups.emplace_back();
    groups[place->second].push_back(slot);
  }
  return groups;
}

// Empty unless one spelling fits all slots, and tells each from the others.
std::vector<MemoryChannel> named_channels(const Slots& slots) {
  // P1-DIMMA1, CPU1_DIMM_A1, DIMM_P0_A0, CPU0_DIMM_A, DDR4_A1, CPU0_A0; CPU0_C1D0. These come before the
  // bank, which some boards get wrong.
  static const std::regex lettered(
      R"(^((?:.*[ _-])?(?:dimm|ddr\d|cpu\d)[ _-]?(?:p\d+[ _-])?[a-z]{1,2}|.*c\d+(?=d))[d_]?[0-3]?\b)");
  // P0_Node0_Channel0_Dimm0, P0 CHANNEL A, SOCKET 0 CHANNEL 0 DIMM 0, Controller0-ChannelA-DIMM0.
  static const std::regex spelled(R"(^(.*channel[ _-]?(?:\d+|[a-z])))");
  for (const auto& [pattern, field] :
       {std::pair{&lettered, &Slot::locator}, {&spelled, &Slot::bank}, {&spelled, &Slot::locator}}) {
    const auto name_of_slot = [by_bank = field == &Slot::bank](const Slot& slot) {
      return by_bank ? slot.bank + " " + slot.locator : slot.locator;
    };
    std::vector<MemoryChannel> channels;
    std::set<std::string> names;
    for (const Slots& group : grouped(slots, field, *pattern)) {
      if (group.size() > most_slots_a_channel) break;
      for (const Slot& slot : group) names.insert(name_of_slot(slot));
      channels.push_back({name_of_slot(group.front()), filled_of(group)});
    }
    if (names.size() == slots.size()) return channels;
  }
  return {};
}

// Dell numbers the first slot of every channel before any second one. Others list a channel's slots together.
std::vector<MemoryChannel> channels_by_position(const Slots& slots, std::size_t count) {
  const bool is_dell =
      !captured(slots[1].locator, std::regex(dell_slot)).empty() && slots[1].locator.ends_with('2');
  std::vector<MemoryChannel> channels(count);
  for (std::size_t index = 0; index < slots.size(); ++index) {
    if (slots[index].is_filled)
      channels[is_dell ? index % count : index * count / slots.size()].dimms.push_back(slots[index]);
  }
  return channels;
}

// Makers have a DIMM put in each channel before a second, but for balanced sets such as eight DIMMs in four
// of six channels.
std::vector<MemoryChannel> assumed_channels(const Slots& slots, std::size_t channels_each) {
  const std::size_t count = std::min(slots.size(), channels_each);
  Slots dimms = filled_of(slots);
  if (dimms.size() > count && dimms.size() % count != 0 && slots.size() % count == 0) {
    std::vector<MemoryChannel> channels = channels_by_position(slots, count);
    std::set<std::size_t> depths{0};
    for (const MemoryChannel& channel : channels) depths.insert(channel.dimms.size());
    if (depths.size() == 2) return channels;
  }
  // The largest go first, to and fro, so that a mix which can be even is taken as even.
  std::stable_sort(dimms.begin(), dimms.end(),
                   [](const Slot& one, const Slot& other) { return one.bytes > other.bytes; });
  std::vector<MemoryChannel> channels(count);
  for (std::size_t index = 0; index < dimms.size(); ++index)
    channels[index / count % 2 == 0 ? index % count : count - 1 - index % count].dimms.push_back(
        dimms[index]);
  return channels;
}

// Empty unless names give each CPU a socket, and put no DIMM where there is no CPU.
std::vector<Slots> named_sockets(const Slots& slots, const Processors& cpus) {
  const std::regex numbered(numbered_socket);
  const std::regex lettered(dell_slot);
  for (const auto& [pattern, field] :
       {std::pair{&numbered, &Slot::locator}, {&numbered, &Slot::bank}, {&lettered, &Slot::locator}}) {
    // Elsewhere the letter of DIMM_A1 is a channel.
    if (pattern == &lettered && !named_channels(slots).empty()) break;
    std::vector<Slots> sockets = grouped(slots, field, *pattern);
    const auto rank = [name = field, spelling = pattern](const Slots& socket) {
      const std::string label = captured(socket.front().*name, *spelling);
      return std::pair(label.size(), label);
    };
    std::sort(sockets.begin(), sockets.end(),
              [&](const Slots& one, const Slots& other) { return rank(one) < rank(other); });
    if (!sockets.empty() &&
        (cpus.present == 0 || (sockets.size() >= cpus.present && count_used(sockets) <= cpus.present)))
      return sockets;
  }
  return {};
}

// Firmware lists the slots socket by socket.
std::vector<Slots> sockets_by_position(const Slots& slots, const Processors& cpus,
                                       std::size_t channels_each) {
  // The memory of an unknown CPU may belong to no socket, so it is divided only to leave an empty socket out.
  if (cpus.present == 0 || (channels_each == 0 && cpus.sockets <= cpus.present)) return {slots};
  std::size_t on_board = std::max(cpus.present, cpus.sockets);
  // Linux does not show a socket without a CPU, but there are then too many slots for the others.
  const std::size_t least_channels =
      std::max(named_channels(slots).size(), slots.size() / most_slots_a_channel);
  while (channels_each > 0 && on_board * channels_each < least_channels) on_board *= 2;
  for (const std::size_t count : {on_board, cpus.present}) {
    if (slots.size() % count != 0) continue;
    std::vector<Slots> sockets(count);
    for (std::size_t index = 0; index < slots.size(); ++index)
      sockets[index * count / slots.size()].push_back(slots[index]);
    if (count_used(sockets) <= cpus.present) return sockets;
  }
  return {slots};
}

}  // namespace

std::uint64_t MemoryChannel::bytes() const {
  std::uint64_t sum = 0;
  for (const Slot& dimm : dimms) sum += dimm.bytes;
  return sum;
}

Slots with_sockets(const Slots& slots, const Processors& cpus) {
  std::vector<Slots> sockets = cpus.present == 1 ? std::vector<Slots>{slots} : named_sockets(slots, cpus);
  if (sockets.empty()) return slots;
  if (cpus.present == 0) {
    // A letter may be a channel, and some boards call every bank P0.
    const Slot& first = slots.front();
    if (sockets.size() == 1 ||
        captured(first.locator + " " + first.bank, std::regex(numbered_socket)).empty())
      return slots;
  } else if (count_used(sockets) == cpus.present) {
    std::erase_if(sockets, [](const Slots& socket) { return filled_of(socket).empty(); });
  } else if (sockets.size() != cpus.present) {
    return slots;
  }
  Slots numbered;
  for (std::size_t index = 0; index < sockets.size(); ++index) {
    for (const Slot& slot : sockets[index]) numbered.emplace_back(slot).socket = static_cast<int>(index);
  }
  return numbered;
}

ChannelLayout lay_out_channels(const Slots& slots, const Processors& cpus, std::size_t channels_each) {
  std::vector<Slots> sockets = named_sockets(slots, cpus);
  if (sockets.empty()) sockets = sockets_by_position(slots, cpus, channels_each);
  // CPUs go into the first sockets. Where the table names no CPU, a socket with no DIMM most likely has none.
  for (std::size_t index = sockets.size(); index-- > 0 && sockets.size() > cpus.present;) {
    if (filled_of(sockets[index]).empty())
      sockets.erase(sockets.begin() + static_cast<std::ptrdiff_t>(index));
  }
  if (sockets.size() < cpus.present) channels_each *= cpus.present;

  ChannelLayout layout;
  for (const Slots& socket : sockets) {
    std::vector<MemoryChannel> channels = named_channels(socket);
    if (channels.empty() || (channels_each > 0 && channels.size() > channels_each)) {
      if (channels_each == 0) return {};
      channels = assumed_channels(socket, channels_each);
      layout.is_assumed = true;
    }
    layout.sockets.push_back(std::move(channels));
  }
  return layout;
}

}  // namespace xferbench
