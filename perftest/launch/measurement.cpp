#include "perftest/launch/measurement.hpp"

#include "perftest/launch/baseline.hpp"
#include "perftest/launch/census.hpp"
#include "perftest/launch/stages.hpp"
#include "perftest/plan/gpu_choice.hpp"
#include "perftest/plan/routine_use.hpp"
#include "perftest/record/output_folder.hpp"
#include "perftest/record/planned.hpp"
#include "utils/text.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

// Places the PEs as mpirun would, on hosts that are all like the first.
void spread_over(const std::vector<std::string>& entries, Cluster& cluster) {
  const Host model = cluster.hosts.front();
  std::vector<std::string> slots;
  for (const std::string& entry : entries) {
    const std::vector<std::string> parts = split(entry, ':');
    slots.insert(slots.end(), parts.size() > 1 ? parse_integer(parts[1], 1, most_pes) : 1, parts[0]);
  }
  cluster.hosts.clear();
  std::map<std::string, int> numbers;
  for (int pe = 0; pe < cluster.pes(); ++pe) {
    const std::string& name = slots[pe % slots.size()];
    if (numbers.emplace(name, cluster.hosts.size()).second)
      cluster.hosts.emplace_back(model).machine.host = name;
    cluster.host_of_pe[pe] = numbers[name];
  }
}

Topology topology_of(const Request& request) {
  return request.topology_file ? Topology::from_xml(*request.topology_file) : Topology::of_this_host();
}

Request with_pes(Request request, const Measurement& measurement, const ModelledMachine* model = nullptr) {
  if (!measurement.pes) return request;
  const Topology topology = topology_of(request);
  Machine machine = topology.snapshot(topology.allowed_cpus());
  if (wants_gpus(request.options) && machine.file.empty()) machine.gpus = gpus_of_this_host();
  if (wants_gpus(request.options) && model != nullptr) machine.gpus = model->gpus;
  request.options.placement.pes = measurement.pes(machine);
  return request;
}

Plan plan_without_mpi(const Measurement& measurement, const Request& request, int pes,
                      const ModelledMachine* model = nullptr) {
  const Topology topology = topology_of(request);
  const std::span<const Kernel> kernels = measurement.kernels.with(request.options.kernels);
  Cluster cluster = census_of_host(topology, pes, kernels, wants_gpus(request.options));
  if (request.dry_run && !request.topology_file) cluster.hosts.front().timer = calibrate_timer();
  if (model != nullptr) {
    Host& host = cluster.hosts.front();
    cluster.is_modelled = true;
    host.timer = {"model", 1e9, 1};
    if (wants_gpus(request.options)) host.machine.gpus = model->gpus;
    for (const EngineKind& engine : all_engines) {
      if (engine.uses_gpu() ? model->gpus.empty() : engine.id != EngineId::direct)
        host.engine_obstacles.emplace(
            engine.id, engine.uses_gpu() ? "the model has none" : "the model has only the direct engine");
    }
  }
  if (!request.launch.hosts.empty()) spread_over(request.launch.hosts, cluster);
  cluster.mpi_serves_threads = request.launch.threads != MpiThreads::funneled;
  Plan plan = measurement.plan(options_of_a_launch(request), std::move(cluster), kernels);
  require_routines_run(request.options, plan);
  require_readable_records(plan);
  return plan;
}

ExitStatus run_on_model(const Measurement& measurement, Request request, const Invocation& invocation) {
  request.topology_file = invocation.model->topology_file;
  request = with_pes(request, measurement, invocation.model);
  const Plan whole = plan_without_mpi(measurement, request, request.options.placement.pes, invocation.model);
  const auto start = [&](const Assignment& assignment, Console& console) {
    Plan plan = whole;
    if (!assignment.only.empty()) keep_suspects(assignment.only, measurement.kind, plan);
    const Record started =
        start_record(measurement.kind, as_invoked(assignment.launch, request, invocation), plan);
    if (request.dry_run) {
      report_dry_run(started, plan, measurement.view, request.verbose, request.repeats, request.json,
                     console);
      return ExitStatus::done;
    }
    require_baseline_match(request, started, plan);
    Reporter reporter(started, plan, measurement.view, assignment.folder, request.verbose, assignment.as_json,
                      console);
    return measure_plan(*invocation.model->make_executor(plan), plan, request.resume, &reporter);
  };
  if (request.dry_run) return start({Launch::starting_now()}, invocation.console);
  require_analysis(request.analysis);
  return run_launches(
      request, measurement.view, invocation, [](const fs::path&) {}, start);
}

