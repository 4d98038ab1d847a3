#pragma once

#include <string>

#include "utils/host/system_files.hpp"
#include "utils/machine/machine.hpp"

namespace xferbench {

// Empty for what firmware writes where nobody filled a field in, such as "To Be Filled By O.E.M.".
std::string unless_placeholder(const std::string& text);

// "U30 (07/14/2022)". Some makers keep the version from release to release.
std::string bios_text(const std::string& version, const std::string& date);

// Only root may read the serial number.
MachineIdentity read_machine_identity(const SystemFiles& files);

// A dump fills the gaps, unless it is plainly another machine's.
MachineIdentity completed_by_dump(MachineIdentity own, const MachineIdentity& dumped);

}  // namespace xferbench
