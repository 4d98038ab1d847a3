#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kernels/kernel.hpp"
#include "perftest/engine/kinds.hpp"
#include "perftest/plan/axes.hpp"
#include "perftest/plan/cluster.hpp"
#include "perftest/plan/layout.hpp"
#include "perftest/plan/options.hpp"

namespace xferbench {

// One PE's part in a test.
struct Seat {
  int cpu_node = 0;
  std::vector<int> cpus;                 // best first; an idle PE uses them only outside the timed span
  std::vector<int> helper_cpus;          // those that drain its queues
  std::size_t most_cores = most_blocks;  // how many of `cpus` may make transfers
  bool active = false;
  bool shares_cpus = false;        // with another active PE, or with a helper
  std::optional<int> source_node;  // set if it holds a source arena
  std::optional<int> destination_node;
  std::optional<int> home_node;  // set if it takes part without either
};

// What one active PE moves.
struct Route {
  int pe = 0;
  int peer = 0;
  int source_pe = 0;
  int destination_pe = 0;
};

// The cores and memory of every PE. Points that share a Placement share one heap.
struct Placement {
  const EngineKind* engine = all_engines().data();
  bool engine_is_named = false;  // so a run in which it gives no figure is refused
  bool is_funneled = false;      // only one thread of a PE may use the engine
  bool is_optional = false;      // if its heap or engine cannot be had, the run goes on without it
  std::vector<Seat> seats;
  std::vector<Route> routes;       // in PE order
  std::vector<Route> side_routes;  // with no figure of their own, such as the way back of a ping-pong
  std::size_t profiled_route = 0;
  std::uint64_t line_bytes = 0;
  std::uint64_t heap_bytes = 0;                     // the largest arena of any of its points
  std::optional<std::uint64_t> fixed_source_bytes;  // where a source is not of that size
  std::uint64_t signal_words = 1;
  bool bound = true;  // false where the kernel denies binding, so that first touch decides
  std::string memory_type;
  std::vector<std::string> warnings;
  std::string obstacle;  // why its points are skipped, if they are

  [[nodiscard]] const Route& profiled() const { return routes[profiled_route]; }
  [[nodiscard]] std::uint64_t source_bytes() const { return fixed_source_bytes.value_or(heap_bytes); }
  [[nodiscard]] std::vector<int> active_pes() const {
    std::vector<int> pes;
    for (int pe = 0; pe < static_cast<int>(seats.size()); ++pe) {
      if (seats[pe].active) pes.push_back(pe);
    }
    return pes;
  }
  [[nodiscard]] std::vector<Route> all_routes() const {
    std::vector<Route> all = routes;
    all.insert(all.end(), side_routes.begin(), side_routes.end());
    return all;
  }
  // Calls `visit(pe, node, bytes)` for each source and destination.
  template <class Visit>
  void for_each_arena(Visit visit) const {
    for (int pe = 0; pe < static_cast<int>(seats.size()); ++pe) {
      const Seat& seat = seats[pe];
      if (seat.source_node) visit(pe, *seat.source_node, source_bytes());
      if (seat.destination_node) visit(pe, *seat.destination_node, heap_bytes);
    }
  }
  // A PE that passes data on, or uses it where it lies, has only one arena for both ends.
  [[nodiscard]] int source_node(const Route& route) const {
    const Seat& seat = seats[route.source_pe];
    return seat.source_node.value_or(seat.destination_node.value_or(-1));
  }
  [[nodiscard]] int destination_node(const Route& route) const {
    return seats[route.destination_pe].destination_node.value_or(source_node(route));
  }
};

inline bool can_run(const Kernel& kernel, const Test& test) {
  if (test.operation == Operation::loads) return kernel.loops.read != nullptr;
  return test.operation != Operation::stores || kernel.loops.write != nullptr;
}

// One value of every axis.
struct Point {
  const Test* test = nullptr;
  const DataType* datatype = nullptr;
  const Kernel* kernel = nullptr;  // null for `auto`, and under an engine that runs none
  Metric metric = Metric::bandwidth;
  CacheMode cache = CacheMode::cold;
  std::uint64_t batch = 0;
  std::uint64_t size_bytes = 0;
  std::uint64_t blocks = 0;
  std::uint64_t ub_kib = 0;
  std::uint64_t walk_bytes = 0;  // how much of each arena a cold point must go round; 0 when hot
  std::shared_ptr<const Placement> placement;
  Distribution distribution;  // has a strategy only under `distribute`

