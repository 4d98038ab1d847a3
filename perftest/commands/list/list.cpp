#include <memory>

#include "perftest/commands/flows/scheme.hpp"
#include "perftest/commands/values.hpp"
#include "perftest/engine/kinds.hpp"
#include "perftest/record/json.hpp"
#include "perftest/report/table.hpp"

namespace xferbench {
namespace {

Json entry(std::string_view name, std::string_view summary, const std::string& obstacle = "") {
  return {{"name", name},
          {"available", obstacle.empty()},
          {"reason", obstacle.empty() ? Json() : Json(obstacle)},
          {"summary", summary}};
}

Json catalogue(std::span<const Kernel> kernels) {
  Json json;
  for (const Test& test : all_tests) json["tests"].push_back(entry(test.name, test.summary));
  for (const DataType& type : all_datatypes)
    json["datatypes"].push_back(entry(type.name, count_of(type.bytes, "byte")));
  for (const Kernel& kernel : kernels) {
    json["kernels"].push_back(
        entry(kernel.name, kernel.summary,
              kernel.available() ? "" : fmt::format("this CPU lacks {}", kernel.needs)));
  }
  for (const Kernel& kernel : gpu_kernels())
    json["gpu_kernels"].push_back(entry(kernel.name, kernel.summary));
  for (const EngineKind& engine : all_engines()) {
    json["engines"].push_back(
        entry(engine.name, engine.summary, engine.obstacle == nullptr ? "" : engine.obstacle()));
  }
  for (const Strategy& strategy : all_strategies)
    json["strategies"].push_back(
        entry(strategy.name, strategy.summary, strategy.name == "sdma" ? sdma_obstacle() : ""));
  for (const FlowPattern& pattern : all_patterns())
    json["patterns"].push_back(entry(pattern.name, pattern.summary));
  return json;
}

std::string section(std::string_view title, const Json& entries) {
  Table table({{"", to_the_left}, {"", to_the_left}, {"", to_the_left}});
  for (const Json& one : entries) {
    table.add_row({text_at(one, "name"), text_at(one, "summary"),
                   one["available"] ? "" : "unavailable: " + one["reason"].get<std::string>()});
  }
  return fmt::format("{}\n{}", title, table.text());
}

}  // namespace

Command list_command(std::span<const Kernel> kernels) {
  const auto as_json = std::make_shared<bool>(false);
  return {
      "list",
      "Which tests, types, kernels and engines run here, and why not the others?",
      {{"Output", {json_option(*as_json)}}},
      {"xferbench list", "xferbench list --json"},
      [as_json, kernels](const Invocation& invocation) {
        const Json json = catalogue(kernels);
        invocation.console.print(
            *as_json
                ? json_text(json) + "\n"
                : join({section("Tests (-t)", json["tests"]), section("Data types (-d)", json["datatypes"]),
                        section("Kernels (--kernel; auto picks the fastest by trial)", json["kernels"]),
                        section("Kernels of the cuda engine", json["gpu_kernels"]),
                        section("Engines (--engine)", json["engines"]),
                        section("Strategies (distribute --strategy)", json["strategies"]),
                        section("Patterns (flows --pattern)", json["patterns"])},
                       "\n"));
        return ExitStatus::done;
      }};
}

}  // namespace xferbench
