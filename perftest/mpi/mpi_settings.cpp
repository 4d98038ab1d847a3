#include "perftest/mpi/mpi_settings.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "perftest/mpi/group.hpp"
#include "perftest/version.hpp"
#include "utils/lists.hpp"
#include "utils/text.hpp"

namespace xferbench {
namespace {

constexpr std::string_view debian_stock_selection = "^ucx,pt2pt";

bool is_debians_library() {
  return mpi_library_description().find("Debian") != std::string::npos;
}

std::optional<std::string> variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value == nullptr ? std::nullopt : std::optional<std::string>(value);
}

std::optional<std::string> parameter_of_file(const fs::path& file, std::string_view name) {
  return parameter_in(read_system_file(file).value_or(""), name);
}

// What the user or the site has set, anywhere but in the file that the package came with.
std::optional<std::string> chosen_parameter(const std::string& name) {
  if (auto value = variable("OMPI_MCA_" + name)) return value;
  std::vector<std::string> files{variable("HOME").value_or("") + "/.openmpi/mca-params.conf"};
  if (is_debians_library()) files.emplace_back("/etc/openmpi/openmpi-mca-params-override.conf");
  for (const char* list : {"mca_base_param_files", "mca_param_files", "mca_base_param_file_prefix",
                           "mca_base_envar_file_prefix"}) {
    std::string paths = variable(std::string("OMPI_MCA_") + list).value_or("");
    std::replace(paths.begin(), paths.end(), ':', ',');
    for (const std::string& path : split(paths, ',')) files.push_back(path);
  }
  for (const std::string& file : files) {
    if (auto value = parameter_of_file(file, name)) return value;
  }
  return std::nullopt;
}

std::optional<std::string> parameter_in_force(const std::string& name) {
  auto chosen = chosen_parameter(name);
  return chosen || !is_debians_library() ? chosen
                                         : parameter_of_file("/etc/openmpi/openmpi-mca-params.conf", name);
}

}  // namespace

std::string mpi_launcher() {
  if (const auto named = variable("XFERBENCH_MPIRUN")) return *named;
  return access(built_with_launcher, X_OK) == 0 ? built_with_launcher : "mpirun";
}

bool is_open_mpi() {
  return mpi_library_description().starts_with("Open MPI");
}

bool is_open_mpi_before_5() {
  const std::string library = mpi_library_description();
  return library.starts_with("Open MPI v") && std::strtol(library.c_str() + 10, nullptr, 10) < 5;
}

std::optional<std::string> parameter_in(std::string_view file_text, std::string_view name) {
  std::optional<std::string> value;
  for (std::string line : split(file_text, '\n')) {
    line = line.substr(0, line.find('#'));
    std::replace_if(
        line.begin(), line.end(), [](char letter) { return contains(std::string_view("=\t\r\""), letter); },
        ' ');
    std::vector<std::string> words = split(line, ' ');
    std::erase(words, "");
    for (std::size_t index = 0; index < words.size(); ++index) {
      const bool is_name = index == 0 || words[index - 1].ends_with("-mca");
      if (is_name && words[index] == name) value = index + 1 < words.size() ? words[index + 1] : "";
    }
  }
  return value;
}

bool selection_allows(std::string_view selection, std::string_view component) {
  if (selection.empty()) return true;
  const bool excludes = selection.starts_with('^');
  return contains(split(selection.substr(excludes ? 1 : 0), ','), component) != excludes;
}

void allow_one_sided_over_tcp() {
  if (!chosen_parameter("osc") && parameter_in_force("osc") == debian_stock_selection)
    setenv("OMPI_MCA_osc", "^ucx", 0);
}

bool windows_may_refuse_threads(bool spans_hosts) {
  const std::string selection = parameter_in_force("osc").value_or("");
  if (!is_open_mpi_before_5() || !selection_allows(selection, "pt2pt")) return false;
  const auto allows = [&](std::string_view component) { return selection_allows(selection, component); };
  if (!spans_hosts) return !allows("sm") && !allows("rdma") && !allows("ucx");
  std::error_code missing;
  const bool has_rdma_device = !fs::is_empty("/sys/class/infiniband", missing) && !missing;
  const bool rdma_can_serve =
      allows("rdma") && selection_allows(parameter_in_force("btl").value_or(""), "openib");
  return !has_rdma_device || !(allows("ucx") || rdma_can_serve);
}

std::optional<std::uint64_t> bytes_for_shared_windows() {
  if (!is_open_mpi()) return std::nullopt;
  const std::string folder =
      parameter_in_force("osc_rdma_backing_directory")
          .value_or(parameter_in_force("osc_sm_backing_directory").value_or("/dev/shm"));
  std::error_code missing;
  const fs::space_info space = fs::space(folder, missing);
  return missing ? std::nullopt : std::optional<std::uint64_t>(space.available);
}

}  // namespace xferbench
