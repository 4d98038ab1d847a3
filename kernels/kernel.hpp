#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace xferbench {

// A function like memcpy, whatever it returns.
using CopyRoutine = void (*)(void* to, const void* from, std::size_t bytes);

// `count` transfers of `size_bytes` each. Both addresses advance by `stride_bytes` after every transfer, so a
// stride of 0 repeats one transfer. Source and destination never overlap.
struct Transfers {
  std::byte* destination = nullptr;
  const std::byte* source = nullptr;
  std::size_t size_bytes = 0;
  std::size_t stride_bytes = 0;
  std::uint64_t count = 0;
  std::size_t element_bytes = 1;  // read by `scalar`: 1, 2, 4 or 8
  std::byte* stage = nullptr;     // read by `staged`
  std::size_t stage_bytes = 0;
  std::byte fill{};  // what a write stores
  // A strided transfer is runs of so many bytes, whose starts lie a step apart at each end. Its size is their
  // sum.
  std::size_t run_bytes = 0;
  std::size_t source_step = 0;
  std::size_t destination_step = 0;
  bool is_real = false;           // an accumulate adds floating-point elements
  CopyRoutine routine = nullptr;  // of a user's kernel
};

// On return every load and store has been issued. The stores are complete only after a full fence.
using CopyFunction = void (*)(const Transfers&);

// Loads the source alone. Returns the sum of every transfer's 64-bit words, the last padded with zeros.
using ReadFunction = std::uint64_t (*)(const Transfers&);

// FP64 elements to consume. `first` is the place of the first in the whole buffer.
struct Elements {
  const std::byte* data = nullptr;
  std::uint64_t count = 0;
  std::uint64_t first = 0;
  std::uint64_t work = 0;  // further multiply-adds for each
};

// The proof of consumption is the sum of this over all elements. It is exact in any order, which a sum of
// floating-point numbers is not, and changes if an element is missing or out of its place.
inline constexpr std::uint64_t place_step = 0x9e3779b97f4a7c15;
constexpr std::uint64_t proof_term(std::uint64_t bits, std::uint64_t place) {
  return bits ^ (place * place_step);
}

struct Reduction {
  std::uint64_t proof = 0;
  double worked = 0;  // the sum of what the further operations give; 0 without any
};

using ReduceFunction = Reduction (*)(const Elements&);

enum class Update : std::uint8_t { add, bit_and, bit_or, bit_xor, set, compare_swap };

struct Atomic {
  Update update = Update::add;
  bool fetches = false;
};

// Over a core's fetching operations. If each is atomic, all that was left in a word is fetched once or is its
// last value.
struct AtomicTally {
  std::uint64_t fetched = 0;
  std::uint64_t left = 0;
};

// The operations from `first` on, of one of the blocks that work on a word.
struct Atomics {
  std::byte* word = nullptr;
  std::size_t word_bytes = 8;  // or 4
  Atomic kind;
  std::uint64_t user = 0;
  std::uint64_t first = 0;
  std::uint64_t count = 0;
};

// A compare-swap has none: it adds one to the value that it saw last, at first its own count.
template <class Word>
constexpr Word operand_of(Update update, std::uint64_t user, std::uint64_t index) {
  const auto bit = static_cast<Word>(Word{1} << (index + user) % (8 * sizeof(Word)));
  if (update == Update::bit_and || update == Update::bit_or)
    return update == Update::bit_or ? bit : static_cast<Word>(~bit);
  return update == Update::add ? 1 : static_cast<Word>((index + 1) * place_step + user * 0xd1b54a32d192ed03);
}

template <class Word>
constexpr Word updated(Update update, Word value, Word operand) {
  if (update == Update::add) return value + operand;
  if (update == Update::bit_and) return value & operand;
  if (update == Update::bit_or) return value | operand;
  return update == Update::bit_xor ? value ^ operand : operand;
}

using AtomicFunction = void (*)(const Atomics&, AtomicTally&);

// "lock", "lse" or "ll/sc": those that the built-in loop uses on this CPU.
std::string_view atomic_instructions();

// A kernel's loops. Those that it does not have are null, and so are all where this CPU cannot run it.
struct Loops {
  CopyFunction copy = nullptr;
  CopyFunction write = nullptr;  // stores `fill` to the destination, and loads nothing
  ReadFunction read = nullptr;
  ReduceFunction reduce = nullptr;
  CopyFunction strided = nullptr;
  CopyFunction accumulate = nullptr;  // adds the source's elements to the destination's
  AtomicFunction atomic = nullptr;
  // STREAM's a = b + triad_factor * c, on doubles. The source's halves are b and c, and a is the first half
  // of the destination, which starts a cache line.
  CopyFunction triad = nullptr;
  CopyRoutine routine = nullptr;  // that `copy` calls, in a user's kernel
};

inline constexpr double triad_factor = 3;

// Under this size, several streams gain nothing.
inline constexpr std::size_t smallest_interleaved_bytes = 4096;

// What a kernel's speed depends on, beyond the size. `auto` chooses among those that depend on nothing.
enum class DependsOn { nothing, datatype, ub_size };

// The loops of gpu/transfers.cu.
enum class OnGpu : std::uint8_t { no, wide, wide_nt, staged };

struct Kernel {
  std::string_view name;
  std::string_view summary;
  Loops loops;
  std::string_view needs = {};     // what a CPU lacks that cannot run it
  std::size_t smallest_bytes = 1;  // below this it gains nothing on a simpler kernel, and `auto` skips it
  DependsOn depends_on = DependsOn::nothing;
  bool bypasses_caches = false;  // for certain, with whole lines; on Arm that is only a hint
  OnGpu on_gpu = OnGpu::no;      // a GPU's has no loops here
  // Of a user's kernel.
  std::string_view library_path = {};
  std::string_view library_hash = {};

  [[nodiscard]] bool available() const { return loops.copy != nullptr; }
  [[nodiscard]] bool is_for_gpu() const { return on_gpu != OnGpu::no; }
  [[nodiscard]] bool is_users() const { return loops.routine != nullptr; }
};

// Every kernel, with those that this CPU lacks marked as unavailable.
std::span<const Kernel> builtin_kernels();

// The first has every operation.
std::span<const Kernel> gpu_kernels();

// One call of the routine for each transfer.
Loops loops_around(CopyRoutine routine);

// The fixed loops that are timed beside a point. Ratios to different versions of them cannot be compared.
inline constexpr int reference_version = 1;
enum class Storing : std::uint8_t { plain, streaming, string, four_streams };
// `string` is `rep movsb`, and available only on x86.
const Kernel& reference_kernel(Storing storing);

}  // namespace xferbench
