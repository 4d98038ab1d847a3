#include "perftest/gpu/cuda/gpu_ladder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "perftest/plan/description.hpp"

namespace xferbench {
namespace {

class GpuLadderRunner final : public Runner {
 public:
  GpuLadderRunner(const CudaHeap& heap, PeResources& resources) : heap_(heap), resources_(resources) {}

  void prepare(const Point& /*point*/) override {}

  Sample sample(const SampleRequest& request) override {
    constexpr std::uint64_t warming_laps = 2;
    // Threads drift apart in their laps, and may leave in L1 some of the lines that come next.
    constexpr std::uint64_t twice_l1_lines = 4096;
    const Point& point = *request.point;
    const Flow& flow = point.placement->flows.front();
    const CudaDevice& device = heap_.device(flow.gpu.value().index);
    const std::uint64_t lines = point.size_bytes / gpu_line_bytes;
    const GpuRing ring{
        reinterpret_cast<unsigned long long*>(heap_.address_of(device, flow.source.value(), Arena::source)),
        ShuffledOrder(lines), lines};
    if (std::exchange(linked_lines_, lines) != lines) link(point, device, ring);
    if (point.chase.is_cold) device.displace_l2();

    const std::uint64_t untimed = std::max(request.count / 8, point.chase.is_cold ? 0 : twice_l1_lines);
    std::uint64_t ns = 1;
    resources_.stopwatch().time(1, [&](std::size_t) {
      // A ring that is broken may lead anywhere.
      if (is_whole_)
        ns = run(point, device,
                 {ring, position_, point.chase.is_cold ? 0 : warming_laps, untimed, request.count});
    });
    const double hz = resources_.timer().hz;
    const double seconds = static_cast<double>(ns) * 1e-9;
    return resources_.stopwatch().agree(*point.placement,
                                        {{{std::max<std::uint64_t>(std::llround(seconds * hz), 1)},
                                          hz,
                                          seconds / static_cast<double>(request.count)}});
  }

  Faults check(const SampleRequest& first, bool /*is_first*/) override {
    if (!fault_.empty()) linked_lines_ = 0;
    return faults_of(first, std::exchange(fault_, {}));
  }

 private:
  // Also goes once round all of it, since a cold chase has time for only a part.
  void link(const Point& point, const CudaDevice& device, const GpuRing& ring) {
    device.link(ring);
    run(point, device, {.ring = ring, .laps = 1});
    is_whole_ = fault_.empty();
    const Memory& memory =
        *resources_.memory_of(point.placement->flows.front().source.value().pe, Arena::source);
    memory.evict(memory.range(Arena::source, 0, point.size_bytes), Slots::whole(point.size_bytes));
  }

  // Returns the ns of the timed loads.
  std::uint64_t run(const Point& point, const CudaDevice& device, const GpuChase& chase) {
    const GpuChaseResult result = device.run(chase);
    const std::uint64_t visits = chase.laps * chase.ring.lines;
    position_ = (chase.position + chase.untimed_loads + chase.loads) % chase.ring.lines;
    const std::uint64_t found = result.end_word * 8 / gpu_line_bytes;
    if (const std::uint64_t line = chase.ring.order.slot_at(position_); found != line && fault_.empty())
      fault_ = fmt::format("the chase from {} ended on line {}, and after {} loads it must be on line {}",
                           chase_route(point), found, chase.untimed_loads + chase.loads, line);
    if (result.right_links != visits)
      fault_ = fmt::format("the ring from {} is not whole: {} of {} links were wrong", chase_route(point),
                           visits - result.right_links, visits);
    return std::max<std::uint64_t>(result.ns, 1);
  }

  const CudaHeap& heap_;
  PeResources& resources_;
  std::uint64_t linked_lines_ = 0;
  bool is_whole_ = false;
  std::uint64_t position_ = 0;
  std::string fault_;
};

}  // namespace

std::unique_ptr<Runner> make_gpu_ladder_runner(const CudaHeap& heap, PeResources& resources) {
  return std::make_unique<GpuLadderRunner>(heap, resources);
}

}  // namespace xferbench
