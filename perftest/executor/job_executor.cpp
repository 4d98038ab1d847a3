#include "perftest/executor/job_executor.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <cmath>

#include "perftest/executor/transfer_runner.hpp"

namespace xferbench {
namespace {

std::unique_ptr<Runner> make_runner(PeResources& resources, const Point& first) {
  switch (first.kind) {
    case PointKind::transfer:
    case PointKind::atomic:
    case PointKind::flows:
      return std::make_unique<TransferRunner>(resources);
    case PointKind::ladder:
      if (GpuHeap* gpus = resources.busy_gpus()) return gpus->make_ladder_runner(resources);
      return make_ladder_runner(resources);
    case PointKind::load:
      return make_load_runner(resources);
    case PointKind::pairs:
      return make_pair_runner(resources);
    case PointKind::distribution:
      return make_distribution_runner(resources);
  }
  __builtin_unreachable();
}

}  // namespace

void JobExecutor::take_down() {
  runner_.reset();
  resources_.reset();
  heap_ = nullptr;
}

std::string JobExecutor::set_up(const std::shared_ptr<const Placement>& heap, const Point& point) {
  if (refusals_.contains(heap.get()) && point.placement->is_optional) return refusals_[heap.get()];
  try {
    if (heap_ != heap.get()) {
      take_down();  // first, so that two heaps are never held at once
      resources_ = std::make_unique<PeResources>(world_, topology_, plan_, heap, point, open_);
      runner_ = make_runner(*resources_, point);
      heap_ = heap.get();
    }
    resources_->move_to(point);
  } catch (const SharedError& error) {
    if (!point.placement->is_optional || error.status() != ExitStatus::refused) throw;
    if (!resources_) refusals_[heap.get()] = error.obstacle();
    return error.obstacle();
  }
  return "";
}

Batch JobExecutor::take(std::span<const SampleRequest> requests, bool is_first) {
  constexpr std::size_t most_in_a_batch = 64;
  requests = requests.first(std::min(requests.size(), most_in_a_batch));
  std::vector<Sample> own;
  runner_->prepare(*requests.front().point);
  resources_->on_active_pes([&] {
    while (own.size() < requests.size() && runner_->has_room(requests[own.size()])) {
      Sample taken = sample(requests[own.size()]);
      // A start that was missed is no sample. The lead has been widened since.
      if (taken.started_late && ++misses_ <= most_missed_starts) continue;
      misses_ = 0;
      own.push_back(std::move(taken));
    }
  });
  Batch batch{.faults = runner_->check(requests.front(), is_first)};

  // For each request: whether it was taken, its seconds, its wall time, whether it was late, and whether it
  // was wrong.
  constexpr std::size_t width = 5;
  std::vector<double> known(requests.size() * width, -INFINITY);
  for (std::size_t index = 0; index < requests.size(); ++index) {
    double* row = &known[index * width];
    if (index < own.size())
      std::copy_n(std::array{1.0, own[index].figure_seconds, own[index].wall_seconds,
                             own[index].started_late ? 1.0 : 0.0}
                      .begin(),
                  4, row);
    row[4] = batch.faults.contains(requests[index].id) ? 1 : 0;
  }
  world_.keep_largest(known);
  for (std::size_t index = 0; index < requests.size(); ++index) {
    const double* row = &known[index * width];
    if (row[0] > 0)
      batch.samples.push_back({.figure_seconds = row[1], .wall_seconds = row[2], .started_late = row[3] > 0});
    if (row[4] > 0) batch.faults.try_emplace(requests[index].id);
  }
  collect(own, batch);
  return batch;
}

// Brings the flows' times and the faults' texts to PE 0.
void JobExecutor::collect(const std::vector<Sample>& own, Batch& batch) const {
  nlohmann::json mine = nlohmann::json::array({batch.faults, nlohmann::json::array()});
  for (const Sample& sample : own) mine[1].push_back(sample);
  std::string bytes;
  nlohmann::json::to_cbor(mine, bytes);
  for (const std::string& sent : world_.gather(bytes)) {
    const nlohmann::json theirs = nlohmann::json::from_cbor(sent);
    for (const auto& [id, fault] : theirs[0].get<Faults>()) {
      if (batch.faults[id].empty()) batch.faults[id] = fault;
    }
    for (std::size_t index = 0; index < theirs[1].size(); ++index) {
      Sample& taken = batch.samples[index];
      taken.flows.resize(resources_->placement().timed_flows().size());
      Sample sent_sample = theirs[1][index];
      for (FlowTiming& timing : sent_sample.flows) taken.flows[timing.flow] = std::move(timing);
      taken.tail.add(sent_sample.tail);
    }
  }
}

std::vector<std::uint64_t> JobExecutor::try_out(
    const Point& point, const std::function<std::vector<std::uint64_t>(const TakeSample&)>& trial) {
  std::vector<std::uint64_t> choices;
  runner_->prepare(point);
  resources_->on_active_pes(
      [&] { choices = trial([&](const SampleRequest& request) { return sample(request); }); });
  runner_->discard(point);
  return resources_->from_active_pes(choices);
}

}  // namespace xferbench
