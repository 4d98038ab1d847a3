#pragma once

#include <nlohmann/json.hpp>

#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include "perftest/plan/placement.hpp"
#include "utils/files.hpp"
#include "utils/machine/machine.hpp"

namespace xferbench {

// A machine as capacities that its cores and GPUs share, from a file in machines/. Rates are in bytes a
// second.
class MachineModel {
 public:
  // Refuses a file that lacks a key.
  static nlohmann::json read(const fs::path& file);
  // As a driver would describe them.
  static std::vector<Gpu> gpus_of(const nlohmann::json& description);

  MachineModel(nlohmann::json description, const Machine& machine);

  // What one core, multiprocessor or stream of copies asks for. Each of its payload's bytes is read from one
  // place, written to another, or both.
  struct Demand {
    int unit = 0;  // the CPU, or its number on its GPU
    std::optional<Place> source;
    std::optional<Place> destination;
    double weight = 1;        // by which its rate rises, against the others'
    double memory_bytes = 1;  // for each of the payload, since small transfers move whole lines
    double core_seconds =
        0;  // for each of those, beyond the core's own rate: of waiting, or less where a cache serves it
    double written_share = 1;  // of those bytes, since a triad writes half of what it reads
    std::optional<int> gpu;
    bool is_stream = false;
  };

  // Lets the faults begin whose `after_seconds` have passed. Returns whether any has.
  bool advance_to(double seconds);

  // Max-min fair: all rise evenly, each until something on its way is full.
  [[nodiscard]] std::vector<double> rates_of(const std::vector<Demand>& demands) const;

  // Of one read, beside that traffic.
  [[nodiscard]] double latency_seconds(int cpu, int node, const std::vector<Demand>& traffic = {},
                                       const std::vector<double>& rates = {}) const;
  [[nodiscard]] double gpu_latency_seconds(int gpu, Place place) const;

  [[nodiscard]] double link_seconds() const { return link_latency_seconds_; }

  [[nodiscard]] double core_rate() const { return core_rate_; }
  [[nodiscard]] double node_rate(int node) const { return capacity_of({Part::node, node, 0}); }

 private:
  // A GPU's links have a direction for their second number.
  enum class Part {
    core,
    node,
    link,
    cache_reads,
    cache_writes,
    multiprocessor,
    stream,
    gpu_memory,
    host_link,
    uplink,
    peer_link
  };
  enum Direction { outwards, inwards };
  using Resource = std::tuple<Part, int, int>;

  // What a byte of the payload takes of each.
  [[nodiscard]] std::map<Resource, double> way_of(const Demand& demand) const;
  [[nodiscard]] std::vector<Resource> gpu_way(int gpu, Place place, bool reads) const;
  [[nodiscard]] int socket_of(Place place) const;
  [[nodiscard]] double given(const char* pointer, double otherwise) const;
  [[nodiscard]] double capacity_of(const Resource& resource) const;
  [[nodiscard]] int cache_link_of(int cpu) const;
  [[nodiscard]] const nlohmann::json& memory_of(int node) const;

  nlohmann::json description_;
  const Machine& machine_;
  int caches_on_a_link_;
  double core_rate_;
  double link_latency_seconds_;
  double seconds_ = -1;
  std::map<Resource, double> factors_;  // of its faults
};

}  // namespace xferbench
