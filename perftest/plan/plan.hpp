#pragma once

#include "perftest/plan/options.hpp"
#include "perftest/plan/point.hpp"

namespace xferbench {

// Values of axes that a CSV has no column for, where a command gives them several.
struct Variant {
  std::vector<std::pair<std::string, std::string>> values;

  [[nodiscard]] Variant with(std::string_view axis, std::string_view value, std::size_t value_count) const {
    Variant more = *this;
    if (value_count > 1) more.values.emplace_back(axis, value);
    return more;
  }

  // As a subfolder, it is "cache=hot/kernel=avx2".
  [[nodiscard]] std::string text(std::string_view separator = "/") const {
    std::string joined;
    for (const auto& [axis, value] : values)
      joined.append(joined.empty() ? "" : separator).append(axis).append("=").append(value);
    return joined;
  }
};

// The points of one CSV and JSON pair.
struct Series {
  Variant variant;
  std::string name;
  std::vector<std::shared_ptr<const Point>> points;

  // Of its files within the output folder, without their suffix.
  [[nodiscard]] std::string path() const {
    return variant.values.empty() ? name : variant.text() + "/" + name;
  }
};

struct Plan {
  Cluster cluster;
  std::vector<Series> series;
  std::vector<const Kernel*> auto_candidates;
  const Kernel* reducer = nullptr;   // the widest that every host has
  const Kernel* packer = nullptr;    // the same, of those with a strided loop
  const Kernel* plainest = nullptr;  // it has every loop
  Pages pages = Pages::automatic;
  SamplingOptions sampling;
  int profiled_pe = 0;
  std::uint64_t queue_depth = 0;
  std::vector<std::string> notes;
  std::vector<std::string> omissions;  // what a command that chooses its own points has left out, and why
  std::vector<std::string> all_of;     // the settings that take every value that this release has
  bool has_users_kernel = false;
  bool is_recheck = false;  // it has only the points that the gate suspects

  // A topology file does not say which kernels its machine can run.
  [[nodiscard]] bool knows_its_cpu() const { return cluster.hosts.front().machine.file.empty(); }

  // Whether that holds for the engine of any point.
  [[nodiscard]] bool uses(bool (EngineKind::*holds)() const) const {
    return std::ranges::any_of(series, [&](const Series& one) {
      return std::ranges::any_of(one.points, [&](const auto& point) { return (point->engine().*holds)(); });
    });
  }

  [[nodiscard]] std::size_t point_count() const {
    std::size_t count = 0;
    for (const Series& one : series) count += one.points.size();
    return count;
  }
};

}  // namespace xferbench
