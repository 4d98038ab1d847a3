#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "perftest/plan/engine_kind.hpp"
#include "perftest/plan/warning.hpp"
#include "utils/machine/machine.hpp"
#include "utils/machine/timer.hpp"

namespace xferbench {

struct Host {
  Machine machine;
  Timer timer;
  std::vector<std::string> kernels;                  // those that its CPU can run
  std::map<EngineId, std::string> engine_obstacles;  // why it cannot run an engine
  std::uint64_t shared_window_bytes = UINT64_MAX;    // for MPI windows that its PEs share
  std::string rdma_port;                             // one that is active
  std::vector<Warning> warnings;                     // of doctor's cheap checks
};

inline constexpr std::string_view tcp_transport = "TCP";

// How MPI serves windows. What it does not tell is empty.
struct OneSided {
  std::string component;
  std::string transport;  // between hosts
  // Open MPI 4's rdma component overwrites its own memory in a 64-bit compare-swap within a host.
  bool crashes_on_wide_swaps = false;
};

// The hosts of one launch, and which PE runs where.
struct Cluster {
  std::vector<Host> hosts;
  std::vector<int> host_of_pe;
  std::string mpi_library;
  bool is_modelled = false;  // so that none of its figures is a measurement
  bool mpi_serves_threads = true;
  std::optional<OneSided> one_sided;  // absent where no window was tried, or none was given

  [[nodiscard]] std::vector<std::string> warnings() const {
    std::vector<std::string> all;
    for (const Host& host : hosts) {
      for (const Warning& one : host.warnings)
        all.push_back(hosts.size() > 1 ? one.text + " (on " + host.machine.host + ")" : one.text);
    }
    return all;
  }

  [[nodiscard]] int pes() const { return static_cast<int>(host_of_pe.size()); }
  [[nodiscard]] const Host& host_of(int pe) const { return hosts[host_of_pe[pe]]; }
  [[nodiscard]] const Machine& machine_of(int pe) const { return host_of(pe).machine; }
};

}  // namespace xferbench
