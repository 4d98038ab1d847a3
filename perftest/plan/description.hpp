#pragma once

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <string>
#include <vector>

#include "perftest/plan/key.hpp"
#include "perftest/plan/plan.hpp"

namespace xferbench {

// A point's fields. Records, and so all readers, know a point by these alone.

using Json = nlohmann::ordered_json;

struct Field {
  Key key;
  FieldRole role;
  Json value;
  bool has_effect = true;  // false if no other value could change the figure
};

std::vector<Field> fields_of(const Point& point, const Plan& plan);
Json fields_of_flow(const Point& point, std::size_t index, const Cluster& cluster);

// Equal for equivalent points: those on one placement that run the same code on the same bytes.
std::string effective_identity(const Point& point, const Plan& plan, Key left_out = {});

// "put float, 4 KiB".
std::string label_of(const Point& point);

template <class Node>
std::string route_name(const Node& cores, const Node& source, const Node& destination) {
  return fmt::format("node {}'s cores, {} to {}", cores, source, destination);
}

// "node 0's cores to node 2".
std::string chase_route(const Point& point);

}  // namespace xferbench
