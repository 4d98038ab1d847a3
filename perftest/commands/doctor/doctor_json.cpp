#include <set>

#include "perftest/commands/doctor/doctor.hpp"
#include "perftest/record/host_json.hpp"
#include "perftest/record/machine_json.hpp"
#include "perftest/record/record.hpp"

namespace xferbench {
namespace {

Json link_json(const PciFunction& function) {
  return {{key::address, function.address},
          {"gen", function.current.gen},
          {"width", function.current.width},
          {key::gb_per_s, function.current.gb_per_s()}};
}

Json node_json(int node) {
  return node < 0 ? Json() : Json(node);
}

Json device_json(const PciTree& tree, const PciFunction& device) {
  Json hops = Json::array();
  for (const PciFunction* hop : tree.hops_of(device)) hops.push_back(link_json(*hop));
  const PciFunction* narrowest = tree.narrowest_hop(device);
  Json json{{key::address, device.address},
            {key::kind, name_of(device.kind())},
            {key::driver, text_or_null(device.driver)},
            {key::node, node_json(device.node)},
            {key::cpus, text_or_null(device.cpus)},
            {"hops", std::move(hops)},
            {"narrowest", narrowest == nullptr ? Json() : link_json(*narrowest)}};
  if (device.kind() != DeviceKind::gpu) return json;
  // Appended directly: looking each key up would take quadratic time.
  Json::object_t distances;
  for (const PciFunction* nic : tree.of_kind(DeviceKind::nic))
    distances.emplace_back(nic->address, pci_distance(tree, device, *nic));
  json["nic_distances"] = std::move(distances);
  return json;
}

}  // namespace

Json examination_json(const Examination& examination) {
  const PciTree& tree = examination.tree;
  Json json{{key::format, record_format}, {key::kind, "doctor"}};
  for (const Key list : {key::findings, key::pcie, key::devices, key::interfaces}) json[list] = Json::array();
  json[key::findings] = findings_json(examination.findings);
  json[key::memory] = peak_json(examination.memory);
  json[key::machine][key::identity] = identity_json(examination.identity);
  std::set<std::string> occupied;  // an empty port may report a link all the same
  for (const auto& entry : tree.functions()) occupied.insert(entry.second.parent);
  for (const auto& [address, function] : tree.functions()) {
    if (function.current.is_up() && !function.is_virtual &&
        (function.role != PciRole::port || occupied.contains(address)))
      json[key::pcie].push_back(link_json(function));
    if (function.kind() != DeviceKind::other) json[key::devices].push_back(device_json(tree, function));
  }
  for (const Interface& one : examination.interfaces) {
    json[key::interfaces].push_back({{key::name, text_or_null(one.name)},
                                     {key::driver, text_or_null(one.driver)},
                                     {key::address, text_or_null(one.address)},
                                     {key::node, node_json(one.node)},
                                     {"rdma_port", text_or_null(one.rdma_port)},
                                     {"state", one.state},
                                     {"gbit_per_s", one.gbit_per_s > 0 ? Json(one.gbit_per_s) : Json()}});
  }
  return json;
}

}  // namespace xferbench
