#include "perftest/commands/doctor/doctor.hpp"

#include <memory>
#include <numeric>

#include "perftest/commands/values.hpp"
#include "perftest/engine/kinds.hpp"
#include "perftest/launch/gpu_watch.hpp"
#include "perftest/mpi/group.hpp"
#include "perftest/mpi/mpi_settings.hpp"
#include "utils/error.hpp"

namespace xferbench {
namespace {

struct DoctorRequest {
  Captures captures;
  bool strict = false;
  bool verbose = false;
  bool json = false;
};

Findings examine_gpus() {
  try {
    const std::vector<Gpu> gpus = find_gpus();
    std::vector<int> all(gpus.size());
    std::iota(all.begin(), all.end(), 0);
    return gpu_findings(read_gpu_status(gpus, all), gpus);
  } catch (const Error& error) {
    const std::string_view text = error.what();
    return {{gpu_health_keyword, Severity::warning, "host", std::string(text.substr(0, text.rfind('.'))),
             "check nvidia-smi, and look for NVRM in dmesg"}};
  }
}

ExitStatus run_doctor(const DoctorRequest& request, Console& console) {
  const Captures& captures = request.captures;
  const Examination examination =
      captures.lspci_dump || captures.sysfs_root || captures.dmidecode
          ? examine_captures(captures)
          : examine_this_host({sdma_obstacle(),
                               MpiInstallation{mpi_library_name(), mpi_launcher(), is_open_mpi()},
                               examine_gpus()});
  console.print(request.json ? json_text(examination_json(examination)) + "\n"
                             : examination_text(examination, request.verbose));
  const Severity worst = examination.findings.empty() ? Severity::ok : examination.findings.front().severity;
  if (worst == Severity::error) return ExitStatus::failed;
  return request.strict && worst == Severity::warning ? ExitStatus::inconclusive : ExitStatus::done;
}

}  // namespace

Command doctor_command() {
  const auto request = std::make_shared<DoctorRequest>();
  return {
      "doctor",
      "What will spoil this machine's bandwidth?",
      {{"Options",
        {{"--lspci-dump", "FILE", "Judge the text of `sudo lspci -vv`, or of `-xxxx`, instead of this host.",
          [request](const Values& values) { request->captures.lspci_dump = parse_path(values[0]); }},
         {"--sysfs-root", "DIR",
          "Judge a copy of /sys, or a folder with sys/ and proc/, instead of this host.",
          [request](const Values& values) { request->captures.sysfs_root = parse_path(values[0]); }},
         {"--dmidecode", "FILE", "Judge the text of `sudo dmidecode` instead of this host.",
          [request](const Values& values) { request->captures.dmidecode = parse_path(values[0]); }},
         flag_option("--strict", "Exit 3 on a warning.", request->strict),
         flag_option("-v,--verbose", "Every finding with its fix, and every DIMM and device.",
                     request->verbose),
         json_option(request->json)}}},
      {"xferbench doctor", "xferbench doctor --lspci-dump node7.txt --json"},
      [request](const Invocation& invocation) { return run_doctor(*request, invocation.console); }};
}

}  // namespace xferbench
