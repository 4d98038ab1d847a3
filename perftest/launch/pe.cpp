#include <thread>
#include <utility>

#include "perftest/executor/job_executor.hpp"
#include "perftest/launch/baseline.hpp"
#include "perftest/launch/census.hpp"
#include "perftest/launch/distinct_pid.hpp"
#include "perftest/launch/launcher.hpp"
#include "perftest/launch/measurement.hpp"
#include "perftest/launch/relay.hpp"
#include "perftest/launch/reporter.hpp"
#include "perftest/launch/routine_check.hpp"
#include "perftest/launch/stages.hpp"
#include "perftest/launch/watchdog.hpp"
#include "perftest/measure/measurer.hpp"
#include "perftest/memory/shmem_library.hpp"
#include "perftest/memory/symmetric_heap.hpp"
#include "perftest/mpi/mpi_settings.hpp"
#include "perftest/mpi/one_sided_probe.hpp"
#include "perftest/plan/gpu_choice.hpp"
#include "perftest/plan/routine_use.hpp"
#include "perftest/plan/stage.hpp"
#include "perftest/record/planned.hpp"
#include "utils/lists.hpp"
#include "utils/stop_signal.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

// Environment variables reach only the first host for certain, so PE 0's reading of them holds for all.
void adopt_environment_of_pe_0(const Group& world, PlacementOptions& placement) {
  placement.profiled_pe = world.all_gather(placement.profiled_pe).front();
  const Json hbm_nodes =
      Json::parse(world.broadcast((placement.hbm_nodes ? Json(*placement.hbm_nodes) : Json()).dump(), 0));
  placement.hbm_nodes.reset();
  if (!hbm_nodes.is_null()) placement.hbm_nodes = hbm_nodes.get<std::vector<int>>();
}

bool may_use_windows(const Options& options, bool spans_hosts) {
  return options.engines.empty() ? spans_hosts || contains(options.tests, test_named("send"))
                                 : contains(options.engines, "mpi") || contains(options.engines, "all");
}

// Threads slow every MPI call, so they are asked for only where several blocks may call it.
bool wants_mpi_threads(const Request& request, const JobRank& job) {
  if (request.launch.threads != MpiThreads::automatic) return request.launch.threads == MpiThreads::multiple;
  const Options& options = request.options;
  if ((job.assignment && job.assignment->is_funneled) || options.blocks == std::vector<std::uint64_t>{1})
    return false;
  return may_use_windows(options, job.spans_hosts) ? !windows_may_refuse_threads(job.spans_hosts)
                                                   : contains(options.engines, "shmem");
}

void adopt_job(const Group& world, const JobRank& job, Request& request) {
  if (job.size && *job.size != world.size()) {
    refuse(
        "the launcher started {} tasks, but {} sees a job of {}.\nUse that library's own mpirun, or `srun "
        "--mpi=pmix`.",
        *job.size, mpi_library_name(), world.size());
  }
  if (world.size() < 2 || world.size() > static_cast<int>(most_pes)) {
    refuse(
        "the job has {} PE; a transfer needs 2, and the limit is {}.\nUse `mpirun -np 2` or `srun --mpi=pmix "
        "-n 2`, or start xferbench alone.",
        world.size(), most_pes);
  }
  if (request.pes_given && request.options.placement.pes != world.size()) {
    request.notes.push_back(fmt::format("-pes {} is ignored: the launcher started {} PEs.",
                                        request.options.placement.pes, world.size()));
  }
  if (!job.assignment && !(request.launch.hosts.empty() && request.launch.mpi_arguments.empty())) {
    request.notes.emplace_back(
        "--hosts and --mpi-args are ignored: mpirun or srun has started the PEs already.");
  }
  request.options.placement.pes = world.size();
}

// The main thread may be deep in a sample, or waiting for a PE that is gone, so the watchdog does the saving.
Watchdog::Handlers watchdog_handlers(const JobRank& job, double timeout_seconds, Reporter* reporter,
                                     RoutineGuard& routines) {
  const bool is_launched = job.assignment.has_value();
  // A PE that is alone on its host has no neighbour to watch it, and a host can go down with all of its PEs.
  const bool sends_notices = is_launched && job.spans_hosts;
  const auto give_up = [=](Notice notice, int pe, const std::string& why) {
    if (reporter != nullptr) reporter->save_progress();
    if (reporter != nullptr && !is_launched) reporter->print_progress();
    if (is_launched) {
      if (notice == Notice::broken) RelayConsole().error(why);
      send_notice(notice, pe);
      // The launcher ends the job, unless it is what this PE is cut off from.
      std::this_thread::sleep_for(std::chrono::seconds(8));
    }
    Terminal().error(why);
    std::_Exit(static_cast<int>(ExitStatus::failed));  // the launcher then ends the rest
  };
  return {[=, &routines, pe = job.rank, since_notice = seconds_between_notices,
           is_stopping = false](double seconds) mutable {
            if (stop_requested() && reporter != nullptr) {
              reporter->save_progress();
              // After a lost PE this one cannot end in order, and the user's mpirun kills it within a second.
              if (std::exchange(is_stopping, true) && !is_launched) reporter->print_progress();
            }
            if (const std::string why = routines.failure(seconds, timeout_seconds); !why.empty())
              give_up(Notice::broken, pe, why);
            since_notice += seconds;
            if (!sends_notices || since_notice < seconds_between_notices) return;
            send_notice(Notice::alive, pe);
            since_notice = 0;
          },
          [=](int pe) { give_up(Notice::silent, pe, silence_text(pe, timeout_seconds)); }};
}

