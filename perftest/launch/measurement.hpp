#pragma once

#include <functional>
#include <memory>
#include <span>

#include "perftest/launch/kernel_table.hpp"
#include "perftest/launch/launcher.hpp"
#include "perftest/measure/measurer.hpp"
#include "perftest/report/view.hpp"

namespace xferbench {

// An error of one PE that the others cannot hear of. Its exit makes the launcher end them.
class LoneError : public Error {
 public:
  using Error::Error;
};

// What sets one measuring command apart. They share everything else.
struct Measurement {
  std::string kind;
  KernelTable kernels;
  std::function<Plan(Options options, Cluster cluster, std::span<const Kernel> kernels)> plan;
  View view;

  // How many PEs to start, for a command that works that out. Every host is taken to be like the machine.
  std::function<int(const Machine& machine)> pes;
};

// Prints the plan, or launches the PEs, or is one of them.
ExitStatus run_measurement(const Measurement& measurement, const Request& request,
                           const Invocation& invocation);

// One PE's part, from the start of MPI to its end. Only PE 0 prints and saves, and only its status counts.
ExitStatus run_as_pe(const Measurement& measurement, Request request, const Assignment& assignment,
                     const Invocation& invocation);

// All the launches of one measuring command: its repeats, its rechecks against a baseline, and its reports.
// `check_folder` refuses a folder that a launch could not save into, and `start` runs one launch.
ExitStatus run_launches(const Request& request, const View& view, const Invocation& invocation,
                        const std::function<void(const fs::path&)>& check_folder,
                        const std::function<ExitStatus(const Assignment&, Console&)>& start);

}  // namespace xferbench
