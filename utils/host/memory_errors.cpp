#include <fmt/format.h>

#include <algorithm>

#include "utils/host/checks.hpp"
#include "utils/text.hpp"

namespace xferbench {
namespace {

constexpr const char* edac_folder = "sys/devices/system/edac/mc/";

// " (CPU_SrcID#0_MC#1_Chan#0_DIMM#0)", or nothing where the driver cannot tell the DIMMs.
std::string labels_with_errors(const SystemFiles& files, const std::string& counter) {
  std::vector<std::string> labels;
  for (const std::string& controller : files.list(edac_folder, "mc")) {
    for (const char* kind : {"dimm", "rank"}) {
      for (const std::string& dimm : files.list(edac_folder + controller, kind)) {
        const std::string folder = fmt::format("{}{}/{}/", edac_folder, controller, dimm);
        if (files.number(folder + counter).value_or(0) > 0)
          labels.push_back(first_filled(
              {files.text(folder + "dimm_label").value_or(""), fmt::format("{}/{}", controller, dimm)}));
      }
    }
  }
  return labels.empty() ? "" : " (" + join_first(labels, 4) + ")";
}

}  // namespace

std::optional<MemoryErrors> check_memory_errors(const SystemFiles& files, Findings& findings) {
  const std::string check = "memory_errors";
  const std::vector<std::string> controllers = files.list(edac_folder, "mc");
  MemoryErrors errors;
  double days = 1;
  bool is_readable = !controllers.empty();
  for (const std::string& controller : controllers) {
    const std::string folder = edac_folder + controller;
    const double corrected = files.number(folder + "/ce_count").value_or(-1);
    const double uncorrected = files.number(folder + "/ue_count").value_or(-1);
    is_readable = corrected >= 0 && uncorrected >= 0;
    if (!is_readable) break;
    errors.corrected += static_cast<std::uint64_t>(corrected);
    errors.uncorrected += static_cast<std::uint64_t>(uncorrected);
    days = std::max(days, files.number(folder + "/seconds_since_reset").value_or(0) / 86400);
  }
  if (!is_readable) {
    findings.push_back({check, Severity::unknown, "host", "no EDAC driver counts the memory's errors",
                        "on a real machine with ECC, load the CPU's EDAC module, or read the BMC's log"});
    return std::nullopt;
  }
  if (errors.uncorrected > 0)
    findings.push_back({check, Severity::warning, "host",
                        fmt::format("EDAC has counted {}{}, so data was lost",
                                    count_of(errors.uncorrected, "uncorrected error"),
                                    labels_with_errors(files, "dimm_ue_count")),
                        "replace the DIMM before this machine is used"});
  // Healthy memory has a corrected error now and then.
  constexpr double most_a_day = 10;
  if (errors.corrected > 0)
    findings.push_back(
        {check,
         static_cast<double>(errors.corrected) > most_a_day * days ? Severity::warning : Severity::info,
         "host",
         fmt::format("EDAC has counted {}{}", count_of(errors.corrected, "corrected error"),
                     labels_with_errors(files, "dimm_ce_count")),
         "reseat or replace the DIMM if the count grows"});
  if (errors.corrected == 0 && errors.uncorrected == 0)
    findings.push_back({check, Severity::ok, "host", "EDAC has counted no error"});
  return errors;
}

}  // namespace xferbench
