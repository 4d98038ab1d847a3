#include <gtest/gtest.h>

#include <cstring>
#include <deque>
#include <numeric>

#include "perftest/engine/cpu_drainer.hpp"

namespace xferbench {
namespace {

void copy_bytes(const Transfers& transfers) {
  std::memcpy(transfers.destination, transfers.source, transfers.size_bytes);
}

constexpr Loops plain_loops{copy_bytes};

std::byte* bytes_of(std::uint64_t& word) {
  return reinterpret_cast<std::byte*>(&word);
}

void submit(QueuePair& pair, const Descriptor& descriptor) {
  spin_until([&] { return pair.try_submit(descriptor); });
}

TEST(QueuePair, CreditsRunOutAndComeBackWithCompletions) {
  QueuePair pair(3);
  for (std::uint64_t number = 0; number < 3; ++number)
    EXPECT_TRUE(pair.try_submit({.bytes_or_signal = number}));
  EXPECT_FALSE(pair.try_submit({}));
  EXPECT_EQ(pair.rung(), 3);
  pair.complete(1);
  EXPECT_TRUE(pair.try_submit({.bytes_or_signal = 3}));
  EXPECT_FALSE(pair.try_submit({}));
  for (std::uint64_t number = 1; number <= 3; ++number)
    EXPECT_EQ(pair.descriptor(number).bytes_or_signal, number);
  EXPECT_FALSE(pair.is_drained());
  pair.complete(4);
  EXPECT_TRUE(pair.is_drained());
}

TEST(CpuDrainer, SubmittersMayReuseTheirBuffersAfterCompletion) {
  std::deque<QueuePair> pairs;
  for (const std::uint64_t depth : {1, 3, 64}) pairs.emplace_back(depth);
  const CpuDrainer first({&pairs[0], &pairs[2]}, Copier(1, 0), [] {});
  const CpuDrainer second({&pairs[1]}, Copier(1, 0), [] {});
  std::vector<std::jthread> submitters;
  submitters.reserve(pairs.size());
  for (QueuePair& pair : pairs) {
    submitters.emplace_back([&pair] {
      std::vector<std::uint64_t> source(100);
      std::vector<std::uint64_t> destination(100);
      for (std::uint64_t round = 1; round <= 20; ++round) {
        std::iota(source.begin(), source.end(), round * 1000);
        for (std::size_t index = 0; index < source.size(); ++index)
          submit(pair, {&plain_loops, bytes_of(destination[index]), bytes_of(source[index]), 8});
        spin_until([&] { return pair.is_drained(); });
        EXPECT_EQ(destination, source);
      }
    });
  }
}

TEST(CpuDrainer, ASignalFollowsTheCopiesBeforeIt) {
  std::vector<std::uint64_t> source(2000);
  std::vector<std::uint64_t> destination(source.size());
  std::iota(source.begin(), source.end(), 1);
  std::uint64_t signal = 0;
  QueuePair pair(8);
  const CpuDrainer drainer({&pair}, Copier(1, 0), [] {});
  const std::jthread listener([&] {
    for (std::uint64_t number = 1; number <= source.size(); ++number) {
      spin_until([&] { return read_signal(bytes_of(signal)) >= number; });
      EXPECT_EQ(destination[number - 1], number);
    }
  });
  for (std::size_t index = 0; index < source.size(); ++index) {
    submit(pair, {&plain_loops, bytes_of(destination[index]), bytes_of(source[index]), 8});
    submit(pair, {nullptr, bytes_of(signal), nullptr, index + 1});
  }
}

TEST(CpuDrainer, AFailureToPinReachesItsMaker) {
  EXPECT_THROW(CpuDrainer({}, Copier(1, 0), [] { refuse("no such CPU"); }), Error);
}

}  // namespace
}  // namespace xferbench
