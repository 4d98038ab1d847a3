#include "perftest/plan/description.hpp"

#include <cmath>
#include <iterator>
#include <set>

#include "perftest/plan/gpu_choice.hpp"
#include "perftest/plan/stream.hpp"
#include "utils/lists.hpp"
#include "utils/text.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

using Fields = std::vector<Field>;

Json unless_zero(std::uint64_t value) {
  return value == 0 ? Json() : Json(value);
}

Json id_or_null(std::optional<int> value) {
  return value ? Json(*value) : Json();
}

void append(Fields& fields, Fields more) {
  std::move(more.begin(), more.end(), std::back_inserter(fields));
}

int cpu_of(const Point& point, int pe) {
  return point.placement->locations[pe].cpus.front();
}

Fields common_fields(const Point& point, const Plan& plan) {
  using Role = FieldRole;
  const Placement& placement = *point.placement;
  const EngineKind& engine = point.engine();
  Fields fields{{key::size_bytes, Role::point, point.size_bytes},
                {key::blocks, Role::point, point.blocks},
                {key::engine, Role::setting, point.uses_engine() ? Json(engine.name) : Json()},
                {key::kernel, Role::setting, point.kernel_name()},
                {key::pes, point.kind == PointKind::flows ? Role::point : Role::setting, placement.pes()},
                {key::memory_type, Role::setting, placement.memory_type},
                {key::unit, Role::detail, point.unit().name}};
  if (const Kernel* kernel = point.kernel; kernel != nullptr && kernel->is_users())
    fields.push_back({key::kernel_library, Role::detail,
                      Json{{key::path, kernel->library_path}, {key::hash, kernel->library_hash}}});
  if (!placement.step.empty()) fields.push_back({key::step, Role::series, placement.step});
  if (const std::uint64_t bytes = std::max(point.caches.bytes, point.chase.cache_bytes); bytes > 0)
    fields.push_back({key::cache_bytes, Role::detail, bytes});
  if (engine.is_library())
    fields.push_back({key::mpi_threads, Role::detail, placement.is_funneled ? "funneled" : "multiple"});
  if (engine.has_rings())
    append(fields,
           {{key::copied_by, Role::detail, engine.has_helpers() ? "CPU helper cores" : "the SDMA device"},
            {key::queue_depth, Role::setting, plan.queue_depth}});
  if (engine.has_helpers()) {
    const Flow& helped = placement.flows[placement.flows_of(placement.links.front().pe).front()];
    fields.push_back({key::helpers, Role::setting,
                      point.helper_cpus(placement.profiled_flow ? placement.profiled() : helped).size()});
  }
  return fields;
}

// The lines that one PE goes round, at the ends that it touches.
std::uint64_t working_set_bytes(const Point& point) {
  const Layout slots = point.layout();
  const std::vector<Flow>& flows = point.placement->flows;
  if (std::none_of(flows.begin(), flows.end(),
                   [](const Flow& flow) { return traits_of(flow.operation).copies; }))
    return slots.walked_bytes();
  return slots.walked_bytes() +
         (point.is_shuffled() ? point.blocks * slots.stride_bytes : slots.walked_bytes());
}

Fields method_fields(const Point& point) {
  using Role = FieldRole;
  return {{key::datatype, Role::series, point.datatype->name, point.depends_on(DependsOn::datatype)},
          {key::metric, Role::series, name_of(point.metric)},
          {key::cache, Role::series, name_of(point.cache)},
          {key::batch, Role::setting, point.batch},
          {key::ub_kib, Role::setting, point.ub_kib, point.depends_on(DependsOn::ub_size)},
          {key::working_set_bytes, Role::detail, working_set_bytes(point)}};
}

Fields transfer_fields(const Point& point, const Plan& plan) {
  using Role = FieldRole;
  const Placement& placement = *point.placement;
  const Shape& shape = point.shape;
  Fields fields{{key::test, Role::series, point.test->name}};
  append(fields, method_fields(point));
  append(fields, common_fields(point, plan));
  if (is_strided(point.test->operation))
    append(fields, {{key::stride, Role::series, shape.step_bytes / point.datatype->bytes},
                    {key::run, Role::series, shape.run_bytes / point.datatype->bytes}});
  if (shape.source_offset + shape.destination_offset > 0)
    append(fields, {{key::source_offset, Role::series, shape.source_offset},
                    {key::destination_offset, Role::series, shape.destination_offset}});
  const Flow& first = placement.flows.front();
  const auto end = [&](Arena arena) { return describe_end(plan.cluster, placement, first, arena); };
  fields.push_back({key::route, point.route_role,
                    first.gpu ? fmt::format("by GPU {}, {} to {}", first.gpu->index, end(Arena::source),
                                            end(Arena::destination))
                              : route_name(placement.locations[first.pe].cpu_node,
                                           placement.source_node(first), placement.destination_node(first))});
  if (point.kind != PointKind::atomic) return fields;
  const bool contends = placement.flows.size() > 1;
  append(fields, {{key::sharing, Role::series, contends ? Json("one word") : Json()},
                  {key::contend, Role::detail, contends},
                  {key::atomic_instructions, Role::detail,
                   point.engine().runs_kernels ? Json(atomic_instructions()) : Json()}});
  return fields;
}