// Only if the plan uses it, and with room for the largest heap.
void start_shmem(const Group& world, const Plan& plan, std::optional<ShmemSession>& session) {
  if (!plan.uses(&EngineKind::uses_shmem)) return;
  std::uint64_t bytes = 0;
  std::optional<int> node;
  for (const auto series : split_into_stages(plan)) {
    for (const auto& heap : make_stage(plan, series).heaps) {
      if (!heap->engine().uses_shmem()) continue;
      bytes = std::max(bytes, SymmetricHeap::bytes_for(*heap));
      if (!node && heap->bound) node = heap->locations[world.rank()].node_of(Arena::signals);
    }
  }
  if (bytes == 0) return;
  world.agree(shmem_library);
  world.agree([&] { session.emplace(world.rank(), bytes, plan.cluster.mpi_serves_threads, node); });
}

// Or its PEs' figures would be of different code.
void require_same_libraries(const Group& world, std::span<const Kernel> kernels) {
  for (const Kernel& kernel : kernels) {
    if (!kernel.is_users()) continue;
    const std::string first = world.broadcast(std::string(kernel.library_hash), 0);
    world.agree([&] {
      if (first != kernel.library_hash)
        refuse("--kernel {}: PE {} has another library than PE 0.\nCopy one file to every host.", kernel.name,
               world.rank());
    });
  }
}

}  // namespace

ExitStatus run_as_pe(const Measurement& measurement, Request request, const Assignment& assignment,
                     const Invocation& invocation) {
  catch_stop_signals();
  const JobRank job = find_job_rank().value_or(JobRank{});
  allow_one_sided_over_tcp();
  if (is_open_mpi() && job.rank < job.size) take_distinct_pid(job.rank, *job.size);
  if (contains(request.options.engines, "shmem")) prepare_mpi_for_shmem();
  const MpiSession session(wants_mpi_threads(request, job));
  std::optional<ShmemSession> shmem;  // outlives every group
  const Group world = Group::world();
  try {
    if (job.assignment) request.notes.clear();  // the launcher has shown them

    std::optional<Topology> topology;
    std::span<const Kernel> kernels;
    world.agree([&] {
      adopt_job(world, job, request);
      topology.emplace(Topology::of_this_host());
      kernels = measurement.kernels.with(request.options.kernels);
    });
    require_same_libraries(world, kernels);
    adopt_environment_of_pe_0(world, request.options.placement);
    Cluster cluster = census_of_job(world, topology.value(), kernels, wants_gpus(request.options));
    cluster.mpi_serves_threads = !contains(world.all_gather(static_cast<int>(session.serves_threads())), 0);

    if (!job.assignment && is_bound_by_launcher(world, topology.value()))
      request.notes.emplace_back(
          "the launcher has bound the PEs, so only the CPUs that it gave them are used. `mpirun --bind-to "
          "none` or `srun --cpu-bind=none` offers all.");
    if (may_use_windows(request.options, cluster.hosts.size() > 1)) {
      cluster.one_sided = probe_one_sided(world, cluster);
      // A rank can start MPI only once, so it takes a new job to do without threads.
      if (!cluster.one_sided && cluster.mpi_serves_threads &&
          request.launch.threads == MpiThreads::automatic && job.assignment && !assignment.is_funneled) {
        if (job.rank == 0) send_notice(Notice::unthread, 0);
        return ExitStatus::done;
      }
      warn_of_idle_fabric(cluster);
    }
    Plan plan;
    FileDescriptor lock;
    std::unique_ptr<Reporter> reporter;
    world.agree([&] {
      plan = measurement.plan(options_of_a_launch(request), std::move(cluster), kernels);
      require_routines_run(request.options, plan);
      if (!assignment.only.empty()) keep_suspects(assignment.only, measurement.kind, plan);
      if (world.rank() != 0) return;
      require_readable_records(plan);
      require_files_apart(request, assignment.launch, assignment.folder, plan);
      for (const std::string& note : request.notes) invocation.console.note(note);
      const Record started =
          start_record(measurement.kind, as_invoked(assignment.launch, request, invocation), plan);
      require_baseline_match(request, started, plan);
      // The launcher holds the folder of its whole command.
      if (!job.assignment || assignment.launch.role != LaunchRole::measurement)
        lock = lock_folder(assignment.folder);
      reporter = std::make_unique<Reporter>(started, plan, measurement.view, assignment.folder,
                                            request.verbose, assignment.as_json, invocation.console);
    });
    start_shmem(world, plan, shmem);
    const double timeout_seconds = request.launch.timeout_seconds;
    JobExecutor executor(world, topology.value(), plan);
    auto watchdog = std::make_unique<Watchdog>(
        world, timeout_seconds,
        watchdog_handlers(job, timeout_seconds, reporter.get(), executor.routine_guard()));
    // Until here the launcher keeps the time, and from here the watchdogs do.
    if (job.assignment && job.rank == 0) send_notice(Notice::started, 0);
    check_routines(world, plan, executor.routine_guard(), invocation.console);
    const ExitStatus status = measure_plan(executor, plan, request.resume, reporter.get());
    watchdog.reset();
    if (job.assignment && job.spans_hosts) send_notice(Notice::left, job.rank);
    const bool objects = request.gate.strict && !request.baseline && reporter && reporter->has_warnings();
    return status == ExitStatus::done && objects ? ExitStatus::inconclusive : status;
  } catch (const SharedError& error) {
    if (job.rank != 0) return ExitStatus::done;
    if (is_stop(error.status())) {
      invocation.console.note("stopped early. What was measured is saved: --resume measures the rest.");
    } else {
      invocation.console.error(error.what());
    }
    return error.status();
  } catch (const Error& error) {
    throw LoneError(error.status(), fmt::format("PE {}: {}", world.rank(), error.what()));
  }
}

}  // namespace xferbench
