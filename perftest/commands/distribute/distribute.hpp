#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "perftest/plan/point.hpp"
#include "perftest/report/view.hpp"

namespace xferbench {

// An empty list, or a 0, means the default.
struct DistributeOptions {
  std::vector<std::uint64_t> sizes{1'000'000'000};
  std::vector<const Strategy*> strategies;
  bool wants_all = false;  // which includes a device's strategy where there is one
  std::vector<std::uint64_t> tile_bytes;
  std::vector<std::uint64_t> buffers;
  std::uint64_t passes = 1;
  std::vector<std::uint64_t> works{0};
  std::vector<std::uint64_t> fanouts{2};
  std::uint64_t copy_threads = 0;
  bool is_lx2_experiment = false;  // 36 blocks a PE, and SDMA beside the CPU's copies
};

// One series, with a heap for each strategy. A point that cannot run or does not fit is skipped with the
// reason.
Plan plan_distribute(Options options, DistributeOptions asked, Cluster cluster,
                     std::span<const Kernel> kernels);

View distribute_view();

// The parent of each PE in a tree from PE 0, which is its own. The tree grows by its shortest free edge, so
// it crosses to another socket or host as seldom as it can; of equal edges it takes the one nearest the root.
std::vector<int> grow_relay_tree(int pes, std::uint64_t fanout,
                                 const std::function<int(int from, int to)>& distance);

}  // namespace xferbench
