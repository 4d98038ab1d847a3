#include "perftest/plan/layout.hpp"

#include <cstring>
#include <random>
#include <set>

#include "perftest/engine/walk.hpp"
#include "perftest/memory/pattern.hpp"
#include "support.hpp"

namespace xferbench {
namespace {

Layout random_layout(std::mt19937_64& random) {
  const std::uint64_t size = random() % 2 == 0 ? 1ULL << random() % 14 : random() % 3000 + 1;
  return make_layout(size, random() % 7 + 1, random() % 3 == 0 ? 0 : random() % 100000,
                     64ULL << random() % 3);
}

TEST(Layout, BlocksShareNoLineAndCoverTheWalk) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 20000; ++round) {
    const std::uint64_t size = (random() >> (24 + random() % 40)) + 1;
    const std::uint64_t blocks = random() % most_blocks + 1;
    const std::uint64_t walk = random() >> (24 + random() % 40);
    const std::uint64_t line = 64ULL << random() % 3;
    const Layout layout = make_layout(size, blocks, walk, line);
    ASSERT_EQ(layout.stride_bytes % line + layout.region_bytes % line, 0U);
    ASSERT_GE(layout.stride_bytes, size);
    ASSERT_LT(layout.stride_bytes, size + line);
    ASSERT_GE(layout.walked_bytes(), walk);
    ASSERT_LE(layout.offset_of(0, layout.slots) + 512, layout.offset_of(1, 0));
    ASSERT_EQ(layout.offset_of(blocks, 0), layout.arena_bytes);
  }
}

TEST(Layout, RefusesWhatOverflows) {
  EXPECT_THAT(refusal_of([] { make_layout(1ULL << 63U, 2, 0, 64); }), testing::HasSubstr("2^64"));
  EXPECT_THAT(refusal_of([] { make_layout(~0ULL, 1, 0, 64); }), testing::HasSubstr("2^64"));
}

TEST(Walking, NoColdSlotComesRoundBeforeAllOthersOfItsCore) {
  std::mt19937_64 random(2);
  for (int round = 0; round < 200; ++round) {
    Walk walk{random_layout(random)};
    walk.count = 3 * walk.layout.slots;
    std::vector<std::uint64_t> visits;
    walk.for_each_stretch([&](std::uint64_t block, std::uint64_t slot, std::uint64_t count, std::uint64_t) {
      for (std::uint64_t index = 0; index < count; ++index)
        visits.push_back(walk.layout.offset_of(block, slot + index));
    });
    const std::size_t lap = walk.layout.slots * walk.layout.blocks;
    ASSERT_EQ(visits.size(), 3 * lap);
    ASSERT_EQ(std::set(visits.begin(), visits.begin() + lap).size(), lap);
    ASSERT_TRUE(std::equal(visits.begin() + lap, visits.end(), visits.begin()));
  }
}

TEST(Pattern, AnyWrongByteIsFoundAtItsOffset) {
  std::mt19937_64 random(3);
  for (int round = 0; round < 150; ++round) {
    const Layout layout = random_layout(random);
    const Expected expected{layout, random() % layout.slots + 1, static_cast<int>(random() % 4096)};
    std::vector<std::byte> source(layout.arena_bytes);
    std::vector<std::byte> destination(layout.arena_bytes, blank_byte);
    write_pattern(source.data(), 0, source.size(), expected.origin);
    for (std::uint64_t block = 0; block < layout.blocks; ++block) {
      for (std::uint64_t slot = 0; slot < expected.written_slots; ++slot) {
        std::memcpy(&destination[layout.offset_of(block, slot)], &source[layout.offset_of(block, slot)],
                    layout.size_bytes);
      }
    }
    const auto check = [&](const Expected& wanted) {
      std::vector<std::byte> arena = destination;
      const std::optional<Mismatch> found = check_and_blank(arena.data(), 0, arena.size(), wanted);
      EXPECT_EQ(std::ranges::count(arena, blank_byte), std::ssize(arena));
      return found;
    };
    ASSERT_FALSE(check(expected));
    ASSERT_TRUE(check({layout, expected.written_slots, expected.origin + 1}));
    // A byte that was moved goes missing, or one that was not gets moved.
    const std::uint64_t offset = random() % destination.size();
    destination[offset] = destination[offset] == blank_byte ? source[offset] : blank_byte;
    ASSERT_EQ(check(expected).value_or(Mismatch{~0ULL}).offset, offset);
  }
}

TEST(Pattern, ItsSumIsThatOfItsBytesAtAnyOffsetAndLength) {
  std::vector<std::byte> source(256);
  write_pattern(source.data(), 0, source.size(), 3);
  for (std::uint64_t first = 0; first <= 24; ++first) {
    std::uint64_t sum = 0;
    for (std::uint64_t bytes = 0; bytes < 200; ++bytes) {
      ASSERT_EQ(pattern_sum(first, bytes, 3), sum) << first << " " << bytes;
      sum += std::to_integer<std::uint64_t>(source[first + bytes]) << (bytes % 8 * 8);
    }
  }
}

}  // namespace
}  // namespace xferbench
