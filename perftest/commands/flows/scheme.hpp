#pragma once

#include <span>
#include <string>
#include <vector>

#include "perftest/commands/flows/listed_flow.hpp"
#include "perftest/plan/cluster.hpp"
#include "perftest/plan/options.hpp"
#include "perftest/plan/placement.hpp"
#include "perftest/plan/scheme.hpp"

namespace xferbench {

// A scheme while it is planned.
struct Draft {
  Placement placement;
  Scheme scheme;

  // Links the flow's PE to its peer.
  void add(const Flow& flow, FlowFacts facts);
};

struct FlowPattern {
  std::string_view name;
  std::string_view summary;
  int fewest_pes;
  // Adds the flows among the first `pes`. A pattern with several turns returns more than the one draft.
  std::vector<Draft> (*draw)(const Cluster& cluster, Draft empty, int pes);
  bool in_all = true;
  bool joins_host_and_gpu = false;
};

std::span<const FlowPattern> all_patterns();

// Each listed flow gets a PE with its cores and its source, and the next PE holds its destination. `blocks`
// is for flows that give none, and `helpers` are the further cores that each needs.
Draft place_listed_flows(const Cluster& cluster, const std::vector<ListedFlow>& listed, bool same_lines,
                         std::uint64_t blocks, std::uint64_t helpers);

// Once its flows have their cores, blocks and nodes: finds what they cross and share, and which are measured
// alone.
void complete_scheme(const Cluster& cluster, const Placement& placement, std::optional<bool> each_alone,
                     Scheme& scheme);

}  // namespace xferbench
