#pragma once

#include <cstddef>
#include <string>

namespace xferbench {

// What one socket's memory controllers can do. Numbers are 0 where they are unknown.
struct CpuFamily {
  std::size_t channels = 0;
  // The limits of the family's slowest model, so that no model is blamed for running at its own.
  double mt_per_s = 0;
  double shared_mt_per_s = 0;    // with two DIMMs in a channel, or beside persistent memory
  double one_slot_mt_per_s = 0;  // where it is higher on boards with one slot a channel
  double mrdimm_mt_per_s = 0;
  std::size_t useful_channels = 0;  // where the bandwidth is by design that of fewer channels
  bool has_dies_without_channels = false;
};

// By the name in the firmware's table or in /proc/cpuinfo.
CpuFamily cpu_family_of(const std::string& name);

}  // namespace xferbench
