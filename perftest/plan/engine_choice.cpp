#include "perftest/plan/engine_choice.hpp"

#include "perftest/plan/cpu_choice.hpp"
#include "perftest/plan/gpu_choice.hpp"
#include "utils/error.hpp"
#include "utils/lists.hpp"
#include "utils/text.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

// Helpers get whole cores where there are enough: a submitter on the sibling thread would slow them.
void take_helpers(const Machine& machine, std::uint64_t helpers, PeLocation& location) {
  const auto cores = machine.cores_of(location.preferred(machine, location.cpus));
  if (cores.size() > helpers) {
    for (std::uint64_t helper = 0; helper < helpers; ++helper) {
      const std::vector<int>& core = cores[cores.size() - 1 - helper];
      location.helper_cpus.push_back(core.front());
      std::erase_if(location.cpus, [&](int cpu) { return contains(core, cpu); });
    }
    return;
  }
  const std::size_t spare = std::max<std::size_t>(location.cpus.size() - 1, 1);
  for (std::uint64_t helper = 0; helper < helpers; ++helper) {
    location.helper_cpus.push_back(location.cpus[location.cpus.size() - 1 - helper % spare]);
  }
  location.cpus.resize(location.cpus.size() - std::min<std::size_t>(helpers, location.cpus.size() - 1));
}

std::string window_obstacle(const Cluster& cluster, const Placement& placement) {
  std::vector<std::uint64_t> needed(cluster.hosts.size());
  placement.for_each_arena(
      [&](int pe, int, std::uint64_t bytes) { needed[cluster.host_of_pe[pe]] += bytes + mib; });
  for (int index = 0; index < static_cast<int>(needed.size()); ++index) {
    const Host& host = cluster.hosts[index];
    if (std::count(cluster.host_of_pe.begin(), cluster.host_of_pe.end(), index) < 2 ||
        needed[index] <= host.shared_window_bytes)
      continue;
    return fmt::format(
        "its windows need {} of /dev/shm on {}, which has {} free; enlarge it (`docker run --shm-size`), or "
        "lower --arena-size",
        format_size(needed[index]), host.machine.host, format_size(host.shared_window_bytes));
  }
  return "";
}

// "direct or mpi": the engines that have it, of cores or of GPUs.
std::string engines_with(Operation operation, bool of_gpus) {
  std::vector<std::string> names;
  for (const EngineKind& engine : all_engines) {
    if (engine.operations.has(operation) && engine.uses_gpu() == of_gpus) names.emplace_back(engine.name);
  }
  if (names.empty()) return engines_with(operation, !of_gpus);
  const std::string last = names.back();
  names.pop_back();
  return names.empty() ? last : join(names, ", ") + " or " + last;
}

std::string engine_obstacle(const Cluster& cluster, Pages pages, std::string_view test,
                            const Placement& placement) {
  const EngineKind& engine = placement.engine();
  for (const Flow& flow : placement.flows) {
    if (flow.role != Role::answer && !flow.engine->operations.has(flow.operation))
      return fmt::format("it only copies, and {} needs the {} engine", test,
                         engines_with(flow.operation, flow.engine->uses_gpu()));
  }
  if (engine.is_library() && pages == Pages::huge)
    return "the library allocates its heap itself, on small pages; drop --pages huge";
  if (engine.uses_windows()) return window_obstacle(cluster, placement);
  for (const Link& link : placement.links) {
    if (cluster.host_of_pe[link.pe] != cluster.host_of_pe[link.peer] && !engine.is_library())
      return hosts_apart(cluster, link.pe, link.peer);
    const auto& obstacles = cluster.host_of(link.pe).engine_obstacles;
    if (const auto found = obstacles.find(engine.id); found != obstacles.end()) return found->second;
  }
  return gpu_route_obstacle(cluster, placement);
}

}  // namespace

