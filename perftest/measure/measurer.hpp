#pragma once

#include "perftest/measure/rig.hpp"
#include "perftest/results/result.hpp"

namespace xferbench {

// Measures the points of a plan, one after another. It keeps the rig while the placement stays the same.
class Measurer {
 public:
  Measurer(const Group& world, const Topology& topology, const Plan& plan);
  virtual ~Measurer() = default;

  // Collective. Wrong data or misplaced pages make a failed Result, with no figure.
  Result measure(const Point& point);

 protected:
  // Collective. Fails the result if any PE has a fault or misplaced pages.
  static bool passes_checks(Rig& rig, const std::string& fault, Result& result);

 private:
  // Both are collective. `fill` gives a new rig its data, before the first of its points.
  virtual void fill(Rig& rig, const Point& point) = 0;
  virtual void measure_on(Rig& rig, Result& result) = 0;

  void prepare_rig(const Point& point);

  const Group& world_;
  const Topology& topology_;
  const Plan& plan_;
  std::unique_ptr<Rig> rig_;
  const Placement* refused_ = nullptr;  // the last one whose rig could not be had, and why
  std::string refusal_;
};

std::unique_ptr<Measurer> make_transfer_measurer(const Group& world, const Topology& topology,
                                                 const Plan& plan);
std::unique_ptr<Measurer> make_distribution_measurer(const Group& world, const Topology& topology,
                                                     const Plan& plan);

}  // namespace xferbench
