#pragma once

#include <set>
#include <string>

struct link_map;

namespace xferbench {

// A process holds one library of each name, and the first symbol of each name, so a user's routine could run
// code that is not its own. That is refused. A namespace of its own (dlmopen) would give the routine a second
// C library and GPU driver, which know nothing of this program's threads and streams.
class RoutineLibraries {
 public:
  // As dlopen.
  void* open(const std::string& library);

  // Of the library that was just opened, and of those that it links which are not the system's. Refuses a
  // kernel for which the loader took anything else in their place.
  std::string checked_hash(const std::string& kernel, void* handle);

 private:
  std::set<const link_map*> of_program_;   // loaded before the first routine
  std::set<const link_map*> before_;       // loaded before the latest
  std::set<const link_map*> of_routines_;  // that only an earlier routine's own paths lead to
  bool is_sought_ = false;                 // the latest was named without a slash
};

}  // namespace xferbench
