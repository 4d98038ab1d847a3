#pragma once

#include <cstdint>
#include <functional>
#include <tuple>
#include <vector>

#include "perftest/executor/executor.hpp"
#include "perftest/plan/plan.hpp"

// How long to run, and which kernel wins. These rules see only numbers, and every
// active PE feeds them the same ones, so all decide alike.
namespace xferbench {

// The loop count that takes about `target_seconds`; 1 if a single transfer takes longer.
std::uint64_t calibrate_loop_count(const std::function<double(std::uint64_t count)>& seconds_of,
                                   double target_seconds);

// Times the candidates in interleaved turns, so that drift hits all alike, and drops those that fall behind.
// Returns the index of the fastest.
std::size_t choose_fastest(std::size_t candidates,
                           const std::function<double(std::size_t candidate)>& seconds_of_turn);

// Makes those choices with samples that do not count. Each call is collective, on a heap that the executor
// holds.
class Trials {
 public:
  Trials(Executor& executor, const Plan& plan) : executor_(executor), plan_(plan) {}

  // The fastest, where the point leaves the choice; null where no kernel runs.
  const Kernel* choose_kernel(const Point& point, double sample_seconds);

  // The holder, unless one of the challengers beats it clearly in a longer trial.
  const Kernel* challenge(const Point& point, double sample_seconds, const Kernel* holder,
                          const std::vector<const Kernel*>& challengers);
  // Gives each request the loop count that takes its seconds.
  void calibrate(std::span<SampleRequest> requests, std::span<const double> seconds);

 private:
  using Key = std::pair<const Placement*, std::string>;
  [[nodiscard]] Key key_of(const Point& point) const;

  Executor& executor_;
  const Plan& plan_;
  std::map<Key, const Kernel*> winners_;
  std::map<std::tuple<Key, const Kernel*, std::size_t>, std::vector<std::uint64_t>> counts_;
};

}  // namespace xferbench
