#pragma once

#include <functional>
#include <string>
#include <vector>

#include "perftest/executor/executor.hpp"
#include "perftest/plan/sample.hpp"
#include "perftest/plan/stage.hpp"

namespace xferbench {

// Where outcomes go. Only PE 0's is called.
class ResultSink {
 public:
  virtual ~ResultSink() = default;
  virtual void show_progress(double done_share, const std::string& label) = 0;
  // Each replaces what was said of its point before.
  virtual void update(std::vector<PointOutcome> outcomes) = 0;
  // The points that must be measured again before their figures may be believed.
  virtual std::vector<std::size_t> suspects() { return {}; }
};

// Collective. Measures the points in rounds. Wrong data or misplaced pages make a point fail, with no
// figure. A stop ends it as a SharedError, once the sink has all that was checked. `has_time` says whether
// rounds may be added to reach --precision; PE 0's answer counts.
void measure_stage(Executor& executor, const Plan& plan, const Stage& stage, EarlierWork earlier,
                   ResultSink* sink, const std::function<bool()>& has_time);

}  // namespace xferbench
