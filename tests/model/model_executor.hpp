#pragma once

#include <map>
#include <random>
#include <set>
#include <tuple>

#include "machine_model.hpp"
#include "perftest/executor/executor.hpp"
#include "perftest/plan/plan.hpp"
#include "perftest/plan/stream.hpp"

namespace xferbench {

// Gives each sample the time that a modelled machine would take, and keeps the time of all else that the
// job's executor would do: faulting, filling, warming up and checking. It moves no byte, and never waits.
class ModelExecutor final : public Executor {
 public:
  // Launches with other numbers have other noise.
  ModelExecutor(const nlohmann::json& description, const Plan& plan, unsigned launch);

  std::string set_up(const std::shared_ptr<const Placement>& heap, const Point& point) override;
  void take_down() override { heap_ = nullptr; }
  [[nodiscard]] Pages pages() const override { return Pages::huge; }
  Batch take(std::span<const SampleRequest> requests, bool is_first) override;
  std::vector<std::uint64_t> try_out(
      const Point& point, const std::function<std::vector<std::uint64_t>(const TakeSample&)>& trial) override;
  std::string check_placement() override { return ""; }
  [[nodiscard]] double elapsed_seconds() const override { return seconds_; }

 private:
  // Without noise. A flow's `figure_seconds` is that of one iteration.
  using Flows = std::vector<FlowTiming>;
  const Flows& flows_of(const Point& point);
  [[nodiscard]] std::vector<MachineModel::Demand> demands_of(const Point& point,
                                                             const std::vector<Stream>& streams) const;
  // `first_unit` is its first multiprocessor or stream.
  [[nodiscard]] std::vector<MachineModel::Demand> gpu_demands(const Point& point, const Stream& stream,
                                                              int first_unit) const;
  [[nodiscard]] Flows transfer_flows(const Point& point) const;
  [[nodiscard]] Flows chase_flows(const Point& point) const;
  [[nodiscard]] int level_serving(int cpu, std::uint64_t bytes) const;
  Sample sample(const SampleRequest& request);

  // The time that the cores of an arena's PE take for so many of its bytes, at so much a core.
  [[nodiscard]] double work_seconds(const Placement& placement, int pe, Arena arena, double bytes,
                                    double core_rate) const;
  // The same for every flow's range in one arena, `share` of its slots.
  void work_on_ranges(const Point& point, Arena arena, double share, double core_rate);

  const Machine& machine_;
  MachineModel model_;
  double noise_;
  std::mt19937 random_;
  std::map<std::tuple<const Placement*, Secondary, std::size_t, std::uint64_t, std::uint64_t, std::uint64_t,
                      CacheMode, double>,
           Flows>
      known_;
  const Placement* heap_ = nullptr;
  const Placement* placement_ = nullptr;
  std::set<int> opened_gpus_;
  std::set<std::uint64_t> linked_;  // the working sets in this heap
  bool caches_are_dirty_ = false;
  double seconds_ = 0;
};

}  // namespace xferbench