Json gpu_fields(const Point& point, const Flow& flow, const Cluster& cluster) {
  const Placement& placement = *point.placement;
  const Gpu& gpu = gpu_of(cluster, flow);
  Json fields{{key::gpu, gpu.index},
              {key::engine, flow.engine->name},
              {key::over_pcie, false},
              {key::last_level_caches, 0}};
  for (const auto& [arena, key] :
       {std::pair(Arena::source, key::src_gpu), std::pair(Arena::destination, key::dst_gpu)}) {
    fields[key] = nullptr;
    if (!flow.end(arena)) continue;
    const Place place = placement.place_of(flow, arena);
    fields[key] = id_or_null(place.as_gpu());
    if (place.is_gpu ? place.id != gpu.index && !contains(gpu.linked_peers, place.id)
                     : !gpu.is_linked_to_host)
      fields[key::over_pcie] = true;
  }
  if (flow.size_bytes > 0) fields[key::transfer_bytes] = flow.size_bytes;
  if (flow.kernel != nullptr && flow.engine->runs_kernels) fields[key::kernel] = flow.kernel->name;
  fields[key::multiprocessors] =
      flow.engine->runs_kernels ? Json(flow.gpu.value().lanes(point.blocks_of(flow))) : Json();
  return fields;
}

Fields scheme_fields(const Point& point, const Plan& plan) {
  using Role = FieldRole;
  const Scheme& scheme = *point.scheme;
  Fields fields{{key::test, Role::series, "flows"},
                {key::pattern, Role::series, scheme.pattern},
                {key::flows, Role::series, scheme.listed.empty() ? Json() : Json(scheme.listed)}};
  append(fields, method_fields(point));
  append(fields, {{key::sharing, Role::series, scheme.same_lines ? Json("same lines") : Json()},
                  {key::least_transfers, Role::setting, unless_zero(point.set_transfers.value_or(0))}});
  append(fields, common_fields(point, plan));
  if (point.soak_seconds > 0) fields.push_back({key::soak_length_seconds, Role::setting, point.soak_seconds});
  fields.push_back({key::turn, Role::point, unless_zero(scheme.turn)});
  return fields;
}

Fields latency_fields(const Point& point, const Plan& plan) {
  using Role = FieldRole;
  Fields fields{{key::test, Role::series, "latency"},
                {key::mode, Role::series, name_of(point.kind)},
                {key::metric, Role::detail, name_of(Metric::latency)},
                {key::datatype, Role::detail, point.datatype->name},
                {key::working_set_bytes, Role::detail, point.size_bytes}};
  if (point.kind == PointKind::pairs) {
    append(fields,
           {{key::cores, Role::point, fmt::format("CPUs {} and {}", cpu_of(point, 0), cpu_of(point, 1))},
            {key::cpu, Role::detail, cpu_of(point, 0)},
            {key::peer_cpu, Role::detail, cpu_of(point, 1)},
            {key::relation, Role::detail, point.relation}});
  } else {
    const Kernel* reader = point.chase.reader;
    append(fields, {{key::route, Role::point, chase_route(point)},
                    {key::read_kernel, Role::detail, reader == nullptr ? Json() : Json(reader->name)}});
  }
  if (const Flow& flow = point.placement->flows.front(); point.kind == PointKind::ladder)
    fields.push_back({key::claimed_caches, Role::detail,
                      flow.gpu ? claimed_caches(gpu_of(plan.cluster, flow))
                               : plan.cluster.machine_of(0).cache_bytes_by_level({cpu_of(point, 0)})});
  if (const auto& [mix, percent, burst_bytes] = point.traffic; point.kind == PointKind::load) {
    append(fields, {{key::mix, Role::series, mix.name()},
                    {key::mix_reads, Role::detail, mix.reads},
                    {key::mix_writes, Role::detail, mix.writes},
                    {key::load_percent, Role::point,
                     percent == std::floor(percent) ? Json(static_cast<int>(percent)) : Json(percent)}});
  }
  append(fields, common_fields(point, plan));
  return fields;
}

