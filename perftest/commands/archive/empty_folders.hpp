#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "utils/files.hpp"

// Finds the folders that should hold a record, and hold none.
namespace xferbench {

// Finds the hosts that have a folder, as `survey --hosts` makes them, and no record in it.
class HostFolders {
 public:
  void add(const fs::path& file, const std::string& host);

  // The names of such folders under `paths`. `output` is no host's.
  [[nodiscard]] std::vector<std::string> absent_hosts(const std::vector<fs::path>& paths,
                                                      const std::optional<fs::path>& output) const;

 private:
  std::map<fs::path, std::optional<std::string>> owners_;  // of each folder above a record; none if several
};

// Finds the nights of a history that have a folder, and no record in it.
class NightFolders {
 public:
  struct Empty {
    std::vector<std::string> newest;  // no launch beside them is later
    std::vector<std::string> older;
  };

  void add(const fs::path& output_folder, const std::string& started);

  // Those under `paths`. A folder that holds one of `outputs` is no night's.
  [[nodiscard]] Empty empty_nights(const std::vector<fs::path>& paths,
                                   const std::vector<fs::path>& outputs) const;

 private:
  struct Starts {
    std::string first;
    std::string last;
  };
  using Nights = std::map<std::string, Starts>;  // by name

  [[nodiscard]] bool is_newest(const fs::path& folder, bool is_named_alike) const;

  std::map<fs::path, Nights> nights_;  // in each folder above an output folder
};

}  // namespace xferbench
