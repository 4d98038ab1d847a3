#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

#include "kernels/kernel.hpp"
#include "utils/names.hpp"

// The named values that a point can take. Each name is the same in flags, files and plots.
namespace xferbench {

inline constexpr std::uint64_t most_pes = 4096;
inline constexpr std::uint64_t most_blocks = 4096;
inline constexpr std::uint64_t most_points = 1'000'000;

// What the cores of a flow do. A switch over these has no default, so that a new one is never taken for
// another.
enum class Operation : std::uint8_t {
  put,
  get,
  put_signal,
  read,
  write,
  await_signal,
  chase,
  iput,
  iget,
  accumulate,
  triad,
  atomic,
  send,
  receive
};

struct OperationTraits {
  bool pulls;            // the peer holds the source, and not the destination
  bool copies;           // it touches both ends
  bool is_plain = true;  // it moves whole bytes, whatever their type, from one side
};

constexpr OperationTraits traits_of(Operation operation) {
  switch (operation) {
    case Operation::put:
    case Operation::put_signal:
    case Operation::await_signal:
      return {false, true};
    case Operation::get:
      return {true, true};
    case Operation::read:
    case Operation::chase:
      return {true, false};
    case Operation::write:
      return {false, false};
    case Operation::iput:
    case Operation::accumulate:
    case Operation::triad:
    case Operation::send:
    case Operation::receive:
      return {false, true, false};
    case Operation::iget:
      return {true, true, false};
    case Operation::atomic:
      return {false, false, false};
  }
  __builtin_unreachable();
}

constexpr bool is_strided(Operation operation) {
  return operation == Operation::iput || operation == Operation::iget;
}

// An operation, and which PEs make it.
struct Test {
  std::string_view name;
  std::string_view summary;
  Operation operation;
  bool two_way = false;
  bool in_all = false;
  Atomic atomic = {};
};

constexpr Test atomic_test(std::string_view name, std::string_view summary, Update update, bool fetches) {
  return {name, summary, Operation::atomic, false, false, {update, fetches}};
}

inline constexpr std::array all_tests{
    Test{"put", "the profiled PE writes its own source to its peer's heap", Operation::put, false, true},
    Test{"bi_put", "every PE puts at once", Operation::put, true, true},
    Test{"get", "the profiled PE reads its peer's heap into its own", Operation::get, false, true},
    Test{"bi_get", "every PE gets at once", Operation::get, true, true},
    Test{"put_signal", "put, then a rising sequence number that the peer waits for", Operation::put_signal},
    Test{"read", "loads alone from the peer's heap: a bound on get", Operation::read},
    Test{"write", "stores alone to the peer's heap: a bound on put", Operation::write},
    Test{"iput", "put, in runs with gaps between them at both ends", Operation::iput},
    Test{"iget", "get, in the same way", Operation::iget},
    Test{"accumulate", "adds the source's elements to the peer's", Operation::accumulate},
    Test{"send", "two-sided MPI, with 64 messages in flight", Operation::send},
    atomic_test("atomic_add", "adds to one word of the peer's", Update::add, false),
    atomic_test("atomic_fetch_add", "the same, and returns what it held", Update::add, true),
    atomic_test("atomic_and", "clears bits of it", Update::bit_and, false),
    atomic_test("atomic_fetch_and", "the same, and returns what it held", Update::bit_and, true),
    atomic_test("atomic_or", "sets bits of it", Update::bit_or, false),
    atomic_test("atomic_fetch_or", "the same, and returns what it held", Update::bit_or, true),
    atomic_test("atomic_xor", "flips bits of it", Update::bit_xor, false),
    atomic_test("atomic_fetch_xor", "the same, and returns what it held", Update::bit_xor, true),
    atomic_test("atomic_set", "replaces it", Update::set, false),
    atomic_test("atomic_swap", "the same, and returns what it held", Update::set, true),
    atomic_test("atomic_compare_swap", "replaces it if it holds what was last seen", Update::compare_swap,
                true),
};

// Only a survey makes it. Its size and its figure count the two arrays that it reads.
inline constexpr Test triad_test{"triad", "", Operation::triad};

inline const Test* test_named(std::string_view name) {
  return &*std::find_if(all_tests.begin(), all_tests.end(),
                        [&](const Test& test) { return test.name == name; });
}

struct DataType {
  std::string_view name;
  std::uint64_t bytes;
  bool in_all = true;

  [[nodiscard]] bool is_real() const { return name == "float" || name == "double"; }
  [[nodiscard]] bool has_atomics() const { return bytes >= 4 && !is_real(); }
};

inline constexpr std::array all_datatypes{
    DataType{"float", 4},  DataType{"int8", 1},  DataType{"int16", 2},         DataType{"int32", 4},
    DataType{"int64", 8},  DataType{"uint8", 1}, DataType{"uint16", 2},        DataType{"uint32", 4},
    DataType{"uint64", 8}, DataType{"char", 1},  DataType{"double", 8, false},
};

enum class CacheMode : std::uint8_t { cold, hot };
enum class Metric : std::uint8_t { bandwidth, latency, issue };
enum class MemoryType : std::uint8_t { automatic, dram, hbm, gpu };
enum class Pages : std::uint8_t { automatic, small, huge };

template <>
inline constexpr auto names_of<CacheMode> = std::to_array<std::string_view>({"cold", "hot"});
template <>
inline constexpr auto names_of<Metric> = std::to_array<std::string_view>({"bw", "lat", "issue"});
template <>
inline constexpr auto names_of<MemoryType> = std::to_array<std::string_view>({"auto", "dram", "hbm", "gpu"});
template <>
inline constexpr auto names_of<Pages> = std::to_array<std::string_view>({"auto", "small", "huge"});

}  // namespace xferbench