Fields distribution_fields(const Point& point, const Plan& plan) {
  using Role = FieldRole;
  const Distribution& how = point.distribution;
  Fields fields{{key::test, Role::series, "distribute"},
                {key::datatype, Role::detail, point.datatype->name},
                {key::strategy, Role::point, how.strategy->name},
                {key::passes, Role::series, how.passes},
                {key::work, Role::series, how.work},
                {key::tile_bytes, Role::setting, unless_zero(how.tile_bytes)},
                {key::buffers, Role::setting, unless_zero(how.buffers)},
                {key::fanout, Role::setting, unless_zero(how.fanout)},
                {key::copy_threads, Role::setting, unless_zero(how.copy_threads)},
                {key::memory_bytes, Role::detail, how.memory_bytes(point.size_bytes)},
                {key::reducer, Role::detail, plan.knows_its_cpu() ? Json(plan.reducer->name) : Json()}};
  append(fields, common_fields(point, plan));
  return fields;
}

}  // namespace

std::vector<Field> fields_of(const Point& point, const Plan& plan) {
  if (point.kind == PointKind::flows) return scheme_fields(point, plan);
  if (point.kind == PointKind::distribution) return distribution_fields(point, plan);
  return point.is_of_transfers() ? transfer_fields(point, plan) : latency_fields(point, plan);
}

Json fields_of_flow(const Point& point, std::size_t index, const Cluster& cluster) {
  const Placement& placement = *point.placement;
  const Flow& flow = placement.flows[index];
  const auto node_of = [&](Arena arena) {
    return flow.end(arena) ? id_or_null(placement.place_of(flow, arena).as_node()) : Json();
  };
  Json fields{{key::pe, flow.pe},
              {key::peer, flow.peer},
              {key::host, cluster.machine_of(flow.pe).host},
              {key::peer_host, cluster.machine_of(flow.peer).host},
              {key::cpu_node, placement.locations[flow.pe].cpu_node},
              {key::src_node, node_of(Arena::source)},
              {key::dst_node, node_of(Arena::destination)}};
  std::set<int> caches;
  for (const int cpu : point.copying_cpus(flow))
    caches.insert(cluster.machine_of(flow.pe).last_cache_of(cpu));
  fields[key::last_level_caches] = caches.size() - caches.count(-1);
  if (flow.gpu) fields.update(gpu_fields(point, flow, cluster));
  if (point.engine().has_helpers()) fields[key::helper_cpus] = point.helper_cpus(flow);
  if (!point.scheme) return fields;
  const FlowFacts& facts = point.scheme->flows[index];
  const std::vector<std::size_t>& alone = point.scheme->solos[facts.solo];
  fields.update(Json{{key::name, facts.name},
                     {key::from_pe, flow.source ? Json(flow.source->pe) : Json()},
                     {key::to_pe, flow.destination ? Json(flow.destination->pe) : Json()},
                     {key::blocks, flow.blocks},
                     {key::delivers, !feeds_relay(flow)},
                     {key::crosses_sockets, facts.crosses_sockets},
                     {key::shares_cores, facts.shares_cores},
                     {key::walk_bytes, point.layout_of(flow, facts.parts).walked_bytes()},
                     {key::alone_as, contains(alone, index) ? Json() : Json(alone.front() + 1)}});
  return fields;
}

std::string effective_identity(const Point& point, const Plan& plan, Key left_out) {
  std::string identity;
  for (const Field& field : fields_of(point, plan)) {
    if (field.has_effect && field.key != left_out) identity += field.value.dump() + ",";
  }
  return identity;
}

std::string chase_route(const Point& point) {
  const Placement& placement = *point.placement;
  if (const Flow& flow = placement.flows.front(); flow.gpu) {
    const Place place = placement.place_of(flow, Arena::source);
    return fmt::format("GPU {} to {} {}", flow.gpu->index, place.is_gpu ? "GPU" : "node", place.id);
  }
  return fmt::format("node {}'s cores to node {}", placement.locations.front().cpu_node,
                     placement.source_node(placement.flows.front()));
}

std::string label_of(const Point& point) {
  const std::string size = format_size(point.size_bytes);
  const Distribution& how = point.distribution;
  switch (point.kind) {
    case PointKind::transfer:
    case PointKind::atomic:
      return fmt::format("{} {}, {}", point.test->name, point.datatype->name, size);
    case PointKind::flows:
      return fmt::format("{}, {}, {}", point.scheme->pattern, count_of(point.scheme->flows.size(), "flow"),
                         size);
    case PointKind::ladder:
      return fmt::format("ladder, {}, {}", size, chase_route(point));
    case PointKind::load:
      return fmt::format("{:g}% {} load, {}", point.traffic.percent, point.traffic.mix.name(),
                         chase_route(point));
    case PointKind::pairs:
      return fmt::format("a line between CPUs {} and {}", cpu_of(point, 0), cpu_of(point, 1));
    case PointKind::distribution:
      break;
  }
  return engine_label(how.strategy->name) +
         (how.buffers == 0
              ? ""
              : fmt::format(", tile {}, {}", format_size(how.tile_bytes), count_of(how.buffers, "buffer")));
}

}  // namespace xferbench
