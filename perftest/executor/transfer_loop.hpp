#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "perftest/executor/mover.hpp"
#include "perftest/executor/pe_resources.hpp"
#include "perftest/plan/stream.hpp"

namespace xferbench {

// Takes the blocks of an active PE's flows round their ranges, one timed run after another. A core with
// several lanes takes them in turn.
class TransferLoop {
 public:
  // The blocks of one stream that one core moves in step.
  struct alignas(unshared_bytes) Lane {
    const Stream* stream = nullptr;
    const Flow* flow = nullptr;
    Walk walk;                        // of its next transfers
    std::uint64_t run_slot = 0;       // where the last run began
    std::uint64_t run_transfers = 0;  // that each block made in it
    double in_span = 0;               // of those, before the deadline
    std::uint64_t first_awaited = 0;  // this PE's own signal word for block 0
    // In a relay: the other flow's PE, and the words by which each tells the other how far it has come.
    std::optional<int> partner;
    std::uint64_t own_word = 0;
    std::uint64_t partners_word = 0;
  };

  struct alignas(unshared_bytes) Core {
    Context* context = nullptr;
    std::vector<Lane> lanes;
    std::size_t next = 0;
    std::uint64_t step = 1;      // the transfers between two looks at the timer
    std::uint64_t read_sum = 0;  // what its loads must add up to
    std::string fault;           // wrong data that it found along the way
  };
  using Job = std::function<void(Core& core, std::size_t worker)>;

  // `done` is what the signals have counted so far.
  TransferLoop(PeResources& resources, const Point& point, std::uint64_t done);

  // Where the next run begins. Otherwise it goes on where the last one ended.
  void start_at(const std::function<std::uint64_t(const Layout&)>& first_slot);

  // These two are collective over the active PEs.
  std::vector<FlowTiming> run(const Kernel* kernel, const RunLimit& limit);
  // Times `job` on every core, which must make the `count` transfers of its lanes' walks in its own way.
  std::vector<FlowTiming> time(const Kernel* kernel, std::uint64_t count, const Job& job);

  // As a Mover's.
  std::string check_reads();

  [[nodiscard]] const std::vector<Core>& cores() const { return cores_; }  // by worker; some may have no lane
  [[nodiscard]] std::uint64_t transfers_done() const { return done_; }     // in runs of a count

 private:
  [[nodiscard]] Lane make_lane(const Stream& stream, std::uint64_t index, std::uint64_t lanes) const;
  void attach_engine();
  void begin(const Kernel* kernel, std::uint64_t count);
  static void note_made(Lane& lane, std::uint64_t count);
  static std::uint64_t advance(Core& core, Lane& lane);
  void run_span(Core& core, std::uint64_t span_ticks) const;
  void run_paced(Core& core, std::uint64_t span_ticks, double steps_per_tick, double head_start) const;
  std::vector<FlowTiming> timings_of(const std::vector<std::uint64_t>& ticks, const RunLimit& limit);

  PeResources& resources_;
  const Point& point_;
  std::vector<Stream> streams_;
  std::unique_ptr<Engine> engine_;
  std::vector<Core> cores_;
  std::uint64_t done_;
};

}  // namespace xferbench
