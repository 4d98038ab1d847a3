#pragma once

#include <optional>
#include <string>
#include <vector>

#include "utils/host/examination.hpp"
#include "utils/machine/machine.hpp"

namespace xferbench {

// Each adds its findings. These read only files, and so also serve a capture.
void check_cpus(const SystemFiles& files, Findings& findings);
void check_memory(const SystemFiles& files, Findings& findings);
// Absent where nothing counts them.
std::optional<MemoryErrors> check_memory_errors(const SystemFiles& files, Findings& findings);
// The IOMMU's mode and the nvidia-peermem module.
void check_peer_software(const SystemFiles& files, const PciTree& tree, Findings& findings);

// Each link against both its ends, and each NIC's speed against its narrowest hop.
void check_links(const PciTree& tree, const std::vector<Interface>& interfaces, Findings& findings);
// Gives a GPU its node, and what is known of its links.
void add_pci_facts(const PciTree& tree, Gpu& gpu);
// ACS, and GPUs with no NIC on their switch.
void check_peer_paths(const PciTree& tree, Findings& findings);

// These ask this host itself.
void check_placement_and_shm(Findings& findings);
Finding check_launcher(const MpiInstallation& mpi);

// Adds an `unknown` finding for a file that is missing or unreadable.
void report_unseen(Findings& findings, const std::string& check, const std::string& file);

inline constexpr const char* how_to_see_more =
    "run doctor as root, or judge the text of `sudo lspci -vv` with --lspci-dump";

}  // namespace xferbench
