#include <memory>

#include "perftest/commands/shared_options.hpp"
#include "perftest/commands/topo/topology_text.hpp"
#include "perftest/commands/values.hpp"
#include "perftest/launch/census.hpp"
#include "perftest/record/json.hpp"
#include "perftest/record/machine_json.hpp"
#include "utils/machine/memory_kinds.hpp"
#include "utils/machine/topology.hpp"

namespace xferbench {

Command topo_command() {
  const auto request = std::make_shared<Request>();
  return {"topo",
          "What is in this machine?",
          {{"Options",
            {topology_option(request->topology_file), hbm_nodes_option(request->options.placement.hbm_nodes),
             flag_option("-v,--verbose", "A row for every node and every distance, however many there are.",
                         request->verbose),
             json_option(request->json)}}},
          {"xferbench topo", "xferbench topo --topology machine.xml --json"},
          [request](const Invocation& invocation) {
            const Topology topology = request->topology_file ? Topology::from_xml(*request->topology_file)
                                                             : Topology::of_this_host();
            Machine machine = topology.snapshot(topology.allowed_cpus());
            classify_memory(machine, request->options.placement.hbm_nodes);
            if (!request->topology_file) machine.gpus = gpus_of_this_host();
            Json json = machine_json(machine);
            json.emplace(key::gpus, Json::array());
            invocation.console.print(request->json ? json_text(json) + "\n"
                                                   : topology_text(machine, request->verbose));
            return ExitStatus::done;
          }};
}

}  // namespace xferbench
