#pragma once

#include "perftest/executor/executor.hpp"
#include "perftest/executor/routine_guard.hpp"
#include "perftest/executor/runner.hpp"
#include "utils/machine/timer.hpp"

namespace xferbench {

// This job's PEs, with their cores and GPUs.
class JobExecutor : public Executor {
 public:
  JobExecutor(const Group& world, const Topology& topology, const Plan& plan, HeapOpener open = open_heap)
      : world_(world), topology_(topology), plan_(plan), open_(std::move(open)) {}

  std::string set_up(const std::shared_ptr<const Placement>& heap, const Point& point) override;
  void take_down() override;
  [[nodiscard]] Pages pages() const override { return resources_->pages(); }
  Batch take(std::span<const SampleRequest> requests, bool is_first) override;
  std::vector<std::uint64_t> try_out(
      const Point& point, const std::function<std::vector<std::uint64_t>(const TakeSample&)>& trial) override;
  std::string check_placement() override { return resources_ ? resources_->check_placement() : ""; }
  std::string from_first_pe(std::string bytes) override { return world_.broadcast(std::move(bytes), 0); }

  void agree(const std::function<void()>& step) override { world_.agree(step); }
  [[nodiscard]] double elapsed_seconds() const override { return seconds_since(start_ns_); }

  // Any thread may use it.
  RoutineGuard& routine_guard() { return routine_guard_; }

 private:
  Sample sample(const SampleRequest& request) {
    return routine_guard_.run(request, [&] { return runner_->sample(request); });
  }
  void collect(const std::vector<Sample>& own, Batch& batch) const;

  const Group& world_;
  const Topology& topology_;
  const Plan& plan_;
  HeapOpener open_;
  const Placement* heap_ = nullptr;
  std::map<const Placement*, std::string> refusals_;  // by heap
  std::unique_ptr<PeResources> resources_;
  std::unique_ptr<Runner> runner_;
  RoutineGuard routine_guard_;
  std::uint64_t start_ns_ = monotonic_ns();
  int misses_ = 0;  // of starts, in a row
};

}  // namespace xferbench
