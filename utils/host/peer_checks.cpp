#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "utils/host/checks.hpp"

namespace xferbench {
namespace {

void check_acs(const PciTree& tree, Findings& findings) {
  std::map<std::string, const PciFunction*> first_below;  // by bridge
  for (const DeviceKind kind : {DeviceKind::gpu, DeviceKind::nic}) {
    for (const PciFunction* device : tree.of_kind(kind)) {
      for (const PciFunction* above : tree.path_to_root(*device)) {
        if (above != device) first_below.emplace(above->address, device);
      }
    }
  }
  const std::size_t before = findings.size();
  for (const auto& [address, device] : first_below) {
    const Acs acs = tree.functions().at(address).acs;
    if (acs == Acs::unknown)
      findings.push_back({"acs", Severity::unknown, address,
                          "its extended config space cannot be read, so ACS may be redirecting peer traffic",
                          how_to_see_more});
    if (acs != Acs::redirects) continue;
    findings.push_back(
        {"acs", Severity::warning, address,
         fmt::format("ACS redirects the peer traffic of {} {} through the root complex, which slows or stops "
                     "direct transfers between devices",
                     name_of(device->kind()), device->address),
         fmt::format("boot with pci=disable_acs_redir={}, or turn ACS off in the BIOS; devices below it then "
                     "lose their isolation from each other, which virtual machines rely on",
                     address)});
  }
  if (findings.size() == before && !first_below.empty())
    findings.push_back({"acs", Severity::ok, "host", "no bridge above a GPU or NIC redirects peer traffic"});
}

void check_iommu(const SystemFiles& files, bool has_peers, Findings& findings) {
  const std::string folder = "sys/kernel/iommu_groups/";
  if (!files.has(folder)) return report_unseen(findings, "iommu", folder);
  std::set<std::string> types;
  for (const std::string& group : files.list(folder))
    types.insert(files.text(folder + group + "/type").value_or(""));
  if (types.contains("DMA") || types.contains("DMA-FQ")) {
    findings.push_back(
        {"iommu", has_peers ? Severity::warning : Severity::info, "host",
         "the IOMMU translates every DMA, which costs bandwidth and can stop transfers between devices",
         "boot with iommu=pt (iommu.passthrough=1 on Arm); devices can then reach all memory"});
  } else if (types.contains("")) {
    report_unseen(findings, "iommu", folder + "*/type");
  } else {
    findings.push_back(
        {"iommu", Severity::ok, "host", types.empty() ? "the IOMMU is off" : "the IOMMU passes DMA through"});
  }
}

}  // namespace

void check_peer_paths(const PciTree& tree, Findings& findings) {
  check_acs(tree, findings);
  std::set<const PciFunction*> above_a_nic;
  for (const PciFunction* nic : tree.of_kind(DeviceKind::nic))
    above_a_nic.insert(tree.path_to_root(*nic).back());
  for (const PciFunction* gpu : tree.of_kind(DeviceKind::gpu)) {
    if (above_a_nic.contains(tree.path_to_root(*gpu).back())) continue;
    findings.push_back({"gpu_nic", Severity::info, gpu->address,
                        "this GPU has no NIC on its switch, so its network traffic crosses the CPU",
                        "put a NIC beside it, or send through a GPU that has one"});
  }
}

void check_peer_software(const SystemFiles& files, const PciTree& tree, Findings& findings) {
  const auto gpus = tree.of_kind(DeviceKind::gpu);
  check_iommu(files, !gpus.empty() && gpus.size() + tree.of_kind(DeviceKind::nic).size() > 1, findings);
  if (files.list("sys/class/infiniband").empty() ||
      std::none_of(gpus.begin(), gpus.end(),
                   [](const PciFunction* gpu) { return gpu->vendor == nvidia_vendor; }))
    return;
  if (!files.has("sys/module")) return report_unseen(findings, "peermem", "sys/module");
  findings.push_back(
      files.has("sys/module/nvidia_peermem") || files.has("sys/module/nv_peer_mem")
          ? Finding{"peermem", Severity::ok, "nvidia-peermem", "it is loaded"}
          : Finding{"peermem", Severity::warning, "nvidia-peermem",
                    "it is not loaded, so RDMA copies through host memory unless the software uses dma-buf",
                    "run `modprobe nvidia-peermem`"});
}

}  // namespace xferbench
