#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "perftest/plan/axes.hpp"
#include "perftest/plan/engine_kind.hpp"
#include "perftest/plan/warning.hpp"
#include "utils/machine/machine.hpp"

namespace xferbench {

// The three parts of a PE's heap.
enum class Arena : std::uint8_t { source, destination, signals };
template <>
inline constexpr auto names_of<Arena> = std::to_array<std::string_view>({"source", "destination", "signal"});
inline constexpr std::array all_arenas{Arena::source, Arena::destination, Arena::signals};

template <class Value>
struct ByArena {
  std::array<Value, all_arenas.size()> values{};

  Value& operator[](Arena arena) { return values[static_cast<std::size_t>(arena)]; }
  const Value& operator[](Arena arena) const { return values[static_cast<std::size_t>(arena)]; }
};

// Where bytes lie on a host: in a memory node, or in a GPU.
struct Place {
  int id = 0;
  bool is_gpu = false;

  static Place node(int id) { return {id, false}; }
  static Place gpu(int index) { return {index, true}; }

  [[nodiscard]] std::optional<int> as_node() const { return is_gpu ? std::nullopt : std::optional(id); }
  [[nodiscard]] std::optional<int> as_gpu() const { return is_gpu ? std::optional(id) : std::nullopt; }
  auto operator<=>(const Place&) const = default;  // NOLINT(modernize-use-nullptr)
};

// Where one PE runs and keeps its memory.
struct PeLocation {
  int cpu_node = 0;
  std::vector<int> cpus;                 // best first; an idle PE uses them only outside the timed span
  std::vector<int> helper_cpus;          // those that drain its queues
  std::size_t most_cores = most_blocks;  // how many of `cpus` may make transfers
  bool active = false;
  bool is_listed = false;    // the user has named its CPUs
  bool shares_cpus = false;  // with another active PE, or with a helper
  // Set for each arena that it holds. Signals need a node of their own only where there is no other arena.
  ByArena<std::optional<Place>> places;
  ByArena<std::uint64_t> ranges{{1, 1, 1}};  // 0 for an end that is named, but that no operation touches
  // The first PE of its host, whose process works all the GPUs there. Two processes on one GPU would take
  // turns, and each would see the whole of it.
  int gpu_keeper = 0;

  // Those of `own` that the defaults may use: all that the user has named, or else the fastest.
  [[nodiscard]] std::vector<int> preferred(const Machine& machine, const std::vector<int>& own) const {
    return is_listed ? own : machine.fastest_of(own);
  }

  // Signals lie where the data that they announce does.
  [[nodiscard]] std::optional<int> node_of(Arena arena) const {
    if (arena != Arena::signals || places[arena])
      return places[arena] ? places[arena]->as_node() : std::nullopt;
    return node_of(Arena::destination) ? node_of(Arena::destination) : node_of(Arena::source);
  }
  [[nodiscard]] std::optional<int> gpu_of(Arena arena) const {
    return places[arena] ? places[arena]->as_gpu() : std::nullopt;
  }
};

// An arena is cut into equal ranges, so that no two flows touch the same lines.
struct End {
  int pe = 0;
  std::uint64_t range = 0;
};

// A stream is timed as a whole and a probe transfer by transfer. An answer serves either, and has no figure.
enum class Role : std::uint8_t { stream, probe, answer };

// The part of a GPU that one flow has. The driver's copies take none of its multiprocessors.
struct GpuShare {
  int index = 0;
  std::uint64_t multiprocessors = 0;
  std::uint64_t l2_bytes = 0;
  bool takes_turns = false;  // one multiprocessor after the other has the span to itself

  // The thread blocks, or the streams, that take so many blocks.
  [[nodiscard]] std::uint64_t lanes(std::uint64_t blocks) const {
    return multiprocessors == 0 ? blocks : std::min(blocks, multiprocessors);
  }
};

// Who moves some bytes, how, and between which ends.
struct Flow {
  int pe = 0;
  int peer = 0;
  Operation operation = Operation::put;
  Role role = Role::stream;
  std::optional<End> source;
  std::optional<End> destination;
  std::optional<std::size_t> awaited;  // the flow whose signals it waits for
  std::vector<int> cpus;               // its share of its location's
  std::vector<int> helper_cpus;
  std::uint64_t blocks = 0;      // where it has a count of its own, and not the point's
  std::uint64_t size_bytes = 0;  // the same, of a GPU's
  std::optional<GpuShare> gpu;   // that moves it, in place of those cores
  const EngineKind* engine = nullptr;
  const Kernel* kernel = nullptr;  // where it has its own, and not the point's

