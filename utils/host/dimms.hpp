#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "utils/files.hpp"
#include "utils/finding.hpp"
#include "utils/host/system_files.hpp"
#include "utils/machine/machine.hpp"

// The memory slots that firmware lists, and the peak that they allow.

namespace xferbench {

// Numbers are 0 where firmware gives none.
struct Slot {
  std::string locator;
  std::string bank;
  std::string type;
  std::string maker;
  bool is_filled = false;
  std::uint64_t bytes = 0;
  double rated_mt_per_s = 0;
  double mt_per_s = 0;  // as configured
  bool is_non_volatile = false;
  std::string part;
  std::string serial;
  int socket = -1;  // from 0, among those with a CPU; -1 unless the table tells it for sure
};

// Numbers are 0 where they are unknown.
struct Processors {
  std::string name;
  std::size_t present = 0;
  std::size_t sockets = 0;  // with a CPU or without
};

struct SlotTable {
  std::string source;  // "udev"; empty if there is no table
  std::vector<Slot> slots;
  bool is_of_guest = false;
  std::size_t missing_slots = 0;  // that it counts, and does not list
  Processors cpus;
  MachineIdentity identity;  // of a dump
};

inline constexpr const char* dmidecode_command = "sudo dmidecode -t memory -t processor";

// The text of `dmidecode`, whatever stands around its memory devices. Refuses a file that has none, or
// those of several machines.
SlotTable read_dmidecode(const fs::path& file);
// From the firmware's table, which only root may read, or else from udev's copy.
SlotTable read_slots(const SystemFiles& files);

bool is_guest(const SystemFiles& files);
bool names_hypervisor(std::string_view maker);

// As EDAC has counted them, since boot or since its counters were reset.
struct MemoryErrors {
  std::uint64_t corrected = 0;
  std::uint64_t uncorrected = 0;
};

// Of all DDR memory of the machine. Numbers are 0 where they are unknown.
struct DimmPeak {
  std::string source;
  std::size_t dimms = 0;
  std::size_t channels = 0;  // that are filled
  double mt_per_s = 0;       // the lowest
  double gb_per_s = 0;
  double at_most_gb_per_s = 0;  // where only a bound is known
  std::string why_unknown;
  std::size_t channels_possible = 0;  // of the CPUs that are present
  bool peak_is_assumed = false;  // it rests on the maker's order of filling, since no name tells a channel
  std::string uneven;         // how the population is unbalanced; empty if it is not, or if that is unknown
  std::vector<Slot> modules;  // the DIMMs; each `locator` has its bank too where it needs that to be unique
  std::optional<MemoryErrors> errors;
  bool is_of_guest = false;
};

// Adds the findings of `memory_channels`.
DimmPeak check_dimms(const SlotTable& table, Findings& findings);

}  // namespace xferbench
