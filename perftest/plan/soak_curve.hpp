#pragma once

#include <algorithm>
#include <vector>

namespace xferbench {

// The rates of some flows over time, in at most so many steps however long it lasts.
class SoakCurve {
 public:
  static constexpr double most_steps = 120;

  struct Step {
    double seconds = 0;            // at which its last sample ended
    std::vector<double> gb_per_s;  // the mean of each flow
  };

  // `seconds` is the sample's end, and `whole_seconds` the soak's.
  void add(double seconds, double whole_seconds, const std::vector<double>& gb_per_s) {
    const int place = static_cast<int>(std::min(seconds / whole_seconds * most_steps, most_steps - 1));
    if (steps_.empty() || place != last_place_) {
      steps_.push_back({0, std::vector<double>(gb_per_s.size())});
      samples_ = 0;
    }
    last_place_ = place;
    Step& step = steps_.back();
    step.seconds = seconds;
    ++samples_;
    for (std::size_t flow = 0; flow < gb_per_s.size(); ++flow)
      step.gb_per_s[flow] += (gb_per_s[flow] - step.gb_per_s[flow]) / samples_;
  }

  [[nodiscard]] const std::vector<Step>& steps() const { return steps_; }

 private:
  std::vector<Step> steps_;
  int last_place_ = 0;
  double samples_ = 0;  // of the last step
};

}  // namespace xferbench