ExitStatus run_in_users_job(const Measurement& measurement, const Request& request, const JobRank& job,
                            const Invocation& invocation) {
  const GateOptions& gate = request.gate;
  if (request.repeats > 1 || request.baseline || gate.junit_file || gate.markdown_file ||
      gate.benchmark_file) {
    refuse(
        "--repeat, --baseline and their files need launches of their own, and mpirun or srun started this "
        "one.\n"
        "Start xferbench alone; or give each launch its own -o DIR, and judge them with `xferbench "
        "compare`.");
  }
  if (job.rank == 0) require_analysis(request.analysis);
  // MPI may then abort as it starts, before anything can be said.
  if (job.rank == 0 && lacks_process_manager())
    invocation.console.note(
        "srun gave its tasks neither PMIx nor PMI; if MPI fails to start, use `srun --mpi=pmix`.");
  const Assignment assignment{Launch::starting_now(), request.output_dir, request.json};
  const ExitStatus status = run_as_pe(measurement, request, assignment, invocation);
  if (job.rank != 0 || status != ExitStatus::done) return status;
  return run_analysis(request.analysis,
                      launch_arguments(request.output_dir, {assignment.launch.id}, request.resume),
                      request.json, invocation.console);
}

ExitStatus run_request(const Measurement& measurement, const Request& asked,
                       const std::optional<JobRank>& job, const Invocation& invocation) {
  const Request request = job ? asked : with_pes(asked, measurement);
  if (request.topology_file && !request.dry_run) {
    refuse(
        "--topology describes another machine, so nothing can be measured on it.\nAdd --dry-run to see the "
        "plan.");
  }
  if (job && job->assignment) return run_as_pe(measurement, request, *job->assignment, invocation);
  if (job && !request.dry_run) return run_in_users_job(measurement, request, *job, invocation);
  if (job && job->rank != 0) return ExitStatus::done;

  for (const std::string& note : request.notes) invocation.console.note(note);

  const int pes = job && job->size && *job->size > 1 ? *job->size : request.options.placement.pes;
  if (request.launch.hosts.size() > static_cast<std::size_t>(pes)) {
    invocation.console.note(fmt::format("{} PEs leave some of the {} hosts unused; raise -pes.", pes,
                                        request.launch.hosts.size()));
  }
  if (request.dry_run) {
    if (!request.launch.hosts.empty())
      invocation.console.note("a dry run asks no other host, and takes each to be like this one.");
    const Plan plan = plan_without_mpi(measurement, request, pes);
    const Record started =
        start_record(measurement.kind, as_invoked(Launch::starting_now(), request, invocation), plan);
    report_dry_run(started, plan, measurement.view, request.verbose, request.repeats, request.json,
                   invocation.console);
    return ExitStatus::done;
  }
  // Planning here as well refuses a bad request before MPI starts, unless the PEs may run elsewhere.
  const bool is_local = request.launch.hosts.empty() && request.launch.mpi_arguments.empty();
  const Plan plan = is_local ? plan_without_mpi(measurement, request, pes) : Plan{};
  require_analysis(request.analysis);
  return run_launches(
      request, measurement.view, invocation,
      [&](const fs::path& folder) { static_cast<void>(OutputFolder(folder, plan)); },
      [&](const Assignment& assignment, Console& console) {
        return launch_pes(request, assignment, invocation.arguments, console);
      });
}

}  // namespace

ExitStatus run_measurement(const Measurement& measurement, const Request& request,
                           const Invocation& invocation) {
  if (request.resume && (request.baseline || request.gate.benchmark_file)) {
    refuse(
        "--resume mixes launches, and --baseline and --benchmark-json take whole ones.\nResume first, then "
        "judge with `xferbench compare`.");
  }
  if (invocation.model != nullptr) return run_on_model(measurement, request, invocation);
  const std::optional<JobRank> job = find_job_rank();
  if (!job || job->assignment || !request.json) return run_request(measurement, request, job, invocation);
  Capture capture(invocation.console);
  const ExitStatus status =
      run_request(measurement, request, job, {invocation.arguments, invocation.environment, capture});
  print_last(invocation.console, capture.results);
  return status;
}

}  // namespace xferbench
