#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "perftest/analysis/limits.hpp"
#include "perftest/plan/plan.hpp"
#include "perftest/record/record.hpp"
#include "perftest/report/view.hpp"
#include "utils/machine/machine.hpp"

namespace xferbench {

// One series, with a placement for each route. A route that cannot be measured is skipped, not refused.
Plan plan_matrix(Options options, Cluster cluster, std::span<const Kernel> kernels, bool full);

// The other end of a matrix's copies: HBM if some is attached to the cores, and otherwise the nearest DRAM.
int fastest_local_node(const Machine& machine, int cpu_node);

// Labelled matrices at the largest block count, or at each if `verbose`; then the findings.
View matrix_view();

// Under a GPU's engine: each GPU against each node and each GPU.
void add_gpu_routes(const Options& options, std::span<const Kernel> kernels, Plan& plan);
Conclusions conclude_gpu_matrix(const Record& record);

// One measured route of a matrix.
struct MatrixCell {
  std::string test;
  Route route;
  std::uint64_t blocks = 0;
  Figure figure;
  std::vector<std::string> marks;
  bool streams_through_memory = true;
};

// A sentence each on the best and worst route, the remote penalty, HBM against DRAM, routes far off their
// like, and saturation. The cells differ only in route and blocks, and in test where all are copies.
Findings matrix_findings(const Machine& machine, const std::vector<MatrixCell>& cells, Unit unit);

}  // namespace xferbench
