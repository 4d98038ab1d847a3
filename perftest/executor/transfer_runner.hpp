#pragma once

#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include "perftest/executor/latency_probe.hpp"
#include "perftest/executor/mover.hpp"
#include "perftest/executor/runner.hpp"
#include "perftest/executor/slot_ledger.hpp"
#include "perftest/executor/transfer_checks.hpp"
#include "perftest/executor/transfer_loop.hpp"

namespace xferbench {

// Runs the transfers of any point, for a count or for a span, and checks what they have moved.
class TransferRunner : public Runner {
 public:
  // A PE that chases in its source arena has no pattern there.
  explicit TransferRunner(PeResources& resources, bool fills_source = true);

  void prepare(const Point& point) override;
  [[nodiscard]] bool has_room(const SampleRequest& request) const override;
  Sample sample(const SampleRequest& request) override;
  Faults check(const SampleRequest& first, bool is_first) override;
  void discard(const Point& point) override;

 protected:
  struct Run {
    Sample sample;
    std::vector<double> seconds;  // that a block takes for one transfer, by stream
  };

  // Collective over the active PEs.
  Run run(const SampleRequest& request, const RunLimit& limit);
  // This PE's part in that.
  virtual Sample time(const SampleRequest& request, const RunLimit& limit);

  [[nodiscard]] bool changes_the_caches(const SampleRequest& request) const;
  // Begins with a run of `first`.
  void warm_up(const SampleRequest& request, const RunLimit& first);

  PeResources& resources_;
  std::vector<Stream> streams_;  // of the batch's first point
  bool has_sampled_ = false;     // in this batch

 private:
  using WalkShape = std::tuple<const Placement*, CacheMode, std::uint64_t, std::uint64_t, std::uint64_t>;

  void note(std::size_t id, const std::string& fault);
  [[nodiscard]] std::uint64_t settling_count(const Stream& stream) const;
  [[nodiscard]] std::uint64_t warm_up_count(const SampleRequest& request) const;
  Sample sample_span(const SampleRequest& request);
  static void evict(const std::vector<ReadSlots>& parts);
  void note_cached(const Point& point, const std::vector<WrittenSlots>& written);
  void evict_cached();
  void end_loop();
  std::vector<WrittenSlots> end_counted_runs(const Point& point);
  void check_counted_runs(const SampleRequest& first, bool is_first);
  std::string check_spans(const Point& point, bool is_first);

  LatencyProbe probe_;
  WalkShape shape_;
  // What walks of that shape have read, until it is as well to evict all the sources.
  std::vector<ReadSlots> cached_;
  std::uint64_t cached_bytes_ = 0;
  bool is_all_cached_ = false;
  std::uint64_t next_bytes_ = 0;          // how far into each block's region the batches have come
  std::map<const Point*, double> spans_;  // the same on all active PEs

  // Of the present batch:
  SlotLedger ledger_;
  std::unique_ptr<Mover> mover_;
  const Point* looped_ = nullptr;
  const Kernel* last_kernel_ = nullptr;
  bool caches_are_dirty_ = false;
  Faults faults_;
};

}  // namespace xferbench