  [[nodiscard]] bool distributes() const { return distribution.strategy != nullptr; }
  [[nodiscard]] bool runs_kernels() const {
    return engine().runs_kernels() && (!distributes() || distribution.strategy->uses_engine());
  }

  [[nodiscard]] Layout layout() const {
    return make_layout(size_bytes, blocks, walk_bytes, placement->line_bytes);
  }
  [[nodiscard]] std::string_view kernel_name() const { return kernel == nullptr ? "auto" : kernel->name; }
  [[nodiscard]] bool depends_on(DependsOn axis) const {
    if (engine().uses_windows()) return axis == DependsOn::datatype;
    return kernel != nullptr && kernel->depends_on == axis;
  }
  [[nodiscard]] const EngineKind& engine() const { return *placement->engine; }
  [[nodiscard]] bool is_latency() const { return metric == Metric::latency; }

  // The lines that one PE goes round, at both ends.
  [[nodiscard]] std::uint64_t working_set_bytes() const {
    const Layout slots = layout();
    const std::uint64_t near_bytes = is_latency() ? blocks * slots.stride_bytes : slots.walked_bytes();
    return slots.walked_bytes() + (test->has_one_end() ? 0 : near_bytes);
  }

  // False where a call or a wait for each transfer may hold it far below that.
  [[nodiscard]] bool runs_at_memory_speed() const {
    return engine().runs_kernels() && !engine().has_helpers && !test->signals() && !is_latency() &&
           batch == 0;
  }

  // Block b runs on copying CPU b modulo their number.
  [[nodiscard]] std::size_t core_count(int pe) const {
    const Seat& seat = placement->seats[pe];
    return std::min({static_cast<std::size_t>(blocks), seat.cpus.size(), seat.most_cores});
  }
  [[nodiscard]] std::vector<int> copying_cpus(int pe) const {
    const std::vector<int>& cpus = placement->seats[pe].cpus;
    return {cpus.begin(), cpus.begin() + static_cast<std::ptrdiff_t>(core_count(pe))};
  }

  // A queue pair has one drainer, so helpers beyond the blocks would have nothing to do.
  [[nodiscard]] std::vector<int> helper_cpus(int pe) const {
    std::vector<int> cpus = placement->seats[pe].helper_cpus;
    cpus.resize(std::min<std::size_t>(cpus.size(), blocks));
    return cpus;
  }

  // Empty if the point can be measured.
  [[nodiscard]] std::string skip_reason() const {
    if (size_bytes < datatype->bytes)
      return "the size is under one " + std::string(datatype->name) + " element";
    if (kernel != nullptr && !can_run(*kernel, *test))
      return "the " + std::string(kernel->name) + " kernel has no loop for " + std::string(test->name);
    return placement->obstacle;
  }
};

// The points of one CSV and JSON pair.
struct Series {
  std::string variant;  // its subfolder, such as "cache=hot/kernel=avx2"; often empty
  std::string name;
  std::vector<Point> points;
};

struct Plan {
  Cluster cluster;
  std::vector<Series> series;
  std::vector<const Kernel*> auto_candidates;
  const Kernel* reducer = nullptr;  // the widest that every host has
  Pages pages = Pages::automatic;
  SamplingOptions sampling;
  bool full = false;
  int profiled_pe = 0;
  std::uint64_t queue_depth = 0;
  std::vector<std::string> notes;

  [[nodiscard]] std::size_t point_count() const {
    std::size_t count = 0;
    for (const Series& one : series) count += one.points.size();
    return count;
  }
};

}  // namespace xferbench
