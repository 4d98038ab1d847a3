#pragma once

#include <utility>
#include <vector>

#include "perftest/engine/engine.hpp"

namespace xferbench {

// Numbers the atomics of one core's blocks, so that each has an operand of its own.
class AtomicCounter {
 public:
  explicit AtomicCounter(const EngineSetup& setup)
      : model_{nullptr, setup.datatype.bytes, setup.atomic, setup.first_user},
        cores_(setup.cores),
        made_(setup.blocks / setup.cores + unshared_bytes / 8) {}

  // Without their word.
  Atomics next(const PeerTransfers& transfers) {
    std::uint64_t& made = made_[transfers.block / cores_];
    return {nullptr,
            model_.word_bytes,
            model_.kind,
            model_.user + transfers.block,
            std::exchange(made, made + transfers.count),
            transfers.count};
  }

 private:
  Atomics model_;
  std::uint64_t cores_;
  std::vector<std::uint64_t> made_;  // padded, so that no two cores write one line
};

// Makes a library's atomics, by `apply(operand)` or by `fetch(operand, expected)`, which returns what it
// found.
template <class Word, class Apply, class Fetch>
void make_atomics(const Atomics& atomics, AtomicTally& tally, Apply apply, Fetch fetch) {
  const Update update = atomics.kind.update;
  auto seen = static_cast<Word>(atomics.first);
  for (std::uint64_t index = atomics.first; index < atomics.first + atomics.count; ++index) {
    const Word operand =
        update == Update::compare_swap ? seen + 1 : operand_of<Word>(update, atomics.user, index);
    if (!atomics.kind.fetches) {
      apply(operand);
      continue;
    }
    const Word found = fetch(operand, seen);
    seen = update == Update::compare_swap && found != seen ? found : updated(update, found, operand);
    tally = {tally.fetched + found, tally.left + seen};
  }
}

}  // namespace xferbench