  // What it runs where the point runs `chosen`; null where its engine runs none of ours.
  [[nodiscard]] const Kernel* kernel_in(const Kernel* chosen) const {
    return !engine->runs_kernels ? nullptr : kernel == nullptr ? chosen : kernel;
  }
  [[nodiscard]] const std::optional<End>& end(Arena arena) const {
    return arena == Arena::source ? source : destination;
  }
};

// A PE's process reaches into an arena on its host, or on another.
struct Link {
  int pe = 0;
  int peer = 0;
  Arena arena = Arena::destination;

  bool operator==(const Link&) const = default;
};

// The flows that run at once, with the cores and memory of every PE. Its points share one heap.
struct Placement {
  bool engine_is_named = false;  // so a run in which it gives no figure is refused
  bool is_funneled = false;      // only one thread of a PE may use the engine
  bool is_optional = false;      // if its heap or engine cannot be had, the run goes on without it
  std::vector<PeLocation> locations;
  int bystanders = 0;       // the last so many PEs take no part, since the launch serves larger counts too
  std::vector<Flow> flows;  // answers last
  std::optional<std::size_t> profiled_flow;  // the one whose time is the figure; if absent, the slowest
  std::vector<Link> links;
  std::uint64_t line_bytes = 0;
  ByArena<std::uint64_t> range_bytes;  // of sources and destinations: the most that any of its points needs
  std::uint64_t signal_words = 1;      // for each range of a destination
  Pages pages = Pages::automatic;
  // Beside the arenas: of every PE, and for each of its flows.
  std::uint64_t process_bytes = 24 << 20;
  std::uint64_t flow_bytes = 0;
  // What warnings_of() has found, since it looks at every core, and a plan may have a million points.
  mutable std::map<std::uint64_t, std::vector<Warning>> warnings_by_blocks;
  bool bound = true;             // false where the kernel denies binding, so that first touch decides
  std::uint64_t real_bytes = 0;  // where sources hold floating-point numbers, their size
  std::string likeness;          // if set, placements that have the same share their kernels and loop counts
  bool has_further_references = true;
  std::string step;
  std::string memory_type;
  std::vector<Warning> warnings;
  std::string obstacle;  // why its points are skipped, if they are

  // Gives the flow a range of its own at each end, and links its PE to its peer.
  void add_flow(int pe, int peer, Operation operation, Role role);

  [[nodiscard]] int pes() const { return static_cast<int>(locations.size()) - bystanders; }
  [[nodiscard]] const Flow& profiled() const { return flows[profiled_flow.value_or(0)]; }
  // The first flow of cores, or else the first of all. Its engine opens the heap, and names the point's.
  [[nodiscard]] const Flow& leading() const;
  [[nodiscard]] const EngineKind& engine() const { return *leading().engine; }
  [[nodiscard]] bool uses_gpus() const;
  // The PE whose process runs it.
  [[nodiscard]] int process_of(const Flow& flow) const {
    return flow.gpu ? locations[flow.pe].gpu_keeper : flow.pe;
  }
  [[nodiscard]] std::span<const Flow> timed_flows() const;
  [[nodiscard]] std::vector<std::size_t> flows_of(int pe) const;
  [[nodiscard]] std::uint64_t arena_bytes(int pe, Arena arena) const;
  [[nodiscard]] std::uint64_t first_signal(const Flow& flow) const {
    return flow.destination.value_or(End{}).range * signal_words;
  }

  // A PE that passes data on, or uses it where it lies, has only one arena for both ends.
  [[nodiscard]] Place place_of(const Flow& flow, Arena arena) const;
  // The same for a flow of cores.
  [[nodiscard]] int source_node(const Flow& flow) const { return place_of(flow, Arena::source).id; }
  [[nodiscard]] int destination_node(const Flow& flow) const { return place_of(flow, Arena::destination).id; }

  // Calls `visit(pe, place, bytes)` for each source and destination.
  template <class Visit>
  void for_each_place(Visit visit) const {
    for (int pe = 0; pe < static_cast<int>(locations.size()); ++pe) {
      for (const Arena arena : {Arena::source, Arena::destination}) {
        if (const auto place = locations[pe].places[arena]; place && locations[pe].ranges[arena] > 0)
          visit(pe, *place, arena_bytes(pe, arena));
      }
    }
  }

  // Calls `visit(pe, node, bytes)` for those in host memory.
  template <class Visit>
  void for_each_arena(Visit visit) const {
    for_each_place([&](int pe, Place place, std::uint64_t bytes) {
      if (!place.is_gpu) visit(pe, place.id, bytes);
    });
  }
};

}  // namespace xferbench
