#pragma once

#include "perftest/commands/flows/scheme.hpp"
#include "perftest/plan/point.hpp"
#include "perftest/report/view.hpp"

namespace xferbench {

struct FlowsOptions {
  std::vector<ListedFlow> listed;
  std::vector<const FlowPattern*> patterns;  // `local` if there are none, and no flow is listed
  bool same_lines = false;
  bool is_triad = false;           // listed flows make that in place of a copy
  std::optional<bool> each_alone;  // if absent, only where they are few
  std::optional<int> pes;          // of a pattern, where the launch has more for other points
  std::string label;               // names listed flows in place of their text
};

// One series. A placement is one set of flows, with one block count.
Plan plan_flows(Options options, FlowsOptions asked, Cluster cluster, std::span<const Kernel> kernels);

View flows_view();

}  // namespace xferbench
