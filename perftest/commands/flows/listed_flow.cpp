#include "perftest/commands/flows/listed_flow.hpp"

#include <map>

#include "perftest/plan/axes.hpp"
#include "utils/error.hpp"
#include "utils/lists.hpp"
#include "utils/text.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

constexpr const char* flow_syntax =
    "Write cores=NODE, cpus=0-3+8 or gpu=N, then from=END, to=END and perhaps blocks=N, with commas between "
    "them. An END is a node, gpuN or none.";

std::map<std::string, std::string> values_by_key(std::string_view text) {
  const std::vector<std::string> keys{"cores", "cpus", "gpu", "from", "to", "blocks", "engine"};
  std::map<std::string, std::string> values;
  for (const std::string& part : split(text, ',')) {
    const auto sign = part.find('=');
    if (sign == std::string::npos) refuse("'{}' is not KEY=VALUE.\n{}", printable(part), flow_syntax);
    const std::string key = to_lower(trim(part.substr(0, sign)));
    if (!contains(keys, key)) refuse("unknown key '{}'.\n{}", printable(key), flow_syntax);
    if (!values.emplace(key, part.substr(sign + 1)).second)
      refuse("{}= comes twice.\nPut a space between two flows.", key);
  }
  return values;
}

int parse_node(const std::string& text) {
  return static_cast<int>(parse_integer(text, 0, 65535));
}

std::optional<Place> parse_end(const std::map<std::string, std::string>& values, const std::string& key) {
  if (!values.contains(key)) refuse("{}= is missing.\n{}", key, flow_syntax);
  const std::string word = to_lower(trim(values.at(key)));
  if (word == "none") return std::nullopt;
  return word.starts_with("gpu") ? Place::gpu(parse_node(word.substr(3))) : Place::node(parse_node(word));
}

}  // namespace

std::string ListedFlow::text() const {
  const auto end = [](std::optional<Place> place) {
    return place ? fmt::format("{}{}", place->is_gpu ? "gpu" : "", place->id) : "none";
  };
  return fmt::format("{},from={},to={}{}{}",
                     gpu        ? fmt::format("gpu={}", *gpu)
                     : cpu_node ? fmt::format("cores={}", *cpu_node)
                                : "cpus=" + join(split(format_ids(cpus), ','), "+"),
                     end(source), end(destination), blocks == 0 ? "" : fmt::format(",blocks={}", blocks),
                     engine == nullptr ? "" : fmt::format(",engine={}", engine->name));
}

ListedFlow parse_flow(std::string_view text) {
  const auto values = values_by_key(text);
  if (const std::size_t movers = values.count("cores") + values.count("cpus") + values.count("gpu");
      movers != 1)
    refuse("it needs one of cores=, cpus= and gpu=, and has {}.\n{}", movers == 0 ? "none" : "several",
           flow_syntax);
  ListedFlow flow{.source = parse_end(values, "from"), .destination = parse_end(values, "to")};
  if (!flow.source && !flow.destination)
    refuse("both its ends are none, so it would move nothing.\nGive from= or to= a memory node.");
  if (values.contains("gpu")) flow.gpu = parse_node(values.at("gpu"));
  if (!flow.gpu && (flow.source.value_or(Place()).is_gpu || flow.destination.value_or(Place()).is_gpu))
    refuse("cores cannot reach a GPU's memory.\nLet that GPU make the flow, with gpu=N.");
  if (values.contains("engine")) {
    flow.engine = engine_named(to_lower(trim(values.at("engine"))));
    if (!flow.gpu || flow.engine == nullptr || !flow.engine->uses_gpu())
      refuse("engine= is for a GPU's flow, and is cuda or cuda_copy.\nGive the cores' engine with --engine.");
  }
  if (values.contains("cores")) flow.cpu_node = parse_node(values.at("cores"));
  if (values.contains("cpus"))
    flow.cpus = without_repeats(parse_ids(join(split(values.at("cpus"), '+'), ",")));
  if (values.contains("blocks")) flow.blocks = parse_integer(values.at("blocks"), 1, most_blocks);
  return flow;
}

std::vector<ListedFlow> parse_flows(const std::vector<std::string>& words) {
  if (words.size() > most_flows)
    refuse("there are {} flows, and at most {} can run at once.\nJoin some with blocks=, or split the run.",
           words.size(), most_flows);
  std::vector<ListedFlow> flows;
  for (const std::string& word : words) {
    try {
      flows.push_back(parse_flow(word));
    } catch (const Error& error) {
      refuse("flow {} ({}): {}", flows.size() + 1, printable(word), error.what());
    }
  }
  return flows;
}

}  // namespace xferbench
