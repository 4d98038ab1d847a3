#include "perftest/measure/measurer.hpp"

#include "utils/text.hpp"

namespace xferbench {

Measurer::Measurer(const Group& world, const Topology& topology, const Plan& plan)
    : world_(world), topology_(topology), plan_(plan) {}

void Measurer::prepare_rig(const Point& point) {
  if (point.placement.get() == refused_ || (rig_ && &rig_->placement() == point.placement.get())) return;
  rig_.reset();  // first, so that two heaps are never held at once
  try {
    rig_ = std::make_unique<Rig>(world_, topology_, plan_, point.placement);
  } catch (const SharedError& error) {
    if (!point.placement->is_optional || error.status() != ExitStatus::refused) throw;
    const std::string_view message = error.what();
    refused_ = point.placement.get();
    refusal_ = message.substr(0, message.find(".\n"));
    return;
  }
  fill(*rig_, point);
}

Result Measurer::measure(const Point& point) {
  Result result = unmeasured_result(point, plan_);
  if (result.status == Status::skipped) return result;
  prepare_rig(point);
  if (point.placement.get() == refused_)
    return {.point = point, .status = Status::skipped, .reason = refusal_};
  result.pages = rig_->heap().pages();
  measure_on(*rig_, result);
  return result;
}

bool Measurer::passes_checks(Rig& rig, const std::string& fault, Result& result) {
  result.reason = first_filled(rig.world().all_gather_text(first_filled({fault, rig.check_placement()})));
  if (!result.reason.empty()) result.status = Status::failed;
  return result.reason.empty();
}

}  // namespace xferbench
