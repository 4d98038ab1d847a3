#pragma once

#include <string>
#include <vector>

#include "perftest/record/record.hpp"
#include "utils/finding.hpp"

// What the reference says of the machine's own speed: within one launch, and from one to the next.
namespace xferbench {

// One finding, or none where the reference has held steady.
Findings drift_findings(const Record& record);

// How far a run lies from the one that it replaces.
class DistanceFromEarlier {
 public:
  // Takes the points that both records of a series have measured alike.
  void add(const Record& earlier, const Record& record);
  // Empty if there were none.
  [[nodiscard]] std::string text() const;

 private:
  std::string started_;
  std::vector<double> speeds_;  // new over earlier
  std::vector<double> reference_speeds_;
};

}  // namespace xferbench
