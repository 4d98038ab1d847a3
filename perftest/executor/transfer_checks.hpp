#pragma once

#include <optional>
#include <string>

#include "perftest/executor/executor.hpp"
#include "perftest/executor/mover.hpp"
#include "perftest/executor/pe_resources.hpp"
#include "perftest/executor/slot_ledger.hpp"
#include "perftest/plan/stream.hpp"

namespace xferbench {

// Each check describes the first wrong byte that this PE finds, or returns nothing.

// Checks and blanks what a stream has written to this PE, which proves that the data reached its heap.
std::string check_written(PeResources& resources, const Point& point, const Stream& stream,
                          const WrittenSlots& slots, std::optional<std::uint64_t> only_block = std::nullopt);

struct ReadSlots {
  const Memory* memory = nullptr;
  std::span<std::byte> range;
  Slots slots;
};

// What a stream has read from this PE in writing those slots, and so has brought into caches.
std::vector<ReadSlots> read_by(const PeResources& resources, const Point& point, const Stream& stream,
                               const WrittenSlots& slots,
                               std::optional<std::uint64_t> only_block = std::nullopt);

// In a run with a user's kernel, checks those too, and puts right what has changed: it would spoil later
// points.
std::string mend_sources(const PeResources& resources, const Point& point, const Stream& stream,
                         const WrittenSlots& slots, std::optional<std::uint64_t> only_block = std::nullopt);

// Collective over the active PEs. Sends single transfers to a peer that is already waiting, and that checks
// each the moment its signal comes.
std::string prove_signals(PeResources& resources, const SampleRequest& request);

// Gives the words of an atomic point their first value.
void reset_words(PeResources& resources, const Point& point);

// Collective over all PEs. `own` is what this one's atomics have done since.
std::string check_words(PeResources& resources, const Point& point, CountedWork own);

}  // namespace xferbench
