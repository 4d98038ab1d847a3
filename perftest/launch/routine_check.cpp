#include "perftest/launch/routine_check.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <ctime>
#include <random>
#include <vector>

#include "perftest/plan/routine_use.hpp"
#include "utils/error.hpp"
#include "utils/machine/timer.hpp"
#include "utils/text.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

constexpr std::size_t checked_offsets = 64;  // the widest vector
constexpr std::size_t largest_checked_bytes = 16 * mib;
constexpr std::size_t guard_bytes = 256;
constexpr unsigned char untouched_byte = 0xa5;
constexpr double seconds_to_check = 0.8;

struct CheckedCopy {
  std::uint32_t bytes = 0;
  std::uint16_t source_offset = 0;
  std::uint16_t destination_offset = 0;
};

// The most telling come first, since a slow routine does not get through them all.
std::vector<CheckedCopy> copies_to_check() {
  std::vector<CheckedCopy> copies;
  const auto add = [&](std::size_t bytes, std::size_t source, std::size_t destination) {
    copies.push_back({static_cast<std::uint32_t>(bytes), static_cast<std::uint16_t>(source),
                      static_cast<std::uint16_t>(destination)});
  };
  const auto add_sizes = [&](std::size_t each_to, std::size_t powers_to, std::size_t source,
                             std::size_t destination) {
    for (std::size_t bytes = 1; bytes <= each_to; ++bytes) add(bytes, source, destination);
    for (std::size_t power = 2 * each_to; power <= powers_to; power *= 2) {
      for (const std::size_t bytes : {power - 1, power, power + 1}) add(bytes, source, destination);
    }
  };
  add_sizes(128, mib, 0, 0);
  add_sizes(128, mib, 1, 3);
  for (std::size_t power = 2 * mib; power <= largest_checked_bytes; power *= 2) {
    add(power - 1, 0, 0);
    add(power + 1, 1, 3);
  }
  add_sizes(512, 0, 0, 0);
  for (std::size_t offset = 1; offset < checked_offsets; ++offset) {
    add_sizes(512, 16 * kib, offset, 0);
    add_sizes(512, 16 * kib, 0, offset);
    add_sizes(512, 16 * kib, offset, offset);
  }
  for (std::size_t source = 1; source < checked_offsets; ++source) {
    for (std::size_t destination = 1; destination < checked_offsets; ++destination)
      add_sizes(128, 0, source, destination);
  }
  return copies;
}

// Pages that fault lie round it, so that a routine which runs away cannot damage this process.
class FencedBuffer {
 public:
  static constexpr std::size_t margin = 64 * kib;  // whole pages on any machine
  static constexpr std::size_t bytes = largest_checked_bytes + 2 * margin;

  FencedBuffer()
      : mapping_(mmap(nullptr, bytes + 2 * margin, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
    if (mapping_ == MAP_FAILED || mprotect(first(), bytes, PROT_READ | PROT_WRITE) != 0)
      fail("there is no memory in which to check the routine: {}.", errno_text(errno));
  }
  FencedBuffer(const FencedBuffer&) = delete;
  FencedBuffer& operator=(const FencedBuffer&) = delete;
  ~FencedBuffer() { munmap(mapping_, bytes + 2 * margin); }

  [[nodiscard]] unsigned char* first() const { return static_cast<unsigned char*>(mapping_) + margin; }
  [[nodiscard]] unsigned char* at(std::size_t offset) const { return first() + margin + offset; }

 private:
  void* mapping_;
};

class RoutineChecker {
 public:
  RoutineChecker() {
    // Its length is a prime, so bytes from a wrong place differ. None looks like a byte that was not written.
    std::vector<unsigned char> pattern(65521);
    std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same error in every run
    for (unsigned char& byte : pattern)
      byte = static_cast<unsigned char>(untouched_byte + 1 + random() % 255);
    for (std::size_t done = 0; done < FencedBuffer::bytes; done += pattern.size())
      std::memcpy(original_.first() + done, pattern.data(),
                  std::min(pattern.size(), FencedBuffer::bytes - done));
    std::memcpy(source_.first(), original_.first(), FencedBuffer::bytes);
    std::memset(destination_.first(), untouched_byte, FencedBuffer::bytes);
  }

