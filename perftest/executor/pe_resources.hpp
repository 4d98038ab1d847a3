#pragma once

#include <map>

#include "perftest/engine/engine.hpp"
#include "perftest/executor/gpu_heap.hpp"
#include "perftest/executor/stopwatch.hpp"
#include "perftest/mpi/bell.hpp"
#include "perftest/plan/plan.hpp"

namespace xferbench {

using HeapOpener = std::function<decltype(open_heap)>;

// All that one PE holds while it measures on one heap: pinned workers, the heap and stopwatches.
class PeResources {
 public:
  // Collective. `arenas` has those of every point that is to run here. On return destinations are blank,
  // sources are still to be filled, and the PEs are placed for `first`.
  PeResources(const Group& world, const Topology& topology, const Plan& plan,
              std::shared_ptr<const Placement> arenas, const Point& first,
              const HeapOpener& open = open_heap);

  // Collective. Makes the point's placement the present one. The first workers go to the copying CPUs of this
  // PE's flows, flow by flow.
  void move_to(const Point& point);

  [[nodiscard]] const Group& world() const { return world_; }
  [[nodiscard]] int pe() const { return world_.rank(); }
  [[nodiscard]] const Placement& placement() const { return *placement_; }
  [[nodiscard]] const Heap& heap() const { return heap_; }
  [[nodiscard]] const HostMemory& memory() const { return heap_.memory(); }
  // Null unless this process holds that arena: one of its own on the host, or any on a GPU that it works.
  [[nodiscard]] const Memory* memory_of(int pe, Arena arena) const;
  // All that it holds of one kind, by their PE.
  [[nodiscard]] std::map<int, const Memory*> held(Arena arena) const;
  [[nodiscard]] Pages pages() const;
  // Null unless this process works GPUs in the present placement.
  [[nodiscard]] GpuHeap* busy_gpus() const { return works_gpus(*placement_) ? gpus_.get() : nullptr; }
  Workers& workers() { return workers_; }
  Stopwatch& stopwatch() { return team_->stopwatch; }
  [[nodiscard]] const Group& active() const { return team_->group; }
  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] const Timer& timer() const { return plan_.cluster.host_of(pe()).timer; }

  // The point's engine, for the cores of one of this PE's flows.
  [[nodiscard]] std::unique_ptr<Engine> make_engine(const Point& point, const Flow& flow) const;
  [[nodiscard]] std::unique_ptr<Engine> make_engine(const Point& point, std::size_t cores,
                                                    std::uint64_t blocks, std::vector<int> helper_cpus) const;

  // Collective. Runs `step` on the active PEs while the others sleep. A stop request ends it on all PEs, as a
  // SharedError.
  void on_active_pes(const std::function<void()>& step);

  // Collective. What the active PEs all know, on every PE.
  [[nodiscard]] nlohmann::json from_active_pes(const nlohmann::json& known) const;

  // Collective. Reads back where the pages are. Describes what this reading or the one before it found
  // misplaced, so that samples between two calls lie between two readings.
  std::string check_placement();

 private:
  // One set of active PEs.
  struct Team {
    Team(PeResources& resources, bool is_active)
        : group(resources.world_.split(is_active ? 1 : 0)),
          stopwatch(group, resources.workers_, resources.timer().hz, resources.memory().waiting()) {}

    Group group;
    Stopwatch stopwatch;
  };

  void pin_for(const Point& point);
  Heap allocate(const Point& first, const HeapOpener& open);
  [[nodiscard]] bool works_gpus(const Placement& placement) const;
  [[nodiscard]] std::string locate() const;

  const Group& world_;
  const Topology& topology_;
  const Plan& plan_;
  std::shared_ptr<const Placement> arenas_;
  Workers workers_;
  Heap heap_;
  std::unique_ptr<GpuHeap> gpus_;  // after the heap, which it may have pinned
  Bell bell_;
  std::map<std::vector<bool>, Team> teams_;
  const Placement* placement_ = nullptr;
  std::uint64_t blocks_ = 0;
  Team* team_ = nullptr;
  std::optional<int> ringer_;  // the first active PE of this host
  std::string last_misplaced_;
};

}  // namespace xferbench
