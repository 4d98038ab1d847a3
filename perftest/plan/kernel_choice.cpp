#include "perftest/plan/kernel_choice.hpp"

#include <cctype>
#include <set>

#include "perftest/plan/gpu_choice.hpp"
#include "utils/error.hpp"
#include "utils/lists.hpp"
#include "utils/text.hpp"

namespace xferbench {
namespace {

bool runs_everywhere(const Kernel& kernel, const Cluster& cluster) {
  return std::all_of(cluster.hosts.begin(), cluster.hosts.end(),
                     [&](const Host& host) { return contains(host.kernels, kernel.name); });
}

void require_kernel(const Kernel& kernel, const Cluster& cluster) {
  for (const Host& host : cluster.hosts) {
    const bool cpu_is_known = host.machine.file.empty();
    if (cpu_is_known && !contains(host.kernels, kernel.name)) {
      refuse("--kernel {}: it needs {}, which the CPU of {} lacks.\nChoose from: auto, {}.", kernel.name,
             kernel.needs, host.machine.host, join(host.kernels, ", "));
    }
  }
}

}  // namespace

std::string folder_name_of(const Kernel* kernel) {
  constexpr std::size_t most_letters = 100;
  std::string name(kernel == nullptr ? "auto" : kernel->name);
  name.erase(0, std::max(name.find_first_not_of("./"), name.size() - std::min(name.size(), most_letters)));
  for (char& letter : name) {
    if (std::isalnum(static_cast<unsigned char>(letter)) == 0 && letter != '.' && letter != '-')
      letter = letter == ':' ? '-' : '_';
  }
  return name;
}

std::vector<const Kernel*> resolve_kernels(const Options& options, const Cluster& cluster,
                                           std::span<const Kernel> table) {
  std::vector<std::string> names = options.kernels;
  if (names.empty()) names.emplace_back(options.ub_kib.empty() ? "auto" : "staged");
  std::vector<const Kernel*> chosen;
  for (const std::string& name : names) {
    if (name == "auto") chosen.push_back(nullptr);
    for (const Kernel& kernel : table) {
      if (name == kernel.name && !kernel.is_for_gpu()) require_kernel(kernel, cluster);
      if (name == kernel.name || (name == "all" && (kernel.is_for_gpu() || runs_everywhere(kernel, cluster))))
        chosen.push_back(&kernel);
    }
  }
  chosen = without_repeats(chosen);
  const bool is_for_gpu = table.front().is_for_gpu();
  if (const auto routine = std::ranges::find_if(names, names_a_library);
      routine != names.end() && is_for_gpu && chosen.empty())
    refuse(
        "--kernel {}: the cuda engine runs only built-in kernels.\nUse --engine cuda_copy, which calls a "
        "function (to, from, bytes, stream).",
        *routine);
  // Beside the other kind of engine, a list may name the kernels of both.
  for (const std::string& name : names) {
    const bool is_known =
        name == "all" || name == "auto" || std::ranges::count(table, name, &Kernel::name) > 0;
    if (!is_known &&
        (chosen.empty() || !wants_gpus(options) || options.engines.size() + options.memory_types.size() <= 2))
      refuse("--kernel {} does not run on a {}.\n`xferbench list` shows those that do.", name,
             is_for_gpu ? "GPU" : "CPU");
  }
  std::set<std::string> folders;
  for (const Kernel* kernel : chosen) {
    if (!folders.insert(folder_name_of(kernel)).second)
      refuse("--kernel: two of these would be saved as kernel={}.\nRename one library, or name it once.",
             folder_name_of(kernel));
  }
  return chosen;
}

std::vector<const Kernel*> resolve_queued_routines(const Options& options, const Cluster& cluster,
                                                   std::span<const Kernel> table) {
  Options own = options;
  own.ub_kib.clear();
  std::ranges::replace_if(
      own.kernels, [](const std::string& name) { return !names_a_library(name); }, "auto");
  return resolve_kernels(own, cluster, table);
}

void offer_kernels(std::span<const Kernel> kernels, Plan& plan) {
  for (const Kernel& kernel : kernels) {
    plan.has_users_kernel = plan.has_users_kernel || kernel.is_users();
    if (kernel.loops.reduce != nullptr && (plan.reducer == nullptr || runs_everywhere(kernel, plan.cluster)))
      plan.reducer = &kernel;
    if (kernel.loops.atomic != nullptr && plan.plainest == nullptr) plan.plainest = plan.packer = &kernel;
    if (kernel.depends_on == DependsOn::nothing && kernel.loops.strided != nullptr &&
        runs_everywhere(kernel, plan.cluster))
      plan.packer = &kernel;
    if (kernel.depends_on == DependsOn::nothing && !kernel.is_users() &&
        runs_everywhere(kernel, plan.cluster)) {
      plan.auto_candidates.push_back(&kernel);
    }
  }
}

bool can_run(const Kernel& kernel, Operation operation) {
  if (kernel.is_for_gpu())
    return traits_of(operation).copies || kernel.on_gpu == OnGpu::wide ||
           (kernel.on_gpu == OnGpu::wide_nt && operation == Operation::write);
  switch (operation) {
    case Operation::put:
    case Operation::get:
    case Operation::put_signal:
    case Operation::await_signal:
    case Operation::send:
    case Operation::receive:
    case Operation::chase:  // no kernel makes these
      return true;
    case Operation::read:
      return kernel.loops.read != nullptr;
    case Operation::write:
      return kernel.loops.write != nullptr;
    case Operation::iput:
    case Operation::iget:
      return kernel.loops.strided != nullptr;
    case Operation::accumulate:
      return kernel.loops.accumulate != nullptr;
    case Operation::triad:
      return kernel.loops.triad != nullptr;
    case Operation::atomic:
      return kernel.loops.atomic != nullptr;
  }
  return false;
}

std::vector<const Kernel*> candidates_for(const Plan& plan, const Point& point) {
  const std::vector<Flow>& flows = point.placement->flows;
  std::vector<const Kernel*> candidates = plan.auto_candidates;
  if (point.engine().uses_gpu()) {
    candidates.clear();
    for (const Kernel& kernel : gpu_kernels()) {
      if (kernel.depends_on == DependsOn::nothing) candidates.push_back(&kernel);
    }
  }
  std::erase_if(candidates, [&](const Kernel* kernel) {
    return kernel->smallest_bytes > point.transfer_bytes() ||
           std::any_of(flows.begin(), flows.end(), [&](const Flow& flow) {
             return flow.kernel_in(kernel) == kernel && !can_run(*kernel, flow.operation);
           });
  });
  if (candidates.empty()) candidates.push_back(plan.plainest);
  return candidates;
}

}  // namespace xferbench
