#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "utils/files.hpp"

namespace xferbench {

// The title, the handle and the fields' names are in lower case.
struct DmiStructure {
  std::string title;
  std::string handle;  // `dmidecode -q` prints none
  std::map<std::string, std::string> fields;
  std::size_t dump = 0;  // how many of dmidecode's first lines stand before it
};

// Each structure once, however often the dump was appended. Refuses a file of several machines.
std::vector<DmiStructure> read_dmi_structures(const fs::path& file);

}  // namespace xferbench