std::string hosts_apart(const Cluster& cluster, int pe, int peer) {
  return fmt::format("it works within one host, and PE {} is on {} while PE {} is on {}", pe,
                     cluster.machine_of(pe).host, peer, cluster.machine_of(peer).host);
}

bool is_in_all(const EngineKind& engine, const Cluster& cluster) {
  if (!engine.in_all) return false;
  return !engine.uses_device() ||
         std::all_of(cluster.hosts.begin(), cluster.hosts.end(), [&](const Host& host) {
           return host.machine.file.empty() && !host.engine_obstacles.contains(engine.id);
         });
}

std::vector<EngineChoice> choose_engines(const Options& options, const Cluster& cluster, MemoryType type) {
  if (options.engines.empty() && type == MemoryType::gpu) return {{&engine_of(EngineId::cuda), true}};
  if (options.engines.empty())
    return {{&engine_of(cluster.hosts.size() > 1 ? EngineId::mpi : EngineId::direct), true}};
  std::vector<const EngineKind*> kinds;
  for (const std::string& name : options.engines) {
    for (const EngineKind& kind : all_engines) {
      if (name == kind.name ||
          (name == "all" && is_in_all(kind, cluster) && (options.may_use_devices || !kind.uses_device())))
        append_once(kinds, &kind);
    }
  }
  // The CPU's engines go with the other memory types of a list.
  if (type == MemoryType::gpu && std::ranges::any_of(kinds, &EngineKind::uses_gpu))
    std::erase_if(kinds, [](const EngineKind* kind) { return !kind->uses_gpu(); });
  std::vector<EngineChoice> choices;
  choices.reserve(kinds.size());
  for (const EngineKind* kind : kinds) choices.push_back({kind, contains(options.engines, kind->name)});
  return choices;
}

void place_engine(const Cluster& cluster, const Options& options, const EngineChoice& engine,
                  Placement& placement) {
  for (Flow& flow : placement.flows) {
    if (flow.engine == nullptr) flow.engine = engine.kind;
  }
  placement.pages = options.pages;
  placement.step = options.step;
  placement.has_further_references = options.has_further_references;
  placement.engine_is_named = engine.is_named;
  placement.is_optional = !engine.is_named;
  placement.is_funneled = engine.kind->is_library() && !cluster.mpi_serves_threads;
  for (PeLocation& location : placement.locations)
    location.most_cores = placement.is_funneled ? 1 : most_blocks;
  if (!engine.kind->has_helpers()) return;
  for (const Link& link : placement.links) {
    PeLocation& location = placement.locations[link.pe];
    if (location.helper_cpus.empty())
      take_helpers(cluster.machine_of(link.pe), std::max<std::uint64_t>(options.queue.helpers, 1), location);
  }
  share_out_cpus(cluster, placement);
}

void settle_engine(const Plan& plan, std::string_view test, Placement& placement) {
  const EngineKind& engine = placement.engine();
  const Operation operation = placement.flows.front().operation;
  // A list of tests goes on without those that an engine lacks. A lone end is refused below.
  const OperationTraits traits = traits_of(operation);
  if (!engine.operations.has(operation) && (traits.copies || !traits.is_plain)) {
    placement.obstacle = fmt::format("the {} engine has no {}, which needs --engine {}", engine.name, test,
                                     engines_with(operation, engine.uses_gpu()));
    placement.engine_is_named = false;
    placement.is_optional = true;
    return;
  }
  const std::string obstacle = engine_obstacle(plan.cluster, plan.pages, test, placement);
  if (obstacle.empty()) return;
  if (placement.engine_is_named) {
    refuse("--engine {}: {}.\n{}", engine.name, obstacle,
           plan.cluster.hosts.size() > 1 && !engine.is_library() ? "Use --engine mpi between hosts."
           : engine.uses_gpu() ? "`xferbench matrix --engine cuda` measures the routes that work here."
                               : "--engine all measures those that work here.");
  }
  placement.obstacle = fmt::format("engine {}: {}", engine.name, obstacle);
}

}  // namespace xferbench
