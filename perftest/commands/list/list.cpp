#include <memory>

#include "perftest/commands/flows/scheme.hpp"
#include "perftest/commands/values.hpp"
#include "perftest/engine/kinds.hpp"
#include "perftest/record/json.hpp"
#include "perftest/report/table.hpp"

namespace xferbench {
namespace {

Json entry(std::string_view name, std::string_view summary, const std::string& obstacle = "") {
  return {{key::name, name},
          {key::available, obstacle.empty()},
          {key::reason, obstacle.empty() ? Json() : Json(obstacle)},
          {key::summary, summary}};
}

Json catalogue(std::span<const Kernel> kernels) {
  Json json;
  for (const Test& test : all_tests) json[key::tests].push_back(entry(test.name, test.summary));
  for (const DataType& type : all_datatypes)
    json[key::datatypes].push_back(entry(type.name, count_of(type.bytes, "byte")));
  for (const Kernel& kernel : kernels) {
    json[key::kernels].push_back(
        entry(kernel.name, kernel.summary,
              kernel.available() ? "" : fmt::format("this CPU lacks {}", kernel.needs)));
  }
  for (const Kernel& kernel : gpu_kernels())
    json[key::gpu_kernels].push_back(entry(kernel.name, kernel.summary));
  for (const EngineKind& engine : all_engines) {
    json[key::engines].push_back(entry(engine.name, engine.summary, obstacle_to(engine)));
  }
  for (const Strategy& strategy : all_strategies)
    json[key::strategies].push_back(entry(strategy.name, strategy.summary,
                                          strategy.engine ? obstacle_to(engine_of(*strategy.engine)) : ""));
  for (const FlowPattern& pattern : all_patterns())
    json[key::patterns].push_back(entry(pattern.name, pattern.summary));
  return json;
}

std::string section(std::string_view title, const Json& entries) {
  Table table({{"", to_the_left}, {"", to_the_left}, {"", to_the_left}});
  for (const Json& one : entries) {
    table.add_row({text_at(one, key::name), text_at(one, key::summary),
                   one[key::available] ? "" : "unavailable: " + one[key::reason].get<std::string>()});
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
                : join({section("Tests (-t)", json[key::tests]),
                        section("Data types (-d)", json[key::datatypes]),
                        section("Kernels (--kernel; auto picks the fastest by trial)", json[key::kernels]),
                        section("Kernels of the cuda engine", json[key::gpu_kernels]),
                        section("Engines (--engine)", json[key::engines]),
                        section("Strategies (distribute --strategy)", json[key::strategies]),
                        section("Patterns (flows --pattern)", json[key::patterns])},
                       "\n"));
        return ExitStatus::done;
      }};
}

}  // namespace xferbench
