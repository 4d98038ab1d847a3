#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// A snapshot of one host. CPU and node numbers are the operating system's.
namespace xferbench {

enum class MemoryKind { dram, hbm, other };

std::string_view name_of(MemoryKind kind);

// How far a memory node is from a group of cores.
enum class Reach { local, same_socket, other_socket, remote };

std::string_view name_of(Reach reach);

struct Cache {
  int level = 0;
  std::uint64_t bytes = 0;

  bool operator<(const Cache& other) const {
    return std::pair(level, bytes) < std::pair(other.level, other.bytes);
  }
};

struct Cpu {
  int id = 0;
  int core = 0;  // equal for SMT siblings
  int socket = 0;
  int node = -1;            // -1 where the topology leaves its node out
  std::vector<int> caches;  // indexes into Machine::caches
  bool is_slow = false;     // of a kind of core well below the fastest
};

struct Node {
  int id = 0;
  int socket = -1;            // -1 where it belongs to none, or to several
  std::vector<int> cpus;      // its own allowed CPUs, core by core
  bool has_cores = false;     // allowed or not
  bool is_system = false;     // a sliver of the machine, kept for the operating system
  bool allowed = true;        // whether this process may use its memory
  std::vector<int> local_to;  // the nodes whose cores it is attached to
  std::uint64_t bytes = 0;
  std::uint64_t free_bytes = 0;  // with reclaimable cache; all of `bytes` for a machine read from a file
  std::uint64_t side_cache_bytes = 0;
  std::map<int, int> distances;

  // What firmware says of it.
  std::string subtype;
  bool behind_dax = false;
  std::uint64_t rated_mib_per_s = 0;

  MemoryKind kind = MemoryKind::dram;
  bool kind_assumed = false;
  std::string why;  // the rule that decided `kind`

  [[nodiscard]] bool usable() const { return allowed && bytes > 0; }
};

struct Gpu {
  int index = 0;  // as the driver counts those that are visible
  std::string name;
  std::string address;  // on PCI, which MIG's slices share
  std::string uuid;
  std::uint64_t bytes = 0;
  double peak_gb_per_s = 0;  // of its memory, reads and writes together
  std::uint64_t multiprocessors = 0;
  std::uint64_t l2_bytes = 0;
  std::uint64_t most_stage_bytes = 0;  // of shared memory
  std::vector<int> peers;              // the others whose memory it can reach
  std::vector<int> peer_ranks;         // for each, the driver's number for the kind of its path
  std::vector<int> linked_peers;       // those of them that it reaches by a link of its own, such as NVLink
  bool is_linked_to_host = false;      // likewise
  int node = -1;                       // -1 where it is unknown
  std::string link;                    // its narrowest hop of PCIe: "Gen4 x16 (31.5 GB/s)"
  double link_peak_gb_per_s = 0;       // one way: what both ends of each hop can do; 0 where it is unknown
  std::string
      uplink;  // the root port above it, which the GPUs of one switch share; empty where it is unknown
  std::uint64_t taken_bytes =
      0;                       // of its memory, by the driver and by other processes; 0 where it is unknown
  std::string shared_because;  // as "it is a MIG slice"; empty where this job has it to itself
  std::string link_remark;     // what doctor objects to
};

inline constexpr std::string_view gpu_is_slice = "it is a MIG slice";

struct MemoryLimit {
  std::string name;
  std::uint64_t free_bytes = 0;
};

// Each is empty where it cannot be read.
struct MachineIdentity {
  std::string vendor;
  std::string product;
  std::string serial;
  std::string bios;
  std::string microcode;
};

inline constexpr std::string_view unknown_cpu = "unknown CPU";

// Whether a node is so much smaller than the largest, in cores and in memory, that it serves the system
// alone.
inline bool is_system_share(std::uint64_t cores, std::uint64_t most_cores, std::uint64_t bytes,
                            std::uint64_t most_bytes) {
  return bytes > 0 && 4 * cores <= most_cores && 4 * bytes <= most_bytes;
}

struct Machine {
  std::string host;
  std::string cpu_model;
  std::string architecture;
  std::string os;
  std::string file;  // the XML export it was read from; empty for a live host
  bool only_hbm = false;
  std::vector<int> left_out_nodes;  // which exist, but which hwloc does not describe
  std::uint64_t huge_page_bytes = 0;
  std::uint64_t line_bytes = 0;
  std::vector<Cpu> cpus;  // allowed and online, by id
  std::vector<Cache> caches;
  std::vector<Node> nodes;  // by id
  std::vector<Gpu> gpus;    // by index; looked for only by a command that asks for one
  std::vector<MemoryLimit> memory_limits;
  std::string placement_denied;  // why pages cannot be bound and located; empty if they can
  MachineIdentity identity;

  [[nodiscard]] const Cpu* find_cpu(int id) const;
  [[nodiscard]] const Node* find_node(int id) const;
  [[nodiscard]] const Node& node(int id) const;

  [[nodiscard]] std::vector<int> cpu_ids() const;
  [[nodiscard]] std::vector<int> cpu_nodes() const;     // those with an allowed CPU
  [[nodiscard]] std::vector<int> memory_nodes() const;  // the usable ones

  // The CPU nodes without system nodes, and without those that have only slow cores.
  [[nodiscard]] std::vector<int> default_cpu_nodes() const;
  [[nodiscard]] std::size_t socket_count() const;  // of those that have an allowed CPU
  // Those of the fastest kind, or all of them if none is.
  [[nodiscard]] std::vector<int> fastest_of(std::vector<int> cpu_ids) const;

  // `cpu_ids` grouped by physical core, in order of first appearance.
  [[nodiscard]] std::vector<std::vector<int>> cores_of(const std::vector<int>& cpu_ids) const;

  // The bytes of all caches of each level that `cpu_ids` reach, counting a shared cache once.
  [[nodiscard]] std::map<int, std::uint64_t> cache_bytes_by_level(const std::vector<int>& cpu_ids) const;

  // The index of the CPU's L3 or L4; -1 where firmware lists none.
  [[nodiscard]] int last_cache_of(int cpu_id) const;
  [[nodiscard]] std::size_t third_level_caches() const;
  // How many caches there are of each level and size.
  [[nodiscard]] std::map<Cache, int> cache_counts() const;

  [[nodiscard]] std::optional<int> socket_of(int node_id) const;
  // Absent where firmware gives none.
  [[nodiscard]] std::optional<int> distance(int from_node, int to_node) const;

  // `remote` where the socket of either node is unknown.
  [[nodiscard]] Reach reach(int cpu_node, int memory_node) const;

  // The usable node of `kind` that is closest to the cores of `cpu_node`.
  [[nodiscard]] std::optional<int> nearest(int cpu_node, MemoryKind kind) const;

  // "node 2 hbm".
  [[nodiscard]] std::string describe_node(int id) const;
  // "0-1 dram, 2-3 hbm".
  [[nodiscard]] std::string describe_memory() const;
  // How to make the nodes that were left out appear, after a line break. Empty if there are none.
  [[nodiscard]] std::string advice_on_left_out_nodes() const;
};

}  // namespace xferbench
