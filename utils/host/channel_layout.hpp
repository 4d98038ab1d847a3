#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "utils/host/dimms.hpp"

// Which socket and which channel each DIMM is in.

namespace xferbench {

struct MemoryChannel {
  std::string name;  // of its first slot; empty where names do not tell the channel
  std::vector<Slot> dimms;

  [[nodiscard]] std::uint64_t bytes() const;
};

struct ChannelLayout {
  // The board's channels for each CPU that is present, or for all at once where sockets cannot be told apart.
  // Empty if the channels are unknown.
  std::vector<std::vector<MemoryChannel>> sockets;
  bool is_assumed = false;
};

// Gives the slots their sockets where their names tell them, or where there is one CPU.
std::vector<Slot> with_sockets(const std::vector<Slot>& slots, const Processors& cpus);

// `channels_each` is what a socket has, or 0 if that is unknown.
ChannelLayout lay_out_channels(const std::vector<Slot>& slots, const Processors& cpus,
                               std::size_t channels_each);

}  // namespace xferbench
