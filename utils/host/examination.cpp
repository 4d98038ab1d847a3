#include "utils/host/examination.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "utils/host/checks.hpp"
#include "utils/host/identity.hpp"
#include "utils/lists.hpp"
#include "utils/text.hpp"

namespace xferbench {
namespace {

std::size_t count_online_cores(const SystemFiles& files) {
  std::set<std::string> cores;
  for (const int cpu : files.ids("sys/devices/system/cpu/online").value_or(std::vector<int>()))
    cores.insert(files.text(fmt::format("sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", cpu))
                     .value_or(std::to_string(cpu)));
  return cores.size();
}

Examination examine_files(const SystemFiles& files, std::vector<PciFunction> functions) {
  Examination examination{.tree = PciTree(std::move(functions)),
                          .is_guest = is_guest(files),
                          .online_cores = count_online_cores(files),
                          .identity = read_machine_identity(files)};
  examination.memory.is_of_guest = examination.is_guest;
  examination.interfaces = read_interfaces(files, examination.tree);
  check_cpus(files, examination.findings);
  check_memory(files, examination.findings);
  examination.memory.errors = check_memory_errors(files, examination.findings);
  check_peer_software(files, examination.tree, examination.findings);
  check_inventory(files, examination.interfaces, examination.findings);
  return examination;
}

void examine_dimms(const SlotTable& table, Examination& examination) {
  const std::optional<MemoryErrors> errors = examination.memory.errors;
  examination.memory = check_dimms(table, examination.findings);
  examination.memory.errors = errors;
  examination.memory.is_of_guest = examination.memory.is_of_guest || examination.is_guest;
  examination.identity = completed_by_dump(examination.identity, table.identity);
}

void check_pci(Examination& examination) {
  check_links(examination.tree, examination.interfaces, examination.findings);
  check_peer_paths(examination.tree, examination.findings);
}

void put_worst_first(Findings& findings) {
  std::stable_sort(findings.begin(), findings.end(),
                   [](const Finding& left, const Finding& right) { return left.severity > right.severity; });
}

}  // namespace

Examination examine_captures(const Captures& captures) {
  const auto& [lspci_dump, sysfs_root, dmidecode] = captures;
  std::vector<PciFunction> functions = lspci_dump ? read_pci_dump(*lspci_dump) : std::vector<PciFunction>();
  Examination examination{PciTree(functions)};
  SlotTable slots;
  if (sysfs_root) {
    const SystemFiles files = SystemFiles::of_capture(*sysfs_root);
    for (PciFunction& function : functions) add_sysfs_facts(files, function);
    examination = examine_files(files, lspci_dump ? std::move(functions) : read_pci_sysfs(files));
    slots = read_slots(files);
  }
  if (dmidecode) slots = read_dmidecode(*dmidecode);
  if (!slots.slots.empty()) examine_dimms(slots, examination);
  if (lspci_dump || sysfs_root) check_pci(examination);
  put_worst_first(examination.findings);
  return examination;
}

Examination examine_this_host(const Software& software, const std::optional<fs::path>& dmidecode) {
  const SystemFiles files = SystemFiles::of_this_host();
  Examination examination = examine_files(files, read_pci_sysfs(files));
  Findings& findings = examination.findings;
  examine_dimms(dmidecode ? read_dmidecode(*dmidecode) : read_slots(files), examination);
  check_placement_and_shm(findings);
  if (software.mpi) findings.push_back(check_launcher(*software.mpi));
  findings.push_back(
      {"sdma", Severity::info, "--engine sdma",
       first_filled({software.sdma_obstacle,
                     "device and library are there; the engine has not yet run on the hardware"})});
  check_pci(examination);
  append_all(findings, software.of_gpus);
  put_worst_first(findings);
  return examination;
}

Findings host_warnings() {
  Findings findings;
  check_cpus(SystemFiles::of_this_host(), findings);
  check_memory(SystemFiles::of_this_host(), findings);
  check_placement_and_shm(findings);
  std::erase_if(findings, [](const Finding& finding) { return finding.severity < Severity::warning; });
  return findings;
}

std::string title_of(const Finding& finding) {
  return finding.subject == "host" ? finding.keyword : finding.keyword + " " + finding.subject;
}

std::string warning_text(const Finding& finding) {
  return fmt::format("{}: {}{}; {}", finding.keyword, finding.subject == "host" ? "" : finding.subject + ": ",
                     finding.message, finding.fix);
}

}  // namespace xferbench
