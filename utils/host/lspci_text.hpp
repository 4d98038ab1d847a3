#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "utils/host/pci.hpp"

namespace xferbench {

// "03:00.0", "0000:03:00.0", or the path of `lspci -PP`. Empty for any other word.
std::string lspci_address_in(std::string_view word);

// The functions that the lines of `lspci -vv` describe, by address; none where they only list them. `name` is
// the file's.
std::map<std::string, PciFunction> read_lspci_text(const std::vector<std::string_view>& lines,
                                                   const std::string& name);

}  // namespace xferbench
