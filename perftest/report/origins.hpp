#pragma once

#include <set>
#include <string>

#include "perftest/record/record.hpp"

namespace xferbench {

// Where and when some results were measured, for a picture that travels without its report.
class Origins {
 public:
  void add(const Launch& launch);

  // "n01 (AMD EPYC 9654), 2026-03-01", or "200 hosts (...), 2026-03-01 to 2026-03-04".
  [[nodiscard]] std::string text() const;

 private:
  std::set<std::string> hosts_;
  std::set<std::string> models_;
  std::set<std::string> days_;
};

}  // namespace xferbench
