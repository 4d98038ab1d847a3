#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "perftest/plan/field_role.hpp"
#include "perftest/plan/point.hpp"
#include "perftest/plan/unit.hpp"
#include "perftest/plan/warning.hpp"
#include "perftest/record/json.hpp"
#include "utils/interval.hpp"
#include "utils/machine/machine.hpp"

namespace xferbench {

// A stored result, as every reader and every conclusion sees it. docs/formats.md describes its JSON.

inline constexpr int record_format = 1;

// Why a launch was made: as a command's only one, as one of its --repeat, or to measure suspects again.
enum class LaunchRole : std::uint8_t { measurement, repeat, recheck };
template <>
inline constexpr auto names_of<LaunchRole> = std::to_array<std::string_view>({"measurement", "repeat",
                                                                              "recheck"});

// One start of the PEs.
// NOLINTNEXTLINE(bugprone-exception-escape): Json's destructor allocates
struct Launch {
  std::string id;  // ids sort by their start
  std::string started;
  std::string command_id;  // the id of the first launch of its command; empty where a release did not say
  LaunchRole role = LaunchRole::measurement;
  std::vector<std::string> command;  // for people: no meaning is taken from it
  std::map<std::string, std::string>
      environment;  // the variables that acted as options, or steered libraries
  std::map<std::string, std::string> labels;
  Json software;
  Json machine;  // of the profiled PE: its host, cpu_model, os and timer

  // The first of its command.
  static Launch starting_now();
};

// A figure, and the samples that it comes from.
struct Sampled : Figure {
  std::vector<Draw> samples;
};

// What a point and each of its flows hold alike.
// NOLINTNEXTLINE(bugprone-exception-escape): Json's destructor allocates
struct Entry {
  Unit unit;
  Sampled figure;  // 0 unless it was measured
  // Bandwidths that were measured in the same rounds.
  std::map<Secondary, Sampled> secondary;
  // All other keys, those of later releases too.
  Json fields = Json::object();

  [[nodiscard]] const Json& at(Key key) const { return member(fields, key); }
  [[nodiscard]] std::string text(Key key) const { return text_of(at(key)); }
  [[nodiscard]] std::optional<double> number(Key key) const;
  // 0 where there is none.
  [[nodiscard]] std::uint64_t count(Key key) const;
  [[nodiscard]] std::optional<int> id(Key key) const;
  // Null where there is none.
  [[nodiscard]] const Sampled* find_secondary(Secondary which) const;
};

// An entry of a point's `transfers`.
// NOLINTNEXTLINE(bugprone-exception-escape): Json's destructor allocates
struct RecordedFlow : Entry {
  std::vector<int> cpus;
  std::vector<std::uint64_t> core_ticks;  // in its median sample

  [[nodiscard]] int pe() const { return id(key::pe).value_or(0); }
  [[nodiscard]] int peer() const { return id(key::peer).value_or(0); }
  // That took its blocks: of the CPU, or multiprocessors or streams of a GPU.
  [[nodiscard]] std::size_t cores() const { return id(key::gpu) ? core_ticks.size() : cpus.size(); }
  [[nodiscard]] int cpu_node() const { return id(key::cpu_node).value_or(0); }
  [[nodiscard]] std::optional<int> source_node() const { return id(key::src_node); }
  [[nodiscard]] std::optional<int> destination_node() const { return id(key::dst_node); }
};

// NOLINTNEXTLINE(bugprone-exception-escape): Json's destructor allocates
struct RecordedPoint : Entry {
  std::shared_ptr<const Launch> launch;  // that measured it; not the record's where --resume kept it
  Status status = Status::planned;
  std::string reason;  // why it has no figure
  std::vector<Warning> warnings;
  std::vector<RecordedFlow> flows;

  [[nodiscard]] bool ok() const { return status == Status::ok; }
  [[nodiscard]] std::uint64_t size_bytes() const { return count(key::size_bytes); }
  [[nodiscard]] std::uint64_t blocks() const { return count(key::blocks); }
  [[nodiscard]] bool has_mark(std::string_view mark) const;
  // False if no other value of that field could change the figure.
  [[nodiscard]] bool depends_on(Key key) const;
  // The first of that PE, or else the first of all. It must have one.
  [[nodiscard]] const RecordedFlow& flow_of(int pe) const;
};

// The keys of a record's points, by role. Details are not listed.
class FieldRoles {
 public:
  void add(FieldRole role, Key key);
  void add(const FieldRoles& other);
  [[nodiscard]] const std::vector<std::string>& of(FieldRole role) const {
    return keys_.at(static_cast<std::size_t>(role));
  }
  // Those of the workload and the settings: all that can tell two points apart.
  [[nodiscard]] std::vector<std::string> axes() const;

 private:
  std::array<std::vector<std::string>, names_of<FieldRole>.size()> keys_;
};

// NOLINTNEXTLINE(bugprone-exception-escape): Json's destructor allocates
struct Record {
  std::string kind;  // the command that wrote it
  std::shared_ptr<const Launch> launch;
  int profiled_pe = 0;
  FieldRoles fields;
  std::vector<RecordedPoint> points;
  bool complete = true;  // false if a stop left points unmeasured
  // All other keys: the hosts, what a command knew before it measured, and what it concluded.
  Json head = Json::object();

  [[nodiscard]] bool is_modelled() const { return member(head, key::modelled) == true; }
  // The host of that name, or else the profiled PE's. See machine_from().
  [[nodiscard]] Machine machine(std::string_view host = "") const;
  [[nodiscard]] const Json& host_json(std::string_view host) const;
  [[nodiscard]] std::size_t host_count() const {
    return std::max<std::size_t>(member(head, key::hosts).size(), 1);
  }
};

// Refuses to judge a model's figures beside measured ones.
void require_one_kind_of_origin(bool one_is_modelled, bool other_is_modelled);

// Equal for entries that have the same values of those keys, in whatever order the keys come. A key that is
// null counts as a missing one.
std::string identity_of(const Entry& entry, std::vector<std::string> keys);

}  // namespace xferbench
