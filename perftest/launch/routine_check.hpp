#pragma once

#include "perftest/executor/routine_guard.hpp"
#include "perftest/mpi/group.hpp"
#include "perftest/plan/plan.hpp"
#include "perftest/report/console.hpp"

namespace xferbench {

// A run measures few sizes, mostly powers of two, at which a routine's head and tail are never used. So one
// PE of each host first tries the user's routines for cores at many. Collective; fails if one copies wrongly.
void check_routines(const Group& world, const Plan& plan, RoutineGuard& guard, Console& console);

}  // namespace xferbench
