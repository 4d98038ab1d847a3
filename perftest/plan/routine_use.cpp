#include "perftest/plan/routine_use.hpp"

#include <string>

#include "perftest/plan/caveats.hpp"
#include "perftest/plan/kernel_choice.hpp"
#include "utils/error.hpp"
#include "utils/lists.hpp"
#include "utils/text.hpp"

namespace xferbench {
namespace {

// Why a point does not call that routine; empty if it does.
std::string why_not_called(const Point& point, const std::string& routine) {
  if (point.kernel == nullptr || point.kernel->name != routine)
    return point.engine().runs_kernels
               ? "no point of this command copies with it"
               : fmt::format("the {} engine makes its own copies", point.engine().name);
  if (point.kind == PointKind::load && point.traffic.percent == 0) return "a load of 0% copies nothing";
  return skip_reason(point);
}

void require_called(const std::string& routine, const Plan& plan) {
  std::string why;
  for (const Series& series : plan.series) {
    for (const auto& point : series.points) {
      const std::string reason = why_not_called(*point, routine);
      if (reason.empty()) return;
      if (why.empty() || point->kernel_name() == routine) why = reason;
    }
  }
  refuse(
      "--kernel {} would not run: {}.\nMeasure a copy, such as `-t put --engine direct`, or leave the "
      "routine out.",
      printable(routine), why);
}

}  // namespace

void require_routines_run(const Options& options, const Plan& plan) {
  for (const std::string& name : options.kernels) {
    if (names_a_library(name)) require_called(name, plan);
  }
}

std::vector<const Kernel*> routines_on_cores(const Plan& plan) {
  std::vector<const Kernel*> routines;
  for (const Series& series : plan.series) {
    for (const auto& point : series.points) {
      if (point->kernel != nullptr && point->kernel->loops.routine != nullptr && !point->engine().uses_gpu())
        append_once(routines, point->kernel);
    }
  }
  return routines;
}

}  // namespace xferbench
