#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kernels/kernel.hpp"
#include "perftest/plan/chase.hpp"
#include "perftest/plan/cluster.hpp"
#include "perftest/plan/cold_walk.hpp"
#include "perftest/plan/distribution.hpp"
#include "perftest/plan/field_role.hpp"
#include "perftest/plan/layout.hpp"
#include "perftest/plan/placement.hpp"
#include "perftest/plan/scheme.hpp"
#include "perftest/plan/unit.hpp"
#include "utils/checked.hpp"

namespace xferbench {

enum class PointKind : std::uint8_t {
  transfer,      // its flows make a given count of transfers
  atomic,        // the same, of one element, on a word for each block or on one for all
  flows,         // they run at once for a given time, and the figure is what they deliver together
  ladder,        // the chase of one core, or of one thread of a GPU. The size is its working set
  load,          // the same beside traffic. `blocks` counts the cores of that
  pairs,         // two cores pass a line back and forth. The figure is one way
  distribution,  // every PE has one flow, from its supplier to itself
};
template <>
inline constexpr auto names_of<PointKind> = std::to_array<std::string_view>({"transfer", "atomic", "flows",
                                                                             "ladder", "load", "pairs",
                                                                             "distribution"});

// A secondary point is measured in the rounds of another, to give it one more figure.
enum class Secondary : std::uint8_t {
  none,
  single,        // each transfer is complete before the next
  packed,        // strided runs are packed, moved in one piece, and unpacked
  reference,     // a fixed kernel on the mapped heap, whatever the engine
  direct,        // a relay's direct route, on all the cores of its PE
  read,          // a chase's working set is read instead
  alone,         // some of the flows, without the others
  reference_x4,  // the cold reference in four streams
  // Further references, which store in other ways than the first.
  reference_plain,
  reference_streaming,
  reference_string,
};
template <>
inline constexpr auto names_of<Secondary> = std::to_array<std::string_view>(
    {"none", "single", "packed", "reference", "direct", "read", "alone", "reference_x4", "reference_plain",
     "reference_streaming", "reference_string"});

// A placement's flows, with one value of every axis.
struct Point {
  PointKind kind = PointKind::transfer;
  std::shared_ptr<const Placement> placement;
  const Test* test = all_tests.data();
  const DataType* datatype = all_datatypes.data();
  const Kernel* kernel = nullptr;  // null for `auto`, and where none runs
  std::uint64_t size_bytes = 0;
  std::uint64_t blocks = 0;  // of each PE
  Secondary secondary = Secondary::none;

  // Of its transfers.
  Metric metric = Metric::bandwidth;
  CacheMode cache = CacheMode::cold;
  bool is_fitted = false;                     // its walk is short because no longer one fits the memory
  bool also_singly = false;                   // has a `single` secondary point
  const char* crash = nullptr;                // why a library would not survive it
  FieldRole route_role = FieldRole::setting;  // `point` where routes are what a series compares
  std::uint64_t batch = 0;
  std::uint64_t ub_kib = 0;
  std::uint64_t walk_bytes = 0;  // how much of each range a cold point must go round; 0 when hot
  ReachedCaches caches;          // of a cold point
  Shape shape;

  // Of flows that run at once.
  std::shared_ptr<const Scheme> scheme;
  double span_seconds = 0;                     // at the least
  double soak_seconds = 0;                     // for which it goes on after all other points are done
  std::optional<std::uint64_t> set_transfers;  // by --loop-count
  std::size_t solo = 0;                        // the one of the scheme's that runs `alone`

  Chase chase;
  Traffic traffic;
  std::string relation;  // the closest thing that a pair of cores shares
  Distribution distribution;