  // What the routine did wrong; empty if nothing.
  std::string fault_of(CopyRoutine routine, CheckedCopy copy) {
    unsigned char* to = destination_.at(copy.destination_offset);
    const unsigned char* from = source_.at(copy.source_offset);
    const unsigned char* right = original_.at(copy.source_offset);
    routine(to, from, copy.bytes);
    if (std::memcmp(from - guard_bytes, right - guard_bytes, copy.bytes + 2 * guard_bytes) != 0)
      return fmt::format("changed its source, at byte {}",
                         first_difference(from - guard_bytes, right - guard_bytes) - std::ssize(guard_));
    if (std::memcmp(to, right, copy.bytes) != 0) {
      const std::ptrdiff_t wrong = first_difference(to, right);
      return fmt::format("{} byte {}", to[wrong] == untouched_byte ? "did not write" : "wrote wrong data to",
                         wrong);
    }
    if (std::memcmp(to - guard_bytes, guard_.data(), guard_bytes) != 0) return "wrote before its destination";
    if (std::memcmp(to + copy.bytes, guard_.data(), guard_bytes) != 0) return "wrote past its destination";
    std::memset(to, untouched_byte, copy.bytes);
    return "";
  }

 private:
  // There must be one.
  static std::ptrdiff_t first_difference(const unsigned char* one, const unsigned char* other) {
    std::ptrdiff_t place = 0;
    while (one[place] == other[place]) ++place;
    return place;
  }

  FencedBuffer original_;
  FencedBuffer source_;
  FencedBuffer destination_;
  std::vector<unsigned char> guard_ = std::vector<unsigned char>(guard_bytes, untouched_byte);
};

// A busy host must not cut the check short, so the clock ends it only where the routine itself waits.
class CheckBudget {
 public:
  [[nodiscard]] bool is_spent(std::size_t calls) const {
    constexpr double seconds_of_a_wait = 20e-6;
    const double seconds = seconds_since(start_ns_);
    return seconds > seconds_to_check &&
           (seconds > seconds_of_a_wait * static_cast<double>(calls) || std::clock() - start_cpu_ > most_cpu);
  }

 private:
  static constexpr auto most_cpu = static_cast<std::clock_t>(seconds_to_check * CLOCKS_PER_SEC);
  std::uint64_t start_ns_ = monotonic_ns();
  std::clock_t start_cpu_ = std::clock();
};

// Returns the share of the copies that its time left no room for.
double check_routine(const Kernel& kernel, RoutineGuard& guard) {
  const std::vector<CheckedCopy> copies = copies_to_check();
  RoutineChecker checker;
  std::atomic<std::size_t> done = 0;  // the watchdog reads it
  const auto label = [&] {
    const CheckedCopy copy = copies[std::min(done.load(), copies.size() - 1)];
    return fmt::format("a check of {}, offsets {} and {}, kernel {}", count_of(copy.bytes, "byte"),
                       copy.source_offset, copy.destination_offset, kernel.name);
  };
  guard.check(label, [&] {
    const CheckBudget budget;
    for (std::size_t index = 0; index < copies.size() && !budget.is_spent(index); ++index) {
      if (const std::string fault = checker.fault_of(kernel.loops.routine, copies[index]); !fault.empty())
        fail(
            "{}:\nthe routine {}.\nNothing was measured. It must copy any size at any offset, as memcpy "
            "does.",
            label(), fault);
      done.store(index + 1, std::memory_order_relaxed);
    }
  });
  return 1 - static_cast<double>(done) / static_cast<double>(copies.size());
}

}  // namespace

void check_routines(const Group& world, const Plan& plan, RoutineGuard& guard, Console& console) {
  const std::vector<int>& hosts = plan.cluster.host_of_pe;
  const bool is_first_of_host = std::ranges::find(hosts, hosts[world.rank()]) - hosts.begin() == world.rank();
  for (const Kernel* kernel : routines_on_cores(plan)) {
    double left = 0;
    world.agree([&] { left = is_first_of_host ? check_routine(*kernel, guard) : 0; });
    if (world.largest<1>({left})[0] > 0 && world.rank() == 0) {
      console.note(fmt::format("{} was too slow to be checked at every small size and offset within {:g} s.",
                               kernel->name, seconds_to_check));
    }
  }
}

}  // namespace xferbench
