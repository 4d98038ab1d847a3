#pragma once

#include "perftest/analysis/ladder.hpp"
#include "perftest/analysis/load_curve.hpp"
#include "perftest/commands/survey/gpu_figures.hpp"

// What a survey has measured, by what it means.

namespace xferbench {

// By "read", "write", "copy" and "triad".
using Rates = std::map<std::string, Figure>;

// Some cores that get this share of what something could give have filled it.
inline constexpr double full_share = 0.9;

// A core, a last-level cache, a node or one direction of a socket link, measured so that it is the limit.
struct MeasuredPart {
  std::vector<int> ids;    // its CPUs, its node, or the sockets in the order in which data passes them
  std::string likeness;    // parts that have the same, and about as many cores, are held against each other
  Figure read;             // in GB/s; for a core, as a share of the median of its kind
  std::vector<int> cpus;   // that read
  std::vector<int> nodes;  // that were read
  int cpu_node = 0;        // of the first of those CPUs
  std::size_t own_cores = 0;                      // of those, on that node
  std::vector<const RecordedPoint*> points = {};  // that measured it
  std::optional<Figure> usual = {};
  bool is_slow = false;

  [[nodiscard]] double share() const { return read.value / usual.value_or(read).value; }
  [[nodiscard]] double shortfall() const { return usual.value_or(read).value - read.value; }
};

struct MemoryFigures {
  MemoryKind kind = MemoryKind::dram;
  std::uint64_t cores = 0;
  Rates one_core;
  Rates all_cores;
  std::map<std::uint64_t, Figure> copy_by_cores;  // of one node
};

struct SurveyFigures {
  std::vector<MemoryFigures> memories;  // as surveyed_kinds() has them
  Ladder ladder;
  std::vector<LoadCurve> curves;
  std::vector<std::pair<std::string, Figure>> engines;
  const RecordedPoint* fan_out = nullptr;
  std::vector<MeasuredPart> cores;
  std::vector<MeasuredPart> caches;
  std::vector<MeasuredPart> cache_pairs;  // neighbours that read at once
  std::vector<MeasuredPart> nodes;
  std::vector<MeasuredPart> links;
  GpuFigures gpus;
  bool has_late_cores = false;

  // The caches that share one link to the memory, as two do on a Zen 2. Most stand alone.
  [[nodiscard]] std::vector<std::vector<const MeasuredPart*>> caches_by_link() const;

  // From the first CPU node to its own memory of the first kind. Null if it was not measured.
  [[nodiscard]] const LoadCurve* own_curve(const Machine& machine) const;
  [[nodiscard]] std::optional<Figure> idle_latency(const Machine& machine) const;
  [[nodiscard]] std::optional<Figure> loaded_latency(const Machine& machine) const;
};

SurveyFigures figures_of_survey(const Record& record, const Machine& machine);

// Whether a CPU node has several last-level caches. One that is a whole node's cannot be measured apart from
// it.
bool has_chiplets(const Machine& machine);

inline const char* kind_text(MemoryKind kind) {
  return kind == MemoryKind::hbm ? "HBM" : kind == MemoryKind::dram ? "DRAM" : "Other memory";
}

// STREAM counts a copy's bytes as they are read and again as they are written.
inline Figure as_stream_counts(const Figure& copy) {
  return copy.times(2);
}

}  // namespace xferbench
