#pragma once

#include "perftest/plan/point.hpp"
#include "perftest/report/view.hpp"
#include "utils/files.hpp"

namespace xferbench {

enum class LatencyMode : std::uint8_t { ladder, load, pairs };
template <>
inline constexpr auto names_of<LatencyMode> = std::to_array<std::string_view>({"ladder", "load", "pairs"});

struct LatencyOptions {
  std::vector<LatencyMode> modes{LatencyMode::ladder, LatencyMode::load, LatencyMode::pairs};
  std::vector<std::uint64_t> working_sets;  // empty for the whole ladder
  std::vector<Mix> mixes{{1, 0}, {1, 1, true}};
  std::vector<double> loads{0, 10, 20, 30, 40, 50, 60, 70, 75, 80, 85, 90, 94, 97, 100};
  std::optional<fs::path> mess_file;
  bool every_route = true;  // gets an idle latency
};

// "read", "write", "copy" or "3:1".
Mix parse_mix(std::string_view text);

// One series.
Plan plan_latency(const Options& options, const LatencyOptions& asked, Cluster cluster,
                  std::span<const Kernel> kernels);

// Two sizes an octave while a cache may end, then one, and last the cold size.
std::vector<std::uint64_t> default_working_sets(std::uint64_t cache_bytes, std::uint64_t cold_bytes);

// The same for the GPUs of --gpus: the ladder of each, and a cold chase in each node and each other GPU.
Plan plan_gpu_latency(Options options, const LatencyOptions& asked, Cluster cluster,
                      std::span<const Kernel> kernels);

View latency_view();

}  // namespace xferbench
