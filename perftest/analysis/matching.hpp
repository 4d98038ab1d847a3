#pragma once

#include <map>
#include <string>
#include <vector>

#include "perftest/analysis/workload.hpp"
#include "perftest/record/stored.hpp"

namespace xferbench {

// A point that both sets of results have.
struct MatchedPoint {
  Workload workload;
  std::string series;                  // its name, with the settings that tell it from others of its workload
  std::map<std::string, double> base;  // figures by launch
  std::map<std::string, double> fresh;
  double sample_noise = 0;  // the standard deviation of its samples, as a share of the figure
  // Both are empty unless every launch has the same version of the reference.
  std::map<std::string, double> base_reference;
  std::map<std::string, double> fresh_reference;
  std::string reference = "reference";  // which of them, as a record names it

  [[nodiscard]] std::string name() const { return series + ", " + workload.point; }
};

// A point that failed, or that one set lacks.
// NOLINTNEXTLINE(bugprone-exception-escape): Json's destructor allocates
struct UnmatchedPoint {
  std::string text;
  Json fields;          // as a record has them
  bool is_new = false;  // the base lacks it
};

struct Matching {
  std::vector<MatchedPoint> points;
  std::vector<std::string> differences;  // "kernel: memcpy -> auto"
  std::vector<UnmatchedPoint> gaps;
};

struct Allowances {
  bool other_cpu = false;
  bool missing = false;
};

// When each launch started, by its id.
std::map<std::string, std::string> launches_of(const ResultSet& results);

// Points match on their workload, and on each setting of which one set has several values for a workload.
// Refuses sets with nothing in common, and unless allowed, another CPU model or gaps.
Matching match(const ResultSet& base, const ResultSet& fresh, Allowances allowances);

}  // namespace xferbench
