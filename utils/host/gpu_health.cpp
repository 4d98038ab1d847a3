#include "utils/host/gpu_health.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <set>

#include "utils/text.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

const GpuReading& latest_of(const GpuHealth& health) {
  return health.after ? *health.after : health.before;
}

std::uint64_t rise_of(const std::optional<std::uint64_t>& before, const std::optional<std::uint64_t>& after) {
  return before && after && *after > *before ? *after - *before : 0;
}

// The links that it should have up. Healthy boards leave some unused, so only its like and its past can tell.
std::set<int> usual_nvlinks(const GpuHealth& own, const std::vector<GpuHealth>& healths,
                            const std::vector<Gpu>& gpus) {
  std::set<int> most;
  std::size_t linked = 0;
  std::size_t unlinked = 0;
  for (const GpuHealth& other : healths) {
    if (gpus.at(other.gpu).name != gpus.at(own.gpu).name || !other.before.nvlinks_up) continue;
    ++(other.before.nvlinks_up->empty() ? unlinked : linked);
    if (other.before.nvlinks_up->size() > most.size()) most = *other.before.nvlinks_up;
  }
  const std::set<int> earlier = own.before.nvlinks_up.value_or(most);
  // Bridges join cards in pairs, and may leave some without any.
  const bool may_lack_a_bridge = earlier.empty() && (unlinked > 1 || linked % 2 == 0 || linked == 1);
  return may_lack_a_bridge || earlier.size() == most.size() ? earlier : most;
}

void add_slowdown(int gpu, const std::set<Slowdown>& slowdowns, std::vector<GpuFault>& faults) {
  const auto add = [&](const char* text, const char* fix) {
    faults.push_back({gpu, GpuFaultKind::slowdown, text, fix});
  };
  if (slowdowns.contains(Slowdown::thermal))
    add("has a thermal slowdown", "check its fans, its heat sink and the air that reaches it");
  if (slowdowns.contains(Slowdown::power_brake))
    add("is slowed by the host's power brake", "check the power supplies and its power cables");
  if (slowdowns == std::set{Slowdown::hardware})
    add("has a hardware slowdown", "check its cooling, its power cables and the power supplies");
}

}  // namespace

std::vector<GpuFault> gpu_faults(const std::vector<GpuHealth>& healths, const std::vector<Gpu>& gpus) {
  std::vector<GpuFault> faults;
  for (const GpuHealth& health : healths) {
    const GpuReading& before = health.before;
    const GpuReading& latest = latest_of(health);
    const auto add = [&](GpuFaultKind kind, std::string text, const char* fix) {
      faults.push_back({health.gpu, kind, std::move(text), fix});
    };
    if (latest.is_lost)
      add(GpuFaultKind::lost, "has fallen off the bus",
          "look for Xid in dmesg, check its power and its seat, and restart the host");
    const char* diagnose =
        "reset it, run the vendor's diagnostics on it, and have it replaced if errors return";
    if (const std::uint64_t rise = rise_of(before.uncorrected, latest.uncorrected); rise > 0) {
      add(GpuFaultKind::errors,
          fmt::format("had {} in this run", count_of(rise, "uncorrectable memory error")), diagnose);
    } else if (const std::uint64_t count = before.uncorrected.value_or(0); count > 0) {
      add(GpuFaultKind::earlier_errors,
          fmt::format("has had {} since the driver was loaded",
                      count_of(count, "uncorrectable memory error")),
          diagnose);
    }
    const RowRemap remap =
        std::max(before.remap.value_or(RowRemap::none), latest.remap.value_or(RowRemap::none));
    if (remap == RowRemap::failed)
      add(GpuFaultKind::remap, "has failed to remap a row of its memory", "have it replaced");
    if (remap == RowRemap::pending)
      add(GpuFaultKind::remap, "has a pending remap of a row of its memory",
          "reset it with nvidia-smi -r, or restart the host");
    std::set<Slowdown> slowdowns = before.slowdowns.value_or(std::set<Slowdown>());
    slowdowns.merge(latest.slowdowns.value_or(slowdowns));
    add_slowdown(health.gpu, slowdowns, faults);
    if (const std::uint64_t rise = rise_of(before.replays, latest.replays); rise > 0)
      add(GpuFaultKind::replays, fmt::format("had {} in this run", count_of(rise, "PCIe replay")),
          "reseat the card and its riser");
    const std::set<int> usual = usual_nvlinks(health, healths, gpus);
    if (const std::set<int> up = latest.nvlinks_up.value_or(before.nvlinks_up.value_or(usual));
        up.size() < usual.size()) {
      std::vector<int> down;
      std::ranges::set_difference(usual, up, std::back_inserter(down));
      add(GpuFaultKind::nvlink,
          fmt::format("has {} of {} NVLinks up, without link{} {}", up.size(), usual.size(),
                      down.size() == 1 ? "" : "s", format_ids(down)),
          "check nvidia-smi nvlink -s and the fabric manager's log, and then reset it or reseat its bridge");
    }
  }
  return faults;
}

std::string unknown_of(const GpuHealth& health, const Gpu& gpu) {
  const GpuReading& latest = latest_of(health);
  std::string why = first_filled({health.before.why_unknown, latest.why_unknown});
  if (!why.empty()) return why;
  std::vector<std::string> items;
  const auto need = [&](auto item, const char* name) {
    if (!(health.before.*item) || !(latest.*item)) items.emplace_back(name);
  };
  need(&GpuReading::uncorrected, "memory errors");
  need(&GpuReading::remap, "row remaps");
  need(&GpuReading::slowdowns, "slowdowns");
  need(&GpuReading::replays, "PCIe replays");
  if (!gpu.linked_peers.empty()) need(&GpuReading::nvlinks_up, "NVLinks");
  return items.empty() ? "" : "NVML does not tell of " + join(items, ", or of ");
}

Finding finding_of(const UnseenGpu& gpu) {
  if (!gpu.is_missing)
    return {gpu_health_keyword, Severity::unknown, gpu.address,
            "this GPU is not judged, since " + gpu.reason};
  return {gpu_health_keyword, Severity::warning, gpu.address,
          fmt::format("the PCI bus shows a GPU at {}, but {}", gpu.address, gpu.reason),
          "look for NVRM in dmesg and for an empty MIG mode in nvidia-smi, and then check its power and its "
          "seat"};
}

Findings gpu_findings(const GpuStatus& status, const std::vector<Gpu>& gpus) {
  Findings findings;
  const std::vector<GpuFault> faults = gpu_faults(status.gpus, gpus);
  for (const GpuHealth& health : status.gpus) {
    const Gpu& gpu = gpus.at(health.gpu);
    const std::size_t earlier = findings.size();
    for (const GpuFault& fault : faults) {
      if (fault.gpu == health.gpu)
        findings.push_back({gpu_health_keyword, Severity::warning, gpu.address,
                            fmt::format("GPU {} {}", fault.gpu, fault.text), fault.fix});
    }
    if (const std::string unknown = unknown_of(health, gpu); !unknown.empty())
      findings.push_back({gpu_health_keyword, Severity::unknown, gpu.address,
                          fmt::format("GPU {} is not fully judged, since {}", health.gpu, unknown)});
    if (findings.size() == earlier)
      findings.push_back(
          {gpu_health_keyword, Severity::ok, gpu.address,
           fmt::format("NVML shows no fault of GPU {}; a survey also looks under load", health.gpu)});
  }
  for (const UnseenGpu& gpu : status.unseen) findings.push_back(finding_of(gpu));
  return findings;
}

}  // namespace xferbench
