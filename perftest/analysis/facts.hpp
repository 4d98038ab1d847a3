#pragma once

#include <map>
#include <string>

#include "perftest/record/record.hpp"

// What a record says of the circumstances of its figures.
namespace xferbench {

struct HostFact {
  std::string text;
  bool is_warning = false;
};

// By name: the system, MPI, DIMMs, labels, doctor's warnings and so on.
using HostFacts = std::map<std::string, HostFact>;

// `machine` is one of the record's hosts.
HostFacts facts_of(const Record& record, const Json& machine);

std::string label_fact(const std::string& key);

// The CPU, its cores and the kinds of its nodes. The amount of memory is a fact, since a lost DIMM is a
// fault.
std::string hardware_of(const Json& machine, bool with_gpus = true);

struct HostGpus {
  std::string model;
  std::size_t count = 0;
  std::size_t unreached_pairs = 0;  // directions without peer access
  std::string problem;              // the first that its own survey has found in them
};

// Absent where the record has not looked for any.
std::optional<HostGpus> gpus_of(const Record& record, const Json& machine);

// What counts when two are compared: of a warning only that it is there, since its figures vary.
std::string compared_value(const HostFacts& facts, const std::string& name);

}  // namespace xferbench
