#include "perftest/analysis/facts.hpp"

#include <fmt/format.h>

#include <set>

#include "perftest/record/keys.hpp"
#include "perftest/record/steering.hpp"
#include "utils/finding.hpp"
#include "utils/text.hpp"

namespace xferbench {
namespace {

void add_warnings(const Json& record, const Json& machine, HostFacts& facts) {
  const auto add = [&](const Json& one) {
    facts["warning of " + text_at(one, key::check)] = {text_at(one, key::message), true};
  };
  const bool has_one_host = member(record, key::hosts).size() <= 1;
  for (const Json& warning : member(record, key::host_warnings)) {
    if (has_one_host || member(warning, key::host) == member(machine, key::host)) add(warning);
  }
  for (const Json& finding : member(record, key::doctor)) {
    if (value_named<Severity>(text_at(finding, key::severity)) >= Severity::warning) add(finding);
  }
}

}  // namespace

std::string label_fact(const std::string& key) {
  return "label " + printable(key);
}

HostFacts facts_of(const Record& record, const Json& machine) {
  const Json& software = record.launch->software;
  const Json& dimms = member(record.head, key::memory);
  double bytes = 0;
  for (const Json& node : member(machine, key::nodes))
    bytes += member(node, key::bytes).is_number() ? node[key::bytes].get<double>() : 0;
  const std::map<std::string, std::string> texts{
      {"CPU model", text_at(machine, key::cpu_model)},
      {"cores", text_at(machine, key::cores)},
      {"threads", text_at(machine, key::threads)},
      {"system", text_at(machine, key::os)},
      {"BIOS", text_at(member(machine, key::identity), key::bios)},
      {"microcode", text_at(member(machine, key::identity), key::microcode)},
      {"memory", bytes > 0 ? fmt::format("{:.0f} GiB", bytes / (1 << 30)) : ""},
      {"DIMMs", text_at(dimms, key::dimms)},
      {"memory channels", text_at(dimms, key::channels)},
      {"MT/s", text_at(dimms, key::mt_per_s)},
      {"MPI", text_at(software, key::mpi)},
      {"compiler", text_at(software, key::compiler)},
      {"xferbench", text_at(software, key::xferbench)},
      {"build", text_at(software, key::build)},
      {"page_bytes", text_at(record.head, key::page_bytes)}};
  HostFacts facts;
  for (const auto& [name, text] : texts) facts[name] = {text};
  for (const auto& [key, value] : record.launch->labels) facts[label_fact(key)] = {printable(value)};
  for (const auto& [name, value] : steering_among(record.launch->environment))
    facts[printable(name)] = {printable(value)};
  add_warnings(record.head, machine, facts);
  std::erase_if(facts, [](const auto& fact) { return fact.second.text.empty(); });
  return facts;
}

std::optional<HostGpus> gpus_of(const Record& record, const Json& machine) {
  const Json& gpus = member(machine, key::gpus);
  if (gpus.empty() && member(record.head, key::every_gpu) != true) return std::nullopt;
  HostGpus found{.model = text_at(machine, key::gpu_model), .count = gpus.size()};
  for (const Json& gpu : gpus) {
    if (gpu.contains(key::peers))
      found.unreached_pairs += gpus.size() - std::min(gpus.size(), member(gpu, key::peers).size() + 1);
  }
  // Where a record does not list the peers, its matrix has skipped their routes.
  std::set<std::pair<int, int>> skipped;
  for (const RecordedPoint& point : record.points) {
    if (point.status != Status::skipped || gpus.empty() || gpus.front().contains(key::peers)) continue;
    for (const RecordedFlow& flow : point.flows) {
      const auto from = flow.id(key::src_gpu);
      const auto to = flow.id(key::dst_gpu);
      if (from && to && from != to) skipped.emplace(*from, *to);
    }
  }
  found.unreached_pairs += skipped.size();
  for (const Json& problem : member(record.head, key::problems)) {
    if (found.problem.empty() && problem.contains(key::gpus)) found.problem = text_at(problem, key::message);
  }
  return found;
}

std::string hardware_of(const Json& machine, bool with_gpus) {
  std::map<std::string, std::size_t> nodes;
  for (const Json& node : member(machine, key::nodes)) ++nodes[text_at(node, key::kind)];
  std::string text = with_gpus ? model_of(machine) : text_at(machine, key::cpu_model);
  if (machine.contains(key::cores))
    text += fmt::format(", {} core{}", text_at(machine, key::cores), machine[key::cores] == 1 ? "" : "s");
  for (const auto& [kind, count] : nodes) text += ", " + count_of(count, kind + " node");
  return text;
}

std::string compared_value(const HostFacts& facts, const std::string& name) {
  const auto found = facts.find(name);
  return found == facts.end() ? "" : found->second.is_warning ? name : found->second.text;
}

}  // namespace xferbench
