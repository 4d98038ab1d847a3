#pragma once

#include <optional>
#include <string>
#include <vector>

#include "utils/finding.hpp"
#include "utils/host/dimms.hpp"
#include "utils/host/inventory.hpp"
#include "utils/machine/machine.hpp"

namespace xferbench {

// What a host has, and what will spoil its bandwidth.
struct Examination {
  PciTree tree;
  std::vector<Interface> interfaces;
  Findings findings;  // the most severe first
  DimmPeak memory;
  bool is_guest = false;
  std::size_t online_cores = 0;  // allowed or not; 0 if that is unknown
  MachineIdentity identity;
};

// Files saved on some host.
struct Captures {
  std::optional<fs::path> lspci_dump;
  std::optional<fs::path> sysfs_root;
  std::optional<fs::path> dmidecode;
};

struct MpiInstallation {
  std::string library;  // "Open MPI v4.1.4"
  std::string launcher;
  bool is_open_mpi = false;
};

// What only the engines know of this host.
struct Software {
  std::string sdma_obstacle;
  std::optional<MpiInstallation> mpi;  // a job that is running needs no check of its launcher
  Findings of_gpus = {};
};

Examination examine_captures(const Captures& captures);
// The DIMMs come from `dmidecode`, if that is given.
Examination examine_this_host(const Software& software, const std::optional<fs::path>& dmidecode = {});

// The warnings of the checks that are quick enough to run before every measurement.
Findings host_warnings();

// "acs 0000:03:00.0", or the keyword alone where the finding is of the whole host.
std::string title_of(const Finding& finding);
// "check: explanation; fix", as a record holds it.
std::string warning_text(const Finding& finding);

}  // namespace xferbench
