#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <random>
#include <thread>
#include <vector>

#include "../../kernels/tuned.hpp"
#include "kernels/kernel.hpp"
#include "kernels/probes.hpp"

namespace xferbench {
namespace {

constexpr std::byte untouched{0};

// Memory between two pages that fault on any access.
class Guarded {
 public:
  explicit Guarded(std::size_t least_bytes) : bytes_((least_bytes + page_ - 1) / page_ * page_) {
    mapping_ = static_cast<std::byte*>(
        mmap(nullptr, bytes_ + 2 * page_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    EXPECT_EQ(mprotect(begin(), bytes_, PROT_READ | PROT_WRITE), 0);
  }
  Guarded(const Guarded&) = delete;
  Guarded& operator=(const Guarded&) = delete;
  ~Guarded() { munmap(mapping_, bytes_ + 2 * page_); }

  [[nodiscard]] std::byte* begin() const { return mapping_ + page_; }
  [[nodiscard]] std::byte* end() const { return begin() + bytes_; }

 private:
  std::size_t page_ = sysconf(_SC_PAGESIZE);
  std::size_t bytes_;
  std::byte* mapping_;
};

std::vector<Kernel> available_kernels() {
  std::vector<Kernel> kernels(builtin_kernels().begin(), builtin_kernels().end());
  for (const Storing storing : {Storing::plain, Storing::streaming, Storing::string, Storing::four_streams})
    kernels.push_back(reference_kernel(storing));
  std::erase_if(kernels, [](const Kernel& kernel) { return !kernel.available(); });
  return kernels;
}

class EveryKernel : public testing::TestWithParam<Kernel> {
 protected:
  EveryKernel() {
    std::mt19937 random(1);
    std::generate(source_.begin(), source_.end(), [&] { return static_cast<std::byte>(random() % 255 + 1); });
  }

  // Copies, and checks the transfers, the bytes between them and a margin on each side.
  testing::AssertionResult copies(std::byte* to, const std::byte* from, std::size_t size,
                                  std::size_t stride = 0, std::uint64_t count = 1,
                                  std::size_t element_bytes = 4) {
    std::byte* const first = std::max(destination_.begin(), to - 300);
    std::byte* const last = std::min(destination_.end(), to + stride * count + size + 300);
    std::vector<std::byte> expected(last - first, untouched);
    for (std::uint64_t index = 0; index < count; ++index) {
      std::memcpy(expected.data() + (to - first) + index * stride, from + index * stride, size);
    }
    GetParam().loops.copy(
        {to, from, size, stride, count, element_bytes, stage_.end() - stage_bytes, stage_bytes});
    const bool right = std::memcmp(first, expected.data(), expected.size()) == 0;
    std::memset(first, 0, expected.size());
    if (right) return testing::AssertionSuccess();
    return testing::AssertionFailure()
           << count << " of " << size << " bytes, stride " << stride << ", from offset "
           << from - source_.begin() << " to offset " << to - destination_.begin();
  }

  // Reads and writes, with whichever of the two loops the kernel has.
  testing::AssertionResult reads_and_writes(std::size_t offset, std::size_t size, std::size_t stride,
                                            std::uint64_t count, std::size_t element_bytes) {
    const Transfers transfers{destination_.begin() + offset,
                              source_.begin() + offset,
                              size,
                              stride,
                              count,
                              element_bytes,
                              nullptr,
                              0,
                              std::byte{0x5b}};
    const std::size_t first = offset - std::min<std::size_t>(offset, 300);
    std::vector<std::byte> expected(std::min(offset + stride * count + size + 300, arena_bytes) - first,
                                    untouched);
    std::uint64_t sum = 0;
    for (std::size_t at = offset; count > 0; --count, at += stride) {
      std::fill_n(expected.data() + at - first, size, transfers.fill);
      for (std::size_t index = 0; index < size; ++index)
        sum += std::to_integer<std::uint64_t>(source_.begin()[at + index]) << (index % 8 * 8);
    }
    const Loops& loops = GetParam().loops;
    bool right = loops.read == nullptr || loops.read(transfers) == sum;
    if (loops.write != nullptr) {
      loops.write(transfers);
      right = right && std::memcmp(destination_.begin() + first, expected.data(), expected.size()) == 0;
      std::memset(destination_.begin() + first, 0, expected.size());
    }
    return right ? testing::AssertionSuccess()
                 : testing::AssertionFailure() << size << " bytes at " << offset << ", stride " << stride;
  }

  static constexpr std::size_t arena_bytes = 1 << 20;
  static constexpr std::size_t stage_bytes = 1024;
  Guarded source_{arena_bytes};
  Guarded destination_{arena_bytes};
  Guarded stage_{stage_bytes};
};

TEST_P(EveryKernel, CopiesEverySmallSizeAtEveryAlignmentBesideAGuardPage) {
  for (std::size_t size = 0; size <= 1100; ++size) {
    for (std::size_t shift = 0; shift < 64; ++shift) {
      ASSERT_TRUE(copies(destination_.begin() + shift, source_.begin(), size));
      ASSERT_TRUE(copies(destination_.begin(), source_.begin() + shift, size));
      ASSERT_TRUE(copies(destination_.end() - size - shift, source_.end() - size, size));
      ASSERT_TRUE(copies(destination_.end() - size, source_.end() - size - shift, size));
    }
  }
}

TEST_P(EveryKernel, CopiesLargeAndRaggedSizes) {
  for (std::size_t power = 1024; power <= 1 << 19; power *= 2) {
    for (const std::size_t size : {power - 1, power, power + 1, power + power / 2 + 77}) {
      ASSERT_TRUE(copies(destination_.end() - size, source_.end() - size, size));
      ASSERT_TRUE(copies(destination_.begin(), source_.begin() + 3, size));
    }
  }
}

TEST_P(EveryKernel, MakesExactlyTheTransfersAskedFor) {
  for (std::size_t size = 1; size <= 8192; size *= 2) {
    for (const std::size_t stride : {std::size_t{0}, size, size + 24, size + 256}) {
      for (std::uint64_t count = 0; count <= 35; ++count) {
        ASSERT_TRUE(copies(destination_.begin(), source_.begin(), size, stride, count));
      }
    }
  }
}

// The gaps and margins are not blank here, or a stray `dc zva` would go unseen.
TEST_P(EveryKernel, ZeroesNothingBesideItsTransfers) {
  std::mt19937 random(22);
  for (int trial = 0; trial < 200; ++trial) {
    const std::size_t size = 1 + random() % (trial % 4 == 0 ? 70'000 : 6000);
    const std::size_t stride = size + random() % 700;
    const std::size_t start = random() % 2048;
    const std::size_t span = start + 2 * stride + 2048;
    for (const CopyFunction loop : {GetParam().loops.copy, GetParam().loops.write}) {
      if (loop == nullptr) continue;
      std::vector<std::byte> expected(span, std::byte{0xee});
      std::memcpy(destination_.begin(), expected.data(), span);
      for (const std::size_t at : {start, start + stride}) {
        std::fill_n(&expected[at], size, std::byte{7});
        if (loop == GetParam().loops.copy) std::copy_n(source_.begin() + at - start, size, &expected[at]);
      }
      loop({destination_.begin() + start, source_.begin(), size, stride, 2, 1, stage_.begin(), stage_bytes,
            std::byte{7}});
      ASSERT_EQ(std::memcmp(destination_.begin(), expected.data(), span), 0) << size << " bytes at " << start;
    }
  }
}

TEST_P(EveryKernel, TakesEveryElementSize) {
  for (const std::size_t element_bytes : {1, 2, 4, 8}) {
    for (std::size_t size = 0; size < 100; ++size) {
      ASSERT_TRUE(copies(destination_.end() - size, source_.end() - size, size, 0, 1, element_bytes));
    }
  }
}

TEST_P(EveryKernel, ReadsAndWritesEveryByteOnceBesideAGuardPage) {
  for (std::size_t size = 0; size <= 2200; ++size) {
    const std::size_t element_bytes = std::size_t{1} << (size / 8 % 4);
    ASSERT_TRUE(reads_and_writes(size % 61, size, 0, 1, element_bytes));
    ASSERT_TRUE(reads_and_writes(arena_bytes - size, size, 0, 1, element_bytes));
  }
  for (const std::size_t size : {4095, 4097, 70001})
    ASSERT_TRUE(reads_and_writes(arena_bytes - size, size, 0, 1, 1));
  // A repeated transfer that was left out would be missing from the sum.
  for (std::size_t size = 1; size <= 4096; size *= 2) {
    for (const std::size_t stride : {std::size_t{0}, size + 24, size + 256}) {
      for (const std::uint64_t count : {0, 3, 8, 21})
        ASSERT_TRUE(reads_and_writes(0, size, stride, count, 4));
    }
  }
}

TEST(EveryKernelWithATriad, SumsTheHalvesOfItsSourceAndWritesNothingElse) {
  const Guarded source(1 << 16);
  const Guarded destination(1 << 16);
  auto* const terms = reinterpret_cast<double*>(source.end());
  auto* const sums = reinterpret_cast<double*>(destination.begin());
  for (int index = 1; index <= 1 << 13; ++index) terms[-index] = index * index;
  for (const Kernel& kernel : available_kernels()) {
    for (const std::size_t count : {1, 7, 64, 1000, 4096}) {
      if (kernel.loops.triad == nullptr) continue;
      std::vector<double> expected(1 << 13, -1);
      std::copy(expected.begin(), expected.end(), sums);
      const double* b = terms - 2 * count;
      for (std::size_t index = 0; index < count; ++index) expected[index] = b[index] + 3 * b[count + index];
      kernel.loops.triad({destination.begin(), reinterpret_cast<const std::byte*>(b), 16 * count, 0, 1});
      EXPECT_TRUE(std::equal(expected.begin(), expected.end(), sums)) << kernel.name << ", " << count;
    }
  }
}

TEST(EveryKernelThatReduces, ProvesEveryPlaceAndDoesTheWork) {
  const Guarded memory(4096);
  auto* const end = reinterpret_cast<double*>(memory.end());
  for (int index = 1; index <= 300; ++index) end[-index] = 1 + 1.0 / index;
  for (const Kernel& kernel : available_kernels()) {
    for (std::uint64_t count = 0; count <= 300 && kernel.loops.reduce != nullptr; ++count) {
      const Elements elements{memory.end() - count * 8, count, count * 1'000'003, count % 3};
      Reduction expected;
      for (std::uint64_t index = 0; index < count; ++index) {
        const double value = (end - count)[index];
        expected.proof += proof_term(std::bit_cast<std::uint64_t>(value), elements.first + index);
        expected.worked += elements.work == 0 ? 0 : 1 + (value - 1) * std::pow(0.75, elements.work);
      }
      const Reduction found = kernel.loops.reduce(elements);
      ASSERT_EQ(found.proof, expected.proof) << kernel.name << ", " << count;
      ASSERT_NEAR(found.worked, expected.worked, 1e-9) << kernel.name << ", " << count;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, EveryKernel, testing::ValuesIn(available_kernels()),
                         [](const auto& test) { return std::string(test.param.name); });

// No emulator offers every size of block that Arm allows, nor a CPU that forbids the instruction.
TEST(ZeroingAhead, StaysWithinItsTransferAtEveryBlockSize) {
  struct Mover {
    std::size_t bytes;
    [[nodiscard]] std::size_t piece_bytes() const { return bytes; }
    void piece(std::byte* to, const std::byte* from) const { std::memcpy(to, from, bytes); }
    static void rest(std::byte* to, const std::byte* from, std::size_t size) { std::memcpy(to, from, size); }
  };
  const Guarded memory(1 << 18);
  const std::vector<std::byte> source(1 << 18, std::byte{1});
  std::mt19937 random(22);
  for (std::uint64_t dczid = 0; dczid <= 9; ++dczid) {
    EXPECT_EQ(kernels::zeroed_block_bytes(dczid | 16), 0U);
    const std::size_t block = kernels::zeroed_block_bytes(dczid);
    for (int trial = 0; trial < 100; ++trial) {
      const std::size_t size = random() % (trial % 2 == 0 ? 3 * block + 300 : 120 * block);
      std::byte* to = memory.begin() + random() % 4096;
      const Mover mover{64 * (1 + random() % 16)};
      std::size_t zeroed = 0;
      kernels::zeroing_ahead<true>({to, source.data(), size, 0, 1}, mover, block, [&](std::byte* start) {
        ASSERT_TRUE(reinterpret_cast<std::uintptr_t>(start) % block == 0 && start >= to &&
                    start + block <= to + size);
        std::memset(start, 0, block);
        zeroed += block;
      });
      ASSERT_EQ(std::memcmp(to, source.data(), size), 0);
      ASSERT_GE(zeroed + 2 * block + 64 + mover.bytes, size);
    }
  }
}

// Each transfer ends at a guard page.
TEST(ShapedLoops, StridedCopiesMoveTheirRunsAndNoGap) {
  const Guarded source(1 << 16);
  const Guarded destination(1 << 16);
  std::mt19937 random(20);
  std::generate(source.begin(), source.end(), [&] { return static_cast<std::byte>(random() | 1); });
  for (const Kernel& kernel : available_kernels()) {
    for (int trial = 0; kernel.loops.strided != nullptr && trial < 300; ++trial) {
      const std::size_t element = std::size_t{1} << random() % 4;
      const std::size_t run = element * (trial % 2 == 0 ? std::size_t{1} << random() % 6 : 1 + random() % 40);
      const std::size_t source_step = trial % 3 == 0 ? run << random() % 3 : run + element * (random() % 9);
      const std::size_t step = trial % 5 == 0 ? run : source_step;
      const std::size_t runs = 1 + random() % 37;
      const std::byte* from = source.end() - (runs - 1) * source_step - run;
      std::byte* to = destination.end() - (runs - 1) * step - run;
      std::vector<std::byte> wanted(destination.end() - to + 64, untouched);
      for (std::size_t index = 0; index < runs; ++index)
        std::copy_n(from + index * source_step, run, &wanted[64 + index * step]);
      std::fill(to - 64, destination.end(), untouched);
      kernel.loops.strided({to, from, runs * run, 0, 2, element, nullptr, 0, {}, run, source_step, step});
      ASSERT_EQ(std::memcmp(wanted.data(), to - 64, wanted.size()), 0)
          << kernel.name << ": " << runs << " of " << run << " every " << source_step;
    }
  }
}

template <class Element>
void expect_sums(const Kernel& kernel) {
  const Guarded source(4096);
  const Guarded destination(4096);
  for (const std::size_t count : {1, 2, 3, 7, 16, 33, 64, 127, 300}) {
    Element* from = reinterpret_cast<Element*>(source.end()) - count;
    Element* to = reinterpret_cast<Element*>(destination.end()) - count;
    for (std::size_t index = 0; index < count; ++index) from[index] = static_cast<Element>(index % 200);
    std::fill(to - 1, to + count, Element{100});
    kernel.loops.accumulate({.destination = destination.end() - count * sizeof(Element),
                             .source = source.end() - count * sizeof(Element),
                             .size_bytes = count * sizeof(Element),
                             .count = 3,
                             .element_bytes = sizeof(Element),
                             .is_real = std::is_floating_point_v<Element>});
    ASSERT_EQ(to[-1], Element{100});
    for (std::size_t index = 0; index < count; ++index)
      ASSERT_EQ(to[index], static_cast<Element>(100 + 3 * (index % 200))) << kernel.name << ", " << count;
  }
}

TEST(ShapedLoops, SumsAreInTheirType) {
  for (const Kernel& kernel : available_kernels()) {
    if (kernel.loops.accumulate == nullptr) continue;
    for (const auto expect :
         {expect_sums<std::uint8_t>, expect_sums<std::uint16_t>, expect_sums<std::uint32_t>,
          expect_sums<std::uint64_t>, expect_sums<float>, expect_sums<double>})
      expect(kernel);
  }
}

TEST(ShapedLoops, AtomicsOfTwoThreadsLoseNothing) {
  const AtomicFunction atomic = builtin_kernels()[1].loops.atomic;
  for (const std::size_t bytes : {4, 8}) {
    for (const Update update :
         {Update::add, Update::bit_or, Update::bit_xor, Update::set, Update::compare_swap}) {
      std::uint64_t word = 0;
      AtomicTally one;
      AtomicTally other;
      std::thread thread([&] {
        atomic({reinterpret_cast<std::byte*>(&word), bytes, {update, true}, 1, 0, 20'000}, other);
      });
      atomic({reinterpret_cast<std::byte*>(&word), bytes, {update, true}, 0, 0, 20'000}, one);
      thread.join();
      EXPECT_EQ(one.fetched + other.fetched + word, one.left + other.left);
      EXPECT_TRUE(update == Update::add ? word == 40'000 : word > 0 && (bytes == 8 || word >> 32 == 0))
          << word;
    }
  }
}

TEST(Probes, AChaseMakesExactlyItsLoads) {
  std::vector<const void*> links(101);
  for (std::size_t index = 0; index < links.size(); ++index)
    links[index] = &links[(index + 7) % links.size()];
  for (std::uint64_t loads = 0; loads < 70; ++loads)
    EXPECT_EQ(xferbench_chase(links.data(), loads), &links[7 * loads % links.size()]);
}

TEST(Probes, TwoThreadsCountUpInTurnAndNoticeAJump) {
  std::uint64_t word = 0;
  std::thread other([&] { EXPECT_EQ(xferbench_bounce(&word, 1, 20), 0U); });
  EXPECT_EQ(xferbench_bounce(&word, 0, 20), 0U);
  other.join();
  EXPECT_EQ(word, 40U);
  EXPECT_EQ(xferbench_bounce(&word, 38, 1), 1U);
}

}  // namespace
}  // namespace xferbench
