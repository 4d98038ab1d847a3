#include "perftest/measure/rig.hpp"

#include <utility>

#include "perftest/measure/arenas.hpp"
#include "utils/stop_signal.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

std::unique_ptr<Workers> start_workers(const Group& world, const Topology& topology, const Seat& seat) {
  const bool has_work = node_of(seat, Arena::signals).has_value();
  std::unique_ptr<Workers> workers;
  world.agree([&] {
    workers = std::make_unique<Workers>(topology, has_work ? seat.cpus : std::vector{seat.cpus.front()});
  });
  return workers;
}

}  // namespace

Rig::Rig(const Group& world, const Topology& topology, const Plan& plan,
         std::shared_ptr<const Placement> placement)
    : world_(world),
      topology_(topology),
      plan_(plan),
      placement_(std::move(placement)),
      active_(world.split(placement_->seats[pe()].active ? 1 : 0)),
      workers_(start_workers(world, topology, placement_->seats[pe()])),
      heap_(world, plan, *placement_,
            [this](std::uint64_t items, const auto& work) { workers_->share(items, work); }),
      stopwatch_(active_, *workers_, plan.cluster, pe(), heap_.waiting()) {
  blank_destination(*workers_, heap_.own(Arena::destination));
  last_misplaced_ = heap_.misplaced_pages();
  heap_.clear_signals();
  heap_.synchronise();
  // An engine refuses as it is made, and here all PEs can hear of it.
  world.agree([&] {
    if (own_route())
      static_cast<void>(
          make_engine({.datatype = all_datatypes.data(), .blocks = 1, .placement = placement_}));
  });
}

std::size_t Rig::active_rank_of(int pe) const {
  const std::vector<Seat>& seats = placement_->seats;
  return std::count_if(seats.begin(), seats.begin() + pe, [](const Seat& seat) { return seat.active; });
}

std::optional<Route> Rig::own_route() const {
  for (const Route& route : placement_->all_routes()) {
    if (route.pe == pe()) return route;
  }
  return std::nullopt;
}

std::unique_ptr<Engine> Rig::make_engine(const Point& point) const {
  const std::uint64_t stage_bytes =
      point.depends_on(DependsOn::ub_size) ? std::min(point.ub_kib * kib, point.layout().stride_bytes) : 0;
  return point.engine().make({heap_, topology_, *point.datatype, point.core_count(pe()), point.blocks,
                              stage_bytes, plan_.queue_depth, point.helper_cpus(pe()), fill_byte(pe())});
}

void Rig::on_active_pes(const std::function<void()>& step) {
  ExitStatus stop = ExitStatus::done;
  try {
    if (placement_->seats[pe()].active) {
      step();
    } else {
      stop = stop_requested().value_or(stop);
    }
  } catch (const StopRequest& request) {
    stop = request.status;
  }
  for (const ExitStatus status : world_.all_gather(stop, heap_.waiting())) {
    if (status != ExitStatus::done) throw SharedError(status, "interrupted");
  }
}

std::string Rig::check_placement() {
  const std::string before = std::exchange(last_misplaced_, heap_.misplaced_pages());
  return before.empty() ? last_misplaced_ : before;
}

}  // namespace xferbench
