#include "perftest/executor/pe_resources.hpp"

#include <nlohmann/json.hpp>

#include <utility>

#include "perftest/engine/kinds.hpp"
#include "perftest/memory/memory.hpp"
#include "perftest/plan/point.hpp"
#include "utils/lists.hpp"
#include "utils/stop_signal.hpp"
#include "utils/text.hpp"

namespace xferbench {

PeResources::PeResources(const Group& world, const Topology& topology, const Plan& plan,
                         std::shared_ptr<const Placement> arenas, const Point& first, const HeapOpener& open)
    : world_(world),
      topology_(topology),
      plan_(plan),
      arenas_(std::move(arenas)),
      workers_(topology),
      heap_(allocate(first, open)),
      bell_(world) {
  if (arenas_->uses_gpus()) {
    world_.agree([&] {
      if (arenas_->locations[pe()].gpu_keeper == pe())
        gpus_ = open_gpu_heap(plan_.cluster.machine_of(pe()), *arenas_, pe(), *heap_.shared);
    });
  }
  for (const auto& [owner, destination] : held(Arena::destination))
    destination->fill(destination->own(Arena::destination), std::nullopt);
  last_misplaced_ = locate();
  memory().clear_signals();
  memory().synchronise();
  move_to(first);
}

const Memory* PeResources::memory_of(int owner, Arena arena) const {
  if (owner == pe() && !memory().own(arena).empty()) return &memory();
  return gpus_ ? gpus_->memory_of(owner, arena) : nullptr;
}

std::map<int, const Memory*> PeResources::held(Arena arena) const {
  std::map<int, const Memory*> found;
  for (int owner = gpus_ ? 0 : pe(); owner < (gpus_ ? world_.size() : pe() + 1); ++owner) {
    if (const Memory* one = memory_of(owner, arena)) found[owner] = one;
  }
  return found;
}

// A GPU's own pages have 2 MiB.
Pages PeResources::pages() const {
  return placement_->uses_gpus() && placement_->links.empty() ? Pages::huge : memory().pages();
}

bool PeResources::works_gpus(const Placement& placement) const {
  return placement.locations[pe()].gpu_keeper == pe() &&
         std::ranges::any_of(placement.flows, [&](const Flow& flow) {
           return flow.gpu && placement.process_of(flow) == pe();
         });
}

std::string PeResources::locate() const {
  std::vector<std::string> faults{memory().locate()};
  for (const Arena arena : {Arena::source, Arena::destination}) {
    for (const auto& [owner, one] : held(arena)) {
      if (one != &memory()) faults.push_back(one->locate());
    }
  }
  return first_filled(faults);
}

Heap PeResources::allocate(const Point& first, const HeapOpener& open) {
  world_.agree([&] { pin_for(first); });
  return open(world_, plan_, *arenas_,
              [this](std::uint64_t items, const auto& work) { workers_.share(items, work); });
}

void PeResources::pin_for(const Point& point) {
  const Placement& placement = *point.placement;
  std::vector<int> cpus;
  for (const Flow& flow : placement.flows) {
    if (placement.process_of(flow) != pe()) continue;
    for (const int cpu : point.copying_cpus(flow)) append_once(cpus, cpu);
  }
  // The others fill and check.
  const bool has_arenas = arenas_->locations[pe()].node_of(Arena::signals).has_value();
  for (const int cpu : first_of(placement.locations[pe()].cpus, has_arenas ? most_blocks : 1))
    append_once(cpus, cpu);
  workers_.pin(cpus);
}

void PeResources::move_to(const Point& point) {
  const Placement& placement = *point.placement;
  if (&placement == placement_ && point.blocks == blocks_) return;
  placement_ = nullptr;
  world_.agree([&] {
    pin_for(point);
    // An engine refuses as it is made, and here all PEs can hear of it.
    for (const std::size_t flow : placement.flows_of(pe())) {
      if (!placement.flows[flow].gpu) static_cast<void>(make_engine(point, placement.flows[flow]));
    }
    if (works_gpus(placement)) gpus_->prepare(placement);
  });
  std::vector<bool> is_active;
  ringer_.reset();
  for (int other = 0; other < world_.size(); ++other) {
    is_active.push_back(placement.locations[other].active);
    if (is_active.back() && !ringer_ && plan_.cluster.host_of_pe[other] == plan_.cluster.host_of_pe[pe()])
      ringer_ = other;
  }
  team_ = &teams_.try_emplace(is_active, *this, is_active[pe()]).first->second;
  placement_ = &placement;
  blocks_ = point.blocks;
}

std::unique_ptr<Engine> PeResources::make_engine(const Point& point, const Flow& flow) const {
  return make_engine(point, point.copying_cpus(flow).size(), point.blocks_of(flow), point.helper_cpus(flow));
}

std::unique_ptr<Engine> PeResources::make_engine(const Point& point, std::size_t cores, std::uint64_t blocks,
                                                 std::vector<int> helper_cpus) const {
  EngineSetup setup{heap_,          topology_,           *point.datatype,   cores,
                    blocks,         point.stage_bytes(), plan_.queue_depth, std::move(helper_cpus),
                    fill_byte(pe())};
  setup.shape = point.shape;
  setup.packer = point.secondary == Secondary::packed ? plan_.packer->loops.strided : nullptr;
  setup.atomic = point.test->atomic;
  setup.first_user = static_cast<std::uint64_t>(pe()) * blocks;
  return xferbench::make_engine(point.is_reference() ? EngineId::direct : point.engine().id, setup);
}

void PeResources::on_active_pes(const std::function<void()>& step) {
  const bool is_active = placement_->locations[pe()].active;
  ExitStatus stop = ExitStatus::done;
  try {
    if (is_active) step();
  } catch (const StopRequest& request) {
    stop = request.status;
  }
  // The target of a window may have to stay inside MPI.
  if (ringer_ == pe()) {
    bell_.ring();
  } else if (ringer_ && !is_active && !placement_->engine().is_library()) {
    bell_.wait();
  } else {
    bell_.pass();
  }
  if (!is_active) stop = stop_requested().value_or(stop);
  stop = static_cast<ExitStatus>(world_.largest<1>({static_cast<double>(stop)}, memory().waiting())[0]);
  if (stop != ExitStatus::done) throw SharedError(stop, "interrupted");
}

nlohmann::json PeResources::from_active_pes(const nlohmann::json& known) const {
  std::string bytes;
  nlohmann::json::to_cbor(known, bytes);
  return nlohmann::json::from_cbor(world_.broadcast(bytes, placement_->process_of(placement_->profiled())));
}

std::string PeResources::check_placement() {
  const std::string before = std::exchange(last_misplaced_, locate());
  const std::string own = before.empty() ? last_misplaced_ : before;
  return world_.largest<1>({own.empty() ? 0.0 : 1.0})[0] == 0 ? ""
                                                              : first_filled(world_.all_gather_text(own));
}

}  // namespace xferbench
