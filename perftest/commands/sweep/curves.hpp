#pragma once

#include <set>

#include "perftest/analysis/figures.hpp"
#include "perftest/analysis/wording.hpp"
#include "perftest/plan/point.hpp"
#include "perftest/record/record.hpp"

namespace xferbench {

// The equivalent points at one size and block count. They are pooled, since the best of them would only be
// the luckiest.
struct Cell {
  std::vector<Draw> samples;
  std::vector<Draw> singles;
  std::vector<Figure> equivalents;
  std::vector<double> totals;
  std::vector<std::string> marks;  // of any of them, but those that the pooled samples decide
  std::string kernel;
  std::size_t cores = 0;
  const RecordedPoint* point = nullptr;  // one of them

  [[nodiscard]] Figure figure() const;
  [[nodiscard]] std::vector<std::string> all_marks(double noise_limit) const;
  void add(const Cell& other);
};

// One test with one value of every axis that has an effect, by block count and then by size.
struct Curve {
  std::string label;
  std::string setting;                   // the label less the test
  const RecordedPoint* point = nullptr;  // its first
  std::set<std::string> series;
  std::map<std::uint64_t, std::map<std::uint64_t, Cell>> cells;

  [[nodiscard]] bool is_two_way() const { return point->flows.size() > 1 && is_bandwidth(*point); }
};

// Whether transfers are counted as well as their bytes.
inline bool is_small(const RecordedPoint& point, std::uint64_t size_bytes) {
  return is_bandwidth(point) && size_bytes <= 256;
}

using Range = std::pair<std::uint64_t, std::uint64_t>;

// The best of a curve, as far as intervals tell it from the rest.
struct Plateau {
  std::uint64_t blocks = 0;  // of the best cell
  Range sizes;               // at that count, those that are not shown to be worse
  Range block_counts;        // the same, at its size
  Cell pooled;               // over those sizes
};

Plateau plateau_of(const Curve& curve);

// What waiting for each transfer does to a curve.
struct Waiting {
  std::uint64_t size_bytes = 0;  // the smallest
  Figure transfer_ns;            // at that size
  Crossing half;                 // of the plateau's rate, by size
  Crossing most;                 // 90% of it
  std::uint64_t largest_bytes = 0;
};

// Absent if the curve has no such figures.
std::optional<Waiting> waiting_of(const Curve& curve, const Plateau& plateau);

// By size, where it has several block counts and is a bandwidth.
std::map<std::uint64_t, Saturation> saturations_of(const Curve& curve);

struct Curves {
  std::vector<Curve> all;
  // The values that had no effect.
  std::set<std::string> pooled_datatypes;
  std::set<std::uint64_t> pooled_ub_kib;
  double noise_limit = 0;
};

// They point into the record.
Curves curves_of(const Record& record);

// " cache=hot kernel=avx2": the values that tell its series from the others of its command.
std::string variant_text(const RecordedPoint& point, std::initializer_list<std::string_view> left_out = {});

inline const Test& test_of(const RecordedPoint& point) {
  return *test_named(point.text(key::test));
}

}  // namespace xferbench
