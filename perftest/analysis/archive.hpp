#pragma once

#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "perftest/analysis/facts.hpp"
#include "perftest/analysis/host_parts.hpp"
#include "perftest/record/stored.hpp"

namespace xferbench {

// Thousands of records, in little memory: what their points have in common is kept once.

struct ArchivedPoint : Configuration {
  std::vector<HostPart> parts;
  std::string sweep_key;  // equal for points that differ only in size; empty unless hosts are compared
  bool is_of_gpus = false;
  bool is_link = false;  // a flow of `--pattern pairs` between two hosts, in whichever turn
};

// One launch's figure of an archived point.
struct ArchivedFigure {
  std::uint32_t archived = 0;
  std::uint32_t peer = 0;  // of a link, the host that receives
  double figure = 0;       // 0 if the point failed
  double reference = 0;
  std::uint32_t reference_version = 0;
};

// What one command measured on one host. The launches of --repeat are one run, since one bad night hits them
// all.
struct HostRun {
  std::uint32_t host = 0;
  std::string launch;  // the first
  std::string started;
  std::string hardware;
  std::string cpu_hardware;  // the same without its GPUs
  std::optional<HostGpus> gpus;
  HostFacts facts;
  std::vector<ArchivedFigure> readings;
};

struct Archive {
  std::vector<std::string> hosts;
  std::vector<ArchivedPoint> points;
  std::vector<HostRun> runs;  // oldest first
};

class ArchiveBuilder {
 public:
  // With `each_flow`, the flows of a point are archived beside its total.
  explicit ArchiveBuilder(bool each_flow) : each_flow_(each_flow) {}

  // Changes nothing, and so may run on any thread. What it returns adds the record if that counts.
  RecordSink extract(const Record& record);
  Archive finish();

 private:
  struct Extract;
  void add(Extract& extract, const std::string& command_id);
  std::uint32_t number_of(const std::string& host);

  bool each_flow_;
  Archive archive_;
  std::unordered_map<std::string, std::uint32_t> point_numbers_;
  std::unordered_map<std::string, std::uint32_t> host_numbers_;
  std::unordered_set<std::size_t> fingerprints_;
  std::vector<std::pair<std::string, HostRun>> by_record_;  // each with its command's id
};

}  // namespace xferbench
