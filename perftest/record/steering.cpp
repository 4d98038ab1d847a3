#include "perftest/record/steering.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <initializer_list>
#include <string_view>

#include "utils/text.hpp"

namespace xferbench {
namespace {

bool begins_with_any(std::string_view name, std::initializer_list<std::string_view> leads) {
  return std::ranges::any_of(leads, [&](std::string_view lead) { return name.starts_with(lead); });
}

bool steers(std::string_view name) {
  return name == "LD_PRELOAD" || name == "GLIBC_TUNABLES" ||
         begins_with_any(name, {"OMPI_MCA_", "UCX_", "FI_", "MPICH_", "SHMEM_", "CUDA_"});
}

bool is_of_one_job(std::string_view name) {
  constexpr std::string_view open_mpi = "OMPI_MCA_";
  if (name.starts_with(open_mpi))
    return begins_with_any(
        name.substr(open_mpi.size()),
        {"orte", "prte", "ess", "pmix", "plm", "ras", "rmaps", "routed", "hwloc_base_", "initial_wdir",
         "num_procs", "cpu_type", "mpi_oversubscribe", "shmem_RUNTIME_QUERY_hint", "mca_base_env_list"});
  return begins_with_any(name, {"FI_CXI_COLL_", "FI_CXI_HWCOLL_", "CUDA_MPS_PIPE_", "CUDA_MPS_LOG_"}) ||
         (name == "CUDA_VISIBLE_DEVICES" && std::getenv("SLURM_JOB_ID") != nullptr);
}

// A job's UUID is its key to the fabric, and an address may hold a password.
bool may_be_secret(std::string_view name, std::string_view value) {
  const std::string words = to_lower(name) + "_";
  return value.find("://") != std::string_view::npos ||
         std::ranges::any_of(
             std::initializer_list<std::string_view>{"_key_", "apikey", "token", "secret", "passw", "_pass_",
                                                     "_auth", "credential", "cookie", "uuid"},
             [&](std::string_view word) { return words.find(word) != std::string::npos; });
}

}  // namespace

std::map<std::string, std::string> steering_variables() {
  std::map<std::string, std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::string_view name = text.substr(0, text.find('='));
    const std::string_view value = text.substr(std::min(name.size() + 1, text.size()));
    if (steers(name) && !value.empty() && !is_of_one_job(name) && !may_be_secret(name, value))
      variables[printable(name)] = printable(value);
  }
  return variables;
}

std::map<std::string, std::string> steering_among(std::map<std::string, std::string> environment) {
  std::erase_if(environment, [](const auto& variable) { return !steers(variable.first); });
  return environment;
}

}  // namespace xferbench
