#pragma once

#include <algorithm>

#include "perftest/executor/workers.hpp"
#include "utils/checked.hpp"

namespace xferbench {

// Of the buffer.
struct ByteRange {
  std::uint64_t start = 0;
  std::uint64_t bytes = 0;

  // One of `count` near-equal slices that share no line. It may be empty.
  [[nodiscard]] ByteRange slice(std::uint64_t index, std::uint64_t count) const {
    const std::uint64_t lines = divide_up(bytes, unshared_bytes);
    const auto edge = [&](std::uint64_t at) { return std::min(lines * at / count * unshared_bytes, bytes); };
    return {start + edge(index), edge(index + 1) - edge(index)};
  }
};

// Fills the buffer with numbers from 1 to 2 that follow no rule, and returns the proof of one pass over it.
std::uint64_t generate_buffer(Workers& workers, std::uint64_t bytes, std::byte* memory);

}  // namespace xferbench
