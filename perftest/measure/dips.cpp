#include "perftest/measure/dips.hpp"

#include <map>

#include "perftest/plan/description.hpp"

namespace xferbench {

std::vector<std::optional<Neighbours>> neighbours_by_size(const Plan& plan, const Stage& stage) {
  std::map<std::pair<const Placement*, std::string>, std::map<std::uint64_t, std::size_t>> curves;
  for (std::size_t group = 0; group < stage.groups.size(); ++group) {
    Point point = *stage.points[stage.groups[group].members.front()];
    if (point.kind != PointKind::transfer || point.kernel != nullptr || !point.runs_kernels() ||
        !point.is_bandwidth())
      continue;
    const std::uint64_t size =
        std::exchange(point.size_bytes, std::max<std::uint64_t>(point.shape.run_bytes, 1));
    curves[{point.placement.get(), effective_identity(point, plan, key::working_set_bytes)}][size] = group;
  }
  std::vector<std::optional<Neighbours>> found(stage.groups.size());
  for (const auto& curve : curves) {
    std::vector<std::size_t> groups;
    for (const auto& entry : curve.second) groups.push_back(entry.second);
    for (std::size_t index = 1; index + 1 < groups.size(); ++index)
      found[groups[index]] = {groups[index - 1], groups[index + 1]};
  }
  return found;
}

}  // namespace xferbench
