#include "perftest/measure/sampler.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "utils/statistics.hpp"

namespace xferbench {

std::uint64_t calibrate_loop_count(const std::function<double(std::uint64_t)>& seconds_of,
                                   double target_seconds) {
  constexpr double most_loops = 1e12;
  for (std::uint64_t count = 1;; count *= 8) {
    double seconds = seconds_of(count);
    // A run that was descheduled looks long enough when it is not, so a second one has to agree.
    const auto long_enough = [&] { return seconds >= target_seconds / 8; };
    if (long_enough() && seconds < 50 * target_seconds) seconds = std::min(seconds, seconds_of(count));
    if (long_enough() || static_cast<double>(count) >= most_loops) {
      return static_cast<std::uint64_t>(
          std::clamp(static_cast<double>(count) * target_seconds / seconds, 1.0, most_loops));
    }
  }
}

bool wants_another_sample(const SamplingOptions& options, const std::vector<double>& seconds,
                          double elapsed_seconds) {
  constexpr std::size_t fewest = 3;
  constexpr std::size_t fewest_to_settle = 9;
  constexpr std::size_t most = 1001;
  constexpr double settled_error = 0.005;
  const std::size_t count = seconds.size();
  if (options.samples) return count < *options.samples;
  // An odd count makes the median a real sample.
  if (count < fewest || count % 2 == 0) return true;
  if (elapsed_seconds >= options.point_seconds || count >= most) return false;
  // The standard error of a median, from the quartiles of a normal distribution.
  const double error = 1.86 * relative_spread(seconds) / std::sqrt(static_cast<double>(count));
  return count < fewest_to_settle || error > settled_error;
}

std::size_t choose_fastest(std::size_t candidates,
                           const std::function<double(std::size_t)>& seconds_of_turn) {
  // How far behind the leader a candidate may be after each round. One turn alone proves nothing.
  constexpr std::array allowed_lag{1e9, 1.5, 1.25, 1.2, 1.12, 1.1, 1.06, 1.05, 1.0};
  std::vector<std::vector<double>> turns(candidates);
  std::vector<std::size_t> running(candidates);
  std::iota(running.begin(), running.end(), 0);
  for (const double lag : allowed_lag) {
    if (running.size() == 1) break;
    std::vector<double> scores(candidates);
    double best = INFINITY;
    for (const std::size_t candidate : running) {
      turns[candidate].push_back(seconds_of_turn(candidate));
      // Disturbances only ever add time, so the faster turns say the most.
      scores[candidate] = quantile(turns[candidate], turns[candidate].size() <= 2 ? 0 : 0.35);
      best = std::min(best, scores[candidate]);
    }
    std::erase_if(running, [&](std::size_t candidate) { return scores[candidate] > best * lag; });
  }
  return running.front();
}

}  // namespace xferbench
