#include "perftest/record/planned.hpp"

#include <fmt/format.h>

#include "perftest/plan/caveats.hpp"
#include "perftest/plan/description.hpp"
#include "perftest/plan/pacing.hpp"
#include "perftest/plan/stage.hpp"
#include "perftest/record/keys.hpp"
#include "perftest/record/machine_json.hpp"
#include "perftest/record/writer.hpp"
#include "perftest/version.hpp"
#include "utils/error.hpp"
#include "utils/files.hpp"
#include "utils/machine/shared_memory.hpp"
#include "utils/text.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

Json host_json(const Host& host) {
  Json json = machine_json(host.machine);
  json[key::identity] = identity_json(host.machine.identity);
  json[key::timer] = host.timer.hz > 0 ? Json{{key::source, host.timer.source},
                                              {key::hz, host.timer.hz},
                                              {key::step_ticks, host.timer.step_ticks}}
                                       : Json();
  return json;
}

Json host_warnings_json(const Cluster& cluster) {
  Json all = Json::array();
  for (const Host& host : cluster.hosts) {
    for (const Warning& one : host.warnings)
      all.push_back(
          {{key::host, host.machine.host}, {key::check, one.mark}, {key::message, one.explanation()}});
  }
  return all;
}

// The version stays the same from commit to commit.
std::string build_id() {
  return fmt::format("{:016x}", std::hash<std::string>{}(read_system_bytes("/proc/self/exe").value_or("")));
}

}  // namespace

Json examined_host_json(const Plan& plan, const MachineIdentity& identity) {
  Json json = host_json(plan.cluster.host_of(plan.profiled_pe));
  json[key::identity] = identity_json(identity);
  return json;
}

Record start_record(std::string kind, Launch launch, const Plan& plan) {
  const Cluster& cluster = plan.cluster;
  Json head{{key::page_bytes, small_page_bytes()},
            {key::all_of, plan.all_of},
            {key::warnings, cluster.warnings()},
            {key::host_warnings, host_warnings_json(cluster)},
            {key::machine, host_json(cluster.host_of(plan.profiled_pe))}};
  if (cluster.is_modelled) head[key::modelled] = true;
  if (const auto& found = cluster.one_sided)
    head[key::one_sided] = {{key::component, text_or_null(found->component)},
                            {key::transport, text_or_null(found->transport)}};
  if (plan.uses(&EngineKind::uses_shmem) && fs::exists(built_with_shmem))
    head[key::shmem_library] = {{key::path, built_with_shmem}, {key::hash, hash_of_file(built_with_shmem)}};
  if (cluster.hosts.size() > 1) {
    for (const Host& host : cluster.hosts) head[key::hosts].push_back(host_json(host));
  }
  launch.software = {{key::xferbench, version},
                     {key::compiler, compiler},
                     {key::mpi, cluster.mpi_library},
                     {key::build, build_id()}};
  launch.machine = brief_machine(head[key::machine]);
  return {.kind = std::move(kind),
          .launch = std::make_shared<Launch>(std::move(launch)),
          .profiled_pe = plan.profiled_pe,
          .head = std::move(head)};
}

RecordedPoint planned_point(const Point& point, const Series& series, const Plan& plan, Record& record) {
  RecordedPoint recorded{.launch = record.launch, .reason = skip_reason(point)};
  recorded.unit = point.unit();
  Json no_effect = Json::array();
  for (Field& field : fields_of(point, plan)) {
    record.fields.add(field.role, field.key);
    if (!field.has_effect) no_effect.push_back(field.key);
    recorded.fields[field.key] = std::move(field.value);
  }
  recorded.fields.update(Json{{key::no_effect, std::move(no_effect)},
                              {key::series, series.path()},
                              {key::kernel_used, nullptr},
                              {key::pages, nullptr}});
  for (const auto& [axis, value] : series.variant.values) recorded.fields[key::variant][axis] = value;
  if (recorded.reason.empty()) {
    recorded.warnings = warnings_of(point, plan.cluster);
  } else {
    recorded.status = Status::skipped;
  }
  for (const Flow& flow : point.placement->timed_flows()) {
    RecordedFlow planned{.cpus = point.copying_cpus(flow)};
    planned.fields = fields_of_flow(point, recorded.flows.size(), plan.cluster);
    planned.fields[key::placement] = "unverified";
    recorded.flows.push_back(std::move(planned));
  }
  return recorded;
}

void require_readable_records(const Plan& plan) {
  constexpr double figures_bytes = 450;
  constexpr double sample_bytes = 19;
  constexpr double time_bytes = 5;   // a sample's round and pass
  constexpr double core_bytes = 12;  // its number and its ticks
  const double samples = most_samples(plan);
  const double secondary_samples =
      plan.sampling.samples ? std::min<double>(samples, planned_rounds) : samples;
  const auto cores_of = [](const Point& point) {
    std::size_t cores = 0;
    for (const Flow& flow : point.placement->timed_flows())
      cores += point.engine().uses_gpu() ? point.blocks
                                         : std::min<std::size_t>(point.blocks_of(flow), flow.cpus.size());
    return static_cast<double>(cores);
  };
  for (const Series& series : plan.series) {
    if (series.points.empty()) continue;
    const Point& last = *series.points.back();
    Record record;
    const std::size_t described = json_text(point_json(planned_point(last, series, plan, record)), -1).size();
    const auto sampled_flows = static_cast<double>(last.has_span() ? last.placement->flows.size() : 0);
    const double each =
        static_cast<double>(described) - 4 * cores_of(last) + time_bytes * samples +
        (1 + sampled_flows) * (figures_bytes + sample_bytes * samples) +
        sample_bytes * secondary_samples *
            (last.scheme ? sampled_flows + 2 : static_cast<double>(secondaries_of(last).size()));
    double bytes = 0;
    for (const auto& point : series.points) bytes += each + core_bytes * cores_of(*point);
    if (bytes <= input_limit_bytes) continue;
    refuse(
        "the record {}.json would take about {} for its {}, and xferbench reads files of up to {}.\nShorten "
        "a list, or split the run over several folders.",
        series.name, format_size(static_cast<std::uint64_t>(bytes)), count_of(series.points.size(), "point"),
        format_size(input_limit_bytes));
  }
}

}  // namespace xferbench
