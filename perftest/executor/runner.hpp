#pragma once

#include <memory>
#include <string>

#include "perftest/executor/executor.hpp"
#include "perftest/executor/pe_resources.hpp"

namespace xferbench {

inline Faults faults_of(const SampleRequest& request, const std::string& fault) {
  return fault.empty() ? Faults() : Faults{{request.id, fault}};
}

// How the PEs run points of one kind on one heap. Making one is collective, and fills the sources.
// Samples come in batches: prepare(), samples of that point, its equivalents and their secondaries, and then
// check() or discard().
class Runner {
 public:
  virtual ~Runner() = default;

  // These three are collective over all PEs, and leave the heap ready for any other batch.
  virtual void prepare(const Point& point) = 0;
  // Returns what this PE has found.
  virtual Faults check(const SampleRequest& first, bool is_first) = 0;
  // After a trial: what its losers wrote must not cover for a byte that the winner leaves out.
  virtual void discard(const Point& point) { check({&point}, false); }

  // False if the request must wait for the next batch, since it would write over what is still to be checked.
  [[nodiscard]] virtual bool has_room(const SampleRequest& /*request*/) const { return true; }

  // Collective over the active PEs. Warms up first, as far as is needed.
  virtual Sample sample(const SampleRequest& request) = 0;
};

std::unique_ptr<Runner> make_ladder_runner(PeResources& resources);
std::unique_ptr<Runner> make_load_runner(PeResources& resources);
std::unique_ptr<Runner> make_pair_runner(PeResources& resources);
std::unique_ptr<Runner> make_distribution_runner(PeResources& resources);

}  // namespace xferbench
