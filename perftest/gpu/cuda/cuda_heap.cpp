#include "perftest/gpu/cuda/cuda_heap.hpp"

#include "perftest/gpu/cuda/gpu_ladder.hpp"
#include "perftest/gpu/cuda/gpu_mover.hpp"
#include "utils/machine/page_placement.hpp"

namespace xferbench {

CudaHeap::CudaHeap(const Machine& machine, const Placement& placement, int pe, const SharedArenas& host)
    : machine_(machine), pe_(pe), host_(host) {
  const CudaDevice* any = nullptr;
  for (const Flow& flow : placement.flows) {
    if (flow.gpu && placement.process_of(flow) == pe) any = &device(flow.gpu->index);
  }
  for (int owner = 0; owner < std::ssize(placement.locations); ++owner) {
    const PeLocation& location = placement.locations[owner];
    for (const Arena arena : {Arena::source, Arena::destination}) {
      if (const auto gpu = location.gpu_of(arena);
          gpu && location.gpu_keeper == pe && location.ranges[arena] > 0)
        arenas_.try_emplace({owner, arena}, device(*gpu), placement, owner, arena);
    }
  }
  for (const Link& link : placement.links) {
    if (link.pe == pe && any != nullptr)
      any->pin({host.mapped(link.peer, link.arena) - skew_of(link.arena),
                round_up(bytes_of(placement, link.peer, link.arena), small_page_bytes())},
               pins_);
  }
}

const Memory* CudaHeap::memory_of(int pe, Arena arena) const {
  const auto found = arenas_.find({pe, arena});
  return found == arenas_.end() ? nullptr : &found->second;
}

void CudaHeap::prepare(const Placement& placement) {
  for (const Flow& flow : placement.flows) {
    if (!flow.gpu || placement.process_of(flow) != pe_) continue;
    CudaDevice& own = device(flow.gpu->index);
    if (needs_hold(placement)) own.require_hold();
    for (const Arena arena : {Arena::source, Arena::destination}) {
      if (!flow.end(arena)) continue;
      if (const Place place = placement.place_of(flow, arena); place.is_gpu && place.id != flow.gpu->index)
        own.reach(device(place.id), peer_access_);
    }
  }
}

unsigned char* CudaHeap::address_of(const CudaDevice& device, End end, Arena arena) const {
  const Memory* on_gpu = memory_of(end.pe, arena);
  std::byte* start = on_gpu != nullptr
                         ? on_gpu->own(arena).data()
                         : device.address_of(host_.mapped(end.pe, arena) - skew_of(arena)) + skew_of(arena);
  return reinterpret_cast<unsigned char*>(start + host_.range_start(arena, end.range));
}

std::unique_ptr<Mover> CudaHeap::make_mover(PeResources& resources, const Point& point) {
  return make_gpu_mover(*this, resources, point);
}

std::unique_ptr<Runner> CudaHeap::make_ladder_runner(PeResources& resources) {
  return make_gpu_ladder_runner(*this, resources);
}

std::unique_ptr<GpuHeap> open_gpu_heap(const Machine& machine, const Placement& placement, int pe,
                                       const SharedArenas& host) {
  return std::make_unique<CudaHeap>(machine, placement, pe, host);
}

}  // namespace xferbench
