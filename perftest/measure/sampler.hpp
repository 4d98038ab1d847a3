#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "perftest/plan/options.hpp"

// How long to run, how often, and which kernel wins. These rules see only numbers, and every active PE feeds
// them the same ones, so all decide alike.
namespace xferbench {

// Long enough to dwarf the start gate, and short enough that most samples fall between two scheduler ticks.
inline constexpr double sample_seconds = 0.002;

// The loop count that takes about `target_seconds`; 1 if a single transfer takes longer.
std::uint64_t calibrate_loop_count(const std::function<double(std::uint64_t count)>& seconds_of,
                                   double target_seconds);

bool wants_another_sample(const SamplingOptions& options, const std::vector<double>& seconds,
                          double elapsed_seconds);

// Times the candidates in interleaved turns, so that drift hits all alike, and drops those that fall behind.
// Returns the index of the fastest.
std::size_t choose_fastest(std::size_t candidates,
                           const std::function<double(std::size_t candidate)>& seconds_of_turn);

}  // namespace xferbench
