#pragma once

#include <deque>
#include <span>
#include <string>
#include <vector>

#include "kernels/kernel.hpp"
#include "perftest/launch/routine_libraries.hpp"

namespace xferbench {

// The built-in kernels, and the user's. Plans point into it.
class KernelTable {
 public:
  // NOLINTNEXTLINE(google-explicit-constructor): commands give the built-in ones
  KernelTable(std::span<const Kernel> built_in) : built_in_(built_in) {}

  // With each LIBRARY:SYMBOL among the names. The first call loads those, for good, or refuses.
  [[nodiscard]] std::span<const Kernel> with(const std::vector<std::string>& names) const;

 private:
  [[nodiscard]] Kernel load(const std::string& name) const;

  std::span<const Kernel> built_in_;
  mutable std::vector<Kernel> all_;
  mutable RoutineLibraries libraries_;
  mutable std::deque<std::string> texts_;  // that the user's kernels point to
};

}  // namespace xferbench
