#pragma once

#include <vector>

#include "perftest/plan/plan.hpp"

// Which engines a command uses, and what each asks of a placement.
namespace xferbench {

struct EngineChoice {
  const EngineKind* kind;
  bool is_named;  // or the default; otherwise only `all` brought it in
};

std::vector<EngineChoice> choose_engines(const Options& options, const Cluster& cluster,
                                         MemoryType type = MemoryType::automatic);

// Gives a placed placement its engine, and takes its helpers from the end of each active PE's CPUs.
void place_engine(const Cluster& cluster, const Options& options, const EngineChoice& engine,
                  Placement& placement);

// Refuses a named engine that cannot serve the placement, and makes any other skip its points. The heap's
// size must be known.
void settle_engine(const Plan& plan, std::string_view test, Placement& placement);

// Why an engine that is no library cannot join those two.
std::string hosts_apart(const Cluster& cluster, int pe, int peer);

// A device's engine is only where every host is known to have it, so that other machines' files stay the
// same.
bool is_in_all(const EngineKind& engine, const Cluster& cluster);

}  // namespace xferbench
