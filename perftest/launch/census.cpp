#include "perftest/launch/census.hpp"

#include <nlohmann/json.hpp>

#include "perftest/engine/gpu_queries.hpp"
#include "perftest/engine/kinds.hpp"
#include "perftest/mpi/mpi_settings.hpp"
#include "utils/host/checks.hpp"
#include "utils/host/examination.hpp"
#include "utils/host/identity.hpp"
#include "utils/lists.hpp"
#include "utils/machine/live_memory.hpp"
#include "utils/units.hpp"

namespace xferbench {

// How hosts travel between PEs. This is no file format.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Cache, level, bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Cpu, id, core, socket, node, caches, is_slow)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Node, id, socket, cpus, has_cores, is_system, allowed, local_to, bytes,
                                   free_bytes, side_cache_bytes, distances, subtype, behind_dax,
                                   rated_mib_per_s, kind, kind_assumed, why)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Gpu, index, name, address, uuid, bytes, peak_gb_per_s, multiprocessors,
                                   l2_bytes, most_stage_bytes, peers, peer_ranks, linked_peers, uplink,
                                   taken_bytes, shared_because, is_linked_to_host, node, link,
                                   link_peak_gb_per_s, link_remark)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MemoryLimit, name, free_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MachineIdentity, vendor, product, serial, bios, microcode)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Machine, host, cpu_model, architecture, os, file, only_hbm, left_out_nodes,
                                   huge_page_bytes, line_bytes, cpus, caches, nodes, gpus, memory_limits,
                                   placement_denied, identity)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Timer, source, hz, step_ticks)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Warning, mark, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Host, machine, timer, kernels, engine_obstacles, shared_window_bytes,
                                   rdma_port, warnings)

namespace {

Host describe_host(const Topology& topology, const std::vector<int>& cpus, std::span<const Kernel> kernels,
                   bool wants_gpus) {
  Host host{.machine = topology.snapshot(cpus)};
  for (const Kernel& kernel : kernels) {
    if (kernel.available()) host.kernels.emplace_back(kernel.name);
  }
  if (!host.machine.file.empty()) return host;
  host.machine.identity = read_machine_identity(SystemFiles::of_this_host());
  host.machine.identity.serial.clear();  // results get published, and only an acceptance record needs it
  for (const EngineKind& engine : all_engines) {
    if (engine.uses_gpu() && !wants_gpus) continue;
    if (const std::string obstacle = obstacle_to(engine); !obstacle.empty())
      host.engine_obstacles.emplace(engine.id, obstacle);
  }
  if (wants_gpus) host.machine.gpus = gpus_of_this_host(true);
  host.rdma_port = active_rdma_port();
  host.shared_window_bytes = bytes_for_shared_windows().value_or(host.shared_window_bytes);
  return host;
}

}  // namespace

std::vector<Gpu> gpus_of_this_host(bool may_open) {
  std::vector<Gpu> gpus = find_gpus();
  if (gpus.empty()) return gpus;
  const PciTree tree(read_pci_sysfs(SystemFiles::of_this_host()));
  for (Gpu& gpu : gpus) {
    add_pci_facts(tree, gpu);
    // No PE has a context before the census has ended, so any user is another's.
    if (gpu.shared_because.empty() && !add_users_by_nvml(gpu) && may_open) add_users_by_driver(gpu);
  }
  return gpus;
}

Cluster census_of_host(const Topology& topology, int pes, std::span<const Kernel> kernels, bool wants_gpus) {
  return {{describe_host(topology, topology.allowed_cpus(), kernels, wants_gpus)},
          std::vector<int>(pes, 0),
          mpi_library_name()};
}

Cluster census_of_job(const Group& world, const Topology& topology, std::span<const Kernel> kernels,
                      bool wants_gpus) {
  const Group neighbours = world.split_by_host();
  std::vector<int> cpus;
  for (const std::string& list : neighbours.all_gather_text(format_ids(topology.allowed_cpus()))) {
    for (const int cpu : parse_ids(list)) cpus.push_back(cpu);
    cpus = without_repeats(cpus);
  }
  std::string snapshot;
  world.agree([&] {
    if (neighbours.rank() != 0) return;
    Host host = describe_host(topology, cpus, kernels, wants_gpus);
    host.timer = calibrate_timer();
    for (const Finding& finding : host_warnings())
      host.warnings.push_back({finding.keyword, warning_text(finding)});
    snapshot = nlohmann::json(host).dump();
  });
  const std::vector<std::string> snapshots = world.all_gather_text(snapshot);
  const std::vector<int> leaders = world.all_gather(neighbours.all_gather(world.rank()).front());
  Cluster cluster{.mpi_library = mpi_library_name()};
  for (int pe = 0; pe < world.size(); ++pe) {
    const bool leads = leaders[pe] == pe;
    cluster.host_of_pe.push_back(leads ? static_cast<int>(cluster.hosts.size())
                                       : cluster.host_of_pe[leaders[pe]]);
    if (leads) cluster.hosts.push_back(nlohmann::json::parse(snapshots[pe]).get<Host>());
  }
  return cluster;
}

bool is_bound_by_launcher(const Group& world, const Topology& topology) {
  const std::vector<int> own = topology.allowed_cpus();
  const std::vector<std::string> masks = world.split_by_host().all_gather_text(format_ids(own));
  const bool is_bound = std::adjacent_find(masks.begin(), masks.end(), std::not_equal_to()) != masks.end() ||
                        topology.cpus_of_parent() > own.size();
  return world.largest<1>({is_bound ? 1.0 : 0.0})[0] > 0;
}

void warn_of_idle_fabric(Cluster& cluster) {
  if (!cluster.one_sided || cluster.one_sided->transport != tcp_transport) return;
  for (Host& host : cluster.hosts) {
    if (host.rdma_port.empty()) continue;
    host.warnings.push_back(warning(
        "transport", fmt::format("MPI moves the data over TCP, though the RDMA port {} is active; with Open "
                                 "MPI, try --mpi-args '--mca pml ucx --mca osc ucx', or load the site's MPI",
                                 host.rdma_port)));
  }
}

}  // namespace xferbench
