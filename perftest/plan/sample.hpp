#pragma once

#include <nlohmann/json_fwd.hpp>

#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "perftest/plan/point.hpp"
#include "perftest/plan/soak_curve.hpp"
#include "perftest/plan/warning.hpp"
#include "utils/interval.hpp"

namespace xferbench {

// What executors find, and what is kept of it until a record is made.

// The slower half of a probe's transfers.
struct Tail {
  std::vector<std::pair<float, std::uint64_t>> counts;  // by seconds, slowest first
  std::uint64_t transfers = 0;                          // of both halves
  std::uint64_t gpu_step_ns = 0;                        // of the timer, where that was a GPU's

  void add(const Tail& other);
  [[nodiscard]] double p99_seconds() const;
};

// One flow in one sample.
struct FlowTiming {
  // From the common start to each core's completion. For a multiprocessor, those of an even share at its
  // pace.
  std::vector<std::uint64_t> core_ticks;
  double hz = 0;
  double figure_seconds = 0;      // of one iteration, or the median latency
  double waiting_seconds = 0;     // in which a core had nothing to do but wait, on average
  std::uint64_t submissions = 0;  // handed to helpers
  std::size_t flow = 0;
  double moved_bytes = 0;  // where the time is fixed, and not the count

  [[nodiscard]] double seconds_of(std::size_t core) const {
    return static_cast<double>(core_ticks[core]) / hz;
  }
  [[nodiscard]] double slowest_seconds() const {
    return static_cast<double>(*std::max_element(core_ticks.begin(), core_ticks.end())) / hz;
  }
};

// What a point's figure comes from: the time of its profiled flow or else of its slowest, or that of all
// flows that deliver at once.
double figure_seconds(const Point& point, const std::vector<FlowTiming>& flows);

// One timed run of a point's flows.
struct Sample {
  std::vector<FlowTiming> flows;  // the timed ones, as far as this PE knows them
  double figure_seconds = 0;
  double trial_seconds = 0;   // what a trial of kernels goes by: of the slowest flow, as a rule
  double seconds = 0;         // until the last core was done
  double wall_seconds = 0;    // with the coordination
  bool started_late = false;  // so that waiting counts as transfer time
  Tail tail;                  // of a profiled probe
};

// A sample as PE 0 keeps it.
struct Reading {
  Draw draw;  // of seconds
  double unix_seconds = 0;
  double wall_seconds = 0;
  bool started_late = false;
  std::vector<FlowTiming> flows;  // none for a secondary point
};

// All samples of a point so far. The record of a point that has rounds to go holds it, for --resume.
struct SampleLog {
  struct Part {
    std::uint64_t loop_count = 0;
    std::vector<std::shared_ptr<const Reading>> readings;
  };
  std::vector<Part> parts;  // the point's own, then each secondary point's
  std::string kernel;
  Pages pages = Pages::small;
  Tail tail;
  bool is_resumed = false;
  SoakCurve soak;

  // Enough to go on sampling.
  [[nodiscard]] SampleLog without_flows() const;
};

// What has become of one of a stage's points so far.
struct PointOutcome {
  std::size_t index = 0;
  Status status = Status::ok;
  std::string reason;  // why it has no figure
  SampleLog log;
  bool is_partial = false;
  bool is_imprecise = false;
};

// What earlier launches have of a stage's points, by index.
struct EarlierWork {
  std::vector<std::size_t> complete;
  std::map<std::size_t, SampleLog> partial;
};

// How these travel between PEs, and lie in a record.
void to_json(nlohmann::json& json, const Sample& sample);
void from_json(const nlohmann::json& json, Sample& sample);
void to_json(nlohmann::json& json, const SampleLog& log);
void from_json(const nlohmann::json& json, SampleLog& log);

}  // namespace xferbench
