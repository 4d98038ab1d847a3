#include "perftest/commands/survey/health_check.hpp"

#include <fmt/format.h>

#include <map>

#include "perftest/commands/survey/gpu_figures.hpp"
#include "utils/lists.hpp"
#include "utils/text.hpp"

namespace xferbench {
namespace {

bool explains(const GpuFault& fault, const Problem& problem) {
  if (!contains(member(problem.part, key::gpus), fault.gpu)) return false;
  if (fault.kind == GpuFaultKind::slowdown) return problem.kind == "gpu_memory" || problem.kind == "fade";
  if (fault.kind == GpuFaultKind::replays) return problem.kind == "gpu_host_link";
  return fault.kind == GpuFaultKind::nvlink && problem.kind == "gpu_peer_link";
}

// Returns the name of the check whose problem it has joined; empty if it explains none.
std::string join_its_effect(const GpuFault& fault, std::vector<Check>& checks) {
  for (Check& check : checks) {
    for (Problem& problem : check.problems) {
      if (!explains(fault, problem)) continue;
      problem.message += fmt::format("; GPU {} {}", fault.gpu, fault.text);
      problem.fix = fault.fix;
      return check.name;
    }
  }
  return "";
}

Check check_health(const GpuStatus& status, const Machine& machine, const std::vector<int>& loaded,
                   std::vector<Check>& earlier) {
  Check check{.name = "GPU health", .weight = CheckWeight::none};
  std::vector<std::string> said;
  std::map<int, std::vector<GpuFault>> by_gpu;
  for (const GpuFault& fault : gpu_faults(status.gpus, machine.gpus)) {
    const std::string text = fmt::format("GPU {} {}", fault.gpu, fault.text);
    if (fault.kind == GpuFaultKind::earlier_errors) {
      check.advice.push_back({gpu_health_keyword, text, fault.fix});
    } else if (const std::string name = join_its_effect(fault, earlier); !name.empty()) {
      said.push_back(fmt::format("{}, which counts under {}", text, name));
    } else {
      by_gpu[fault.gpu].push_back(fault);
    }
  }
  for (const auto& [gpu, faults] : by_gpu) {
    std::vector<std::string> texts;
    std::vector<std::string> fixes;
    for (const GpuFault& fault : faults) {
      texts.push_back(fault.text);
      fixes.push_back(fault.fix);
    }
    said.push_back(fmt::format("GPU {} {}", gpu, join(texts, ", and ")));
    check.problems.push_back(
        {gpu_health_keyword, said.back(), join(fixes, "; "), {{key::gpus, Json::array({gpu})}}});
  }
  for (const UnseenGpu& gpu : status.unseen) {
    if (!gpu.is_missing) continue;
    said.push_back(fmt::format("the GPU at {} is missing", gpu.address));
    // A driver that shows none is their one cause.
    if (machine.gpus.empty() && !check.problems.empty()) continue;
    const Finding finding = finding_of(gpu);
    check.problems.push_back({gpu_health_keyword,
                              finding.message,
                              finding.fix,
                              {{key::gpus, Json::array()}, {key::address, gpu.address}}});
  }
  std::map<std::string, std::vector<int>> unknown;  // by reason
  for (const GpuHealth& health : status.gpus) {
    const std::string why =
        first_filled({unknown_of(health, machine.gpus.at(health.gpu)),
                      health.after && contains(loaded, health.gpu) ? "" : "nothing was read under load"});
    if (!why.empty()) unknown[why].push_back(health.gpu);
  }
  for (const auto& [why, gpus] : unknown) said.push_back(fmt::format("of {}, {}", gpus_text(gpus), why));
  check.is_judged = said.empty();
  check.message = said.empty()
                      ? fmt::format("of {}, NVML shows no new error, pending remap, slowdown or lost link",
                                    count_of(status.gpus.size(), "GPU"))
                      : join(said, "; ");
  return check;
}

}  // namespace

void add_health_checks(const GpuStatus& status, const Machine& machine, const std::vector<int>& loaded,
                       std::vector<Check>& checks) {
  std::map<std::string, std::vector<std::string>> excused;  // addresses, by reason
  bool is_any_missing = false;
  for (const UnseenGpu& gpu : status.unseen) {
    if (!gpu.is_missing) excused[gpu.reason].push_back(gpu.address);
    is_any_missing = is_any_missing || gpu.is_missing;
  }
  if (!status.gpus.empty() || is_any_missing) {
    Check health = check_health(status, machine, loaded, checks);
    checks.push_back(std::move(health));
  }
  for (const auto& [reason, addresses] : excused)
    checks.push_back({"Unseen GPUs", fmt::format("at {}: {}", join(addresses, ", "), reason), false});
}

}  // namespace xferbench