  [[nodiscard]] const EngineKind& engine() const { return placement->engine(); }
  [[nodiscard]] std::string_view kernel_name() const { return kernel == nullptr ? "auto" : kernel->name; }
  [[nodiscard]] bool is_bandwidth() const { return metric == Metric::bandwidth; }
  [[nodiscard]] bool is_latency() const { return metric == Metric::latency; }
  // A core's probe stays in one slot, and visits the peer's in no order. A GPU has no prefetcher to deceive.
  [[nodiscard]] bool is_shuffled() const { return is_latency() && !engine().uses_gpu(); }
  [[nodiscard]] bool is_further_reference() const { return secondary >= Secondary::reference_plain; }
  [[nodiscard]] bool is_reference() const {
    return secondary == Secondary::reference || secondary >= Secondary::reference_x4;
  }
  // Whether transfers are what it measures.
  [[nodiscard]] bool is_of_transfers() const { return kind <= PointKind::flows; }
  // Whether a sample lasts for a given time, and not for a given count.
  [[nodiscard]] bool has_span() const {
    return kind == PointKind::flows || (kind == PointKind::load && secondary != Secondary::read);
  }
  [[nodiscard]] bool has_loop_count() const { return !has_span() && kind != PointKind::distribution; }
  [[nodiscard]] bool uses_engine() const {
    return kind != PointKind::distribution || distribution.strategy->uses_engine();
  }
  [[nodiscard]] bool runs_kernels() const {
    return engine().runs_kernels && uses_engine() && kind != PointKind::ladder && kind != PointKind::pairs;
  }
  // Nothing stands between its cores and memory: no library, system call or helper.
  [[nodiscard]] bool is_direct() const { return is_reference() || engine().id == EngineId::direct; }
  [[nodiscard]] bool depends_on(DependsOn axis) const;
  // `used` is null where no kernel of ours runs.
  [[nodiscard]] bool dirties_caches(const Kernel* used, Operation operation) const {
    return operation != Operation::read &&
           !(used != nullptr && used->bypasses_caches && transfer_bytes() >= placement->line_bytes);
  }

  [[nodiscard]] Unit unit() const;
  // Of an iteration that takes so long.
  [[nodiscard]] double figure_of(double seconds) const;
  // What one flow moves in one iteration, and what one call of a kernel does.
  [[nodiscard]] std::uint64_t iteration_bytes() const;
  [[nodiscard]] std::uint64_t transfer_bytes() const;
  // The buffer of the `staged` kernel, or for packing.
  [[nodiscard]] std::uint64_t stage_bytes() const;
  // What one flow holds beside the heap: those buffers, and descriptor rings.
  [[nodiscard]] std::uint64_t private_bytes(std::uint64_t queue_depth) const;
  // Of so many blocks on cores, in one of so many parts of their range.
  [[nodiscard]] Layout layout(std::uint64_t its_blocks, std::uint64_t parts = 1) const {
    return make_layout(transfer_bytes(), its_blocks, divide_up(walk_bytes, parts), placement->line_bytes,
                       shape);
  }
  [[nodiscard]] Layout layout_of(const Flow& flow, std::uint64_t parts = 1) const;
  [[nodiscard]] Layout layout() const {
    return placement->leading().gpu ? layout_of(placement->leading()) : layout(blocks);
  }
  // How many transfers of the point's size one iteration of that layout stands for.
  [[nodiscard]] double transfers_in(const Layout& its_layout) const {
    return static_cast<double>(its_layout.blocks * its_layout.width * its_layout.size_bytes) /
           static_cast<double>(transfer_bytes());
  }
  // How many times the caches it walks.
  [[nodiscard]] double coldness() const {
    return static_cast<double>(layout().walked_bytes()) / static_cast<double>(caches.bytes);
  }
  // The lines to visit before a chase, so that the caches hold what a long one would leave there. A GPU's
  // threads do that in no time to speak of.
  [[nodiscard]] std::uint64_t warming_lines() const {
    return chase.is_cold || engine().uses_gpu()
               ? 0
               : std::min(2 * size_bytes, 5 * chase.cache_bytes / 2) / placement->line_bytes;
  }

  [[nodiscard]] std::uint64_t blocks_of(const Flow& flow) const {
    return flow.blocks == 0 ? blocks : flow.blocks;
  }
  // Block b runs on copying CPU b modulo their number.
  [[nodiscard]] std::vector<int> copying_cpus(const Flow& flow) const;
  // A queue pair has one drainer, so helpers beyond the blocks would have nothing to do.
  [[nodiscard]] std::vector<int> helper_cpus(const Flow& flow) const;
};

// They run the point's kernel, but for a reference. Those that run `alone` come first, in the scheme's order.
std::vector<Point> secondaries_of(const Point& point);

// A cold copy that passes the caches by is followed well by the references that do so too. The others would
// have to fill the caches first.
inline bool needs_further_references(const Point& point, const Kernel* used) {
  return point.cache == CacheMode::hot || used == nullptr || !used->bypasses_caches;
}

// A cheaper point on which kernels rank the same, if there is one.
std::optional<Point> stand_in_for(const Point& point, const Cluster& cluster);

}  // namespace xferbench
