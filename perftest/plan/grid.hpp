#pragma once

#include <map>
#include <span>
#include <vector>

#include "perftest/plan/plan.hpp"
#include "perftest/plan/point.hpp"

namespace xferbench {

// The axes that every command spans alike, with their defaults filled in.
class Grid {
 public:
  // One value of each axis that the CSV has no column for, and what tells it from the others.
  struct Method {
    CacheMode cache;
    const Kernel* kernel;
    std::uint64_t batch;
    Variant variant;
  };

  // `placements` are all that the command uses: they set the default block count, and the number of points is
  // checked against the limit.
  Grid(const Options& options, const Cluster& cluster, std::span<const Kernel> kernels,
       const std::vector<std::shared_ptr<Placement>>& placements);

  // An engine that runs no kernel is measured once, whatever --kernel says.
  [[nodiscard]] std::vector<Method> methods(const EngineKind& engine, const Variant& outer = {}) const;

  // Adds `model` at every UB size, and at every block count and size unless it has one.
  void add_points(const Point& model, const Method& method, const std::shared_ptr<Placement>& placement,
                  Series& series);

  // Once a placement has all its points: shortens their cold walks, if that makes them fit and leaves them
  // cold. Returns what still does not fit.
  [[nodiscard]] std::string fit(Placement& placement);

 private:
  // Of the placement that is getting its points.
  std::vector<Point*> unfitted_;
  std::map<std::uint64_t, ReachedCaches> caches_by_blocks_;
  const Options& options_;
  const Cluster& cluster_;
  std::vector<std::uint64_t> blocks_;
  std::vector<std::uint64_t> ub_kib_;
  std::vector<std::uint64_t> sizes_;
  std::map<EngineId, std::vector<const Kernel*>> kernels_;
  std::vector<std::uint64_t> batches_;
};

inline constexpr std::uint64_t most_default_blocks = 32;

// One count for all placements, so that their figures can be compared.
std::uint64_t default_blocks(const Cluster& cluster,
                             const std::vector<std::shared_ptr<Placement>>& placements,
                             std::uint64_t most = most_default_blocks);

void require_few_enough(double points);

}  // namespace xferbench
