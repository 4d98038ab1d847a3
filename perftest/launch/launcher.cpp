#include "perftest/launch/launcher.hpp"

#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <iterator>
#include <utility>

#include "perftest/launch/relay.hpp"
#include "perftest/mpi/mpi_settings.hpp"
#include "perftest/record/stored.hpp"
#include "perftest/record/writer.hpp"
#include "utils/machine/timer.hpp"
#include "utils/stop_signal.hpp"
#include "utils/subprocess.hpp"
#include "utils/text.hpp"

namespace xferbench {
namespace {

constexpr const char* assignment_variable = "XFERBENCH_ASSIGNMENT";

// The bytes of the folder's name go as numbers, since JSON text could not hold those that are not UTF-8.
std::string encode(const Assignment& assignment) {
  const std::string& folder = assignment.folder.native();
  return Json::array({assignment.launch.id, assignment.launch.started,
                      std::vector<char>(folder.begin(), folder.end()), assignment.as_json, assignment.only,
                      assignment.is_funneled, assignment.launch.command_id, assignment.launch.role})
      .dump();
}

std::optional<Assignment> find_assignment() {
  const char* text = std::getenv(assignment_variable);
  if (text == nullptr) return std::nullopt;
  const Json json = Json::parse(text);
  const auto folder = json.at(2).get<std::vector<char>>();
  return Assignment{{json.at(0), json.at(1), json.at(6), json.at(7)},
                    std::string(folder.begin(), folder.end()),
                    json.at(3),
                    json.at(4).get<std::vector<std::size_t>>(),
                    json.at(5)};
}

std::optional<int> number_from(std::initializer_list<const char*> variables) {
  for (const char* variable : variables) {
    const char* text = std::getenv(variable);
    if (text != nullptr && *text != '\0') return static_cast<int>(std::strtol(text, nullptr, 10));
  }
  return std::nullopt;
}

std::optional<int> managed_rank() {
  return number_from({"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "PALS_RANKID"});
}

// Slurm also numbers the shell of a batch script or of `salloc`, which is no PE.
bool is_srun_task() {
  const char* step = std::getenv("SLURM_STEP_ID");
  constexpr long long first_special_step = 0xfffffff0;
  return step != nullptr && *step != '-' && std::strtoll(step, nullptr, 10) < first_special_step &&
         std::getenv("SLURM_PTY_PORT") == nullptr;
}

// Under PMIx or PMI-2, the shell of `srun --pty bash` has a rank, and so has all that is typed into it.
bool is_in_srun_shell() {
  if (std::getenv("SLURM_PTY_PORT") == nullptr || number_from({"OMPI_COMM_WORLD_RANK", "MPI_LOCALRANKID"}) ||
      std::getenv(assignment_variable) != nullptr)
    return false;
  return number_from({"SLURM_STEP_NUM_TASKS"}) == 1 ||
         read_system_file(fmt::format("/proc/{}/comm", getppid())) != "slurmstepd";
}

// By the beginnings of their names.
void forget_variables(const std::vector<const char*>& forgotten, const std::vector<const char*>& kept) {
  std::vector<std::string> names;
  for (char** entry = environ; *entry != nullptr; ++entry) names.push_back(split(*entry, '=').front());
  for (const std::string& name : names) {
    const auto begins = [&](const char* lead) { return name.starts_with(lead); };
    if (std::any_of(forgotten.begin(), forgotten.end(), begins) &&
        std::none_of(kept.begin(), kept.end(), begins))
      unsetenv(name.c_str());
  }
}

// The number in "... noticed that process rank 1 with PID ...", as Open MPI 4 and 5 put it. Empty for other
// lines.
std::string rank_blamed_in(std::string_view line) {
  constexpr std::string_view lead = "process rank ";
  const auto at = line.find(lead);
  if (at == std::string_view::npos) return "";
  line.remove_prefix(at + lead.size());
  return std::string(line.substr(0, line.find_first_not_of("0123456789")));
}

std::string advice_on(const std::vector<std::string>& hosts) {
  return hosts.empty() ? ""
                       : fmt::format(
                             "\nCheck that ssh reaches {} without a password, and that xferbench has the "
                             "same path there.",
                             join(hosts, " and "));
}

}  // namespace

std::vector<std::string> mpirun_words(const Request& request, const std::vector<std::string>& arguments,
                                      const char* variable) {
  std::vector<std::string> words{mpi_launcher()};
  if (geteuid() == 0 && is_open_mpi()) words.emplace_back("--allow-run-as-root");
  const LaunchOptions& launch = request.launch;
  // mpirun refuses an option that comes twice, and the user's own must hold.
  const auto add_unless_given = [&](std::vector<std::string> option) {
    const bool given =
        std::any_of(launch.mpi_arguments.begin(), launch.mpi_arguments.end(), [&](const std::string& word) {
          return word.starts_with(option[0]) || word.starts_with(option[0].substr(1));
        });
    if (!given) words.insert(words.end(), option.begin(), option.end());
  };
  // The plan pins every thread itself, and says when cores are shared.
  const std::string hosts = join(launch.hosts, ",");
  if (is_open_mpi()) {
    add_unless_given({"--bind-to", "none"});
    add_unless_given({"--oversubscribe"});
    // Or it would put the start of a long line of PE 0's before that PE's next notice on stderr.
    if (!is_open_mpi_before_5()) add_unless_given({"--output", ":raw"});
    if (!hosts.empty()) words.insert(words.end(), {"--host", hosts});
    if (!hosts.empty() && hosts.find(':') == std::string::npos) add_unless_given({"--map-by", "node"});
    words.insert(words.end(), {"-x", variable});
  } else if (!hosts.empty()) {
    // MPICH's launcher binds nothing, hands the environment on, and takes the hosts in turn.
    words.insert(words.end(), {"-hosts", hosts});
  }
  words.insert(words.end(), launch.mpi_arguments.begin(), launch.mpi_arguments.end());
  words.insert(words.end(),
               {"-n", std::to_string(request.options.placement.pes), fs::read_symlink("/proc/self/exe")});
  words.insert(words.end(), arguments.begin(), arguments.end());
  return words;
}

void leave_job() {
  // The user's choice of transports holds for the new job too.
  forget_variables(
      {"OMPI_", "ORTE_", "PRTE_", "PMIX_", "PMI_", "HYDRA_", "PALS_", "MPI_LOCAL", "SLURM_", "PBS_", "LSB_"},
      {"OMPI_ALLOW_", "OMPI_MCA_pml", "OMPI_MCA_btl", "OMPI_MCA_mtl", "OMPI_MCA_osc", "OMPI_MCA_coll",
       "PMIX_MCA_gds"});
}

bool lacks_process_manager() {
  return !managed_rank();
}

std::optional<JobRank> find_job_rank() {
  if (is_in_srun_shell()) return std::nullopt;
  auto rank = managed_rank();
  if (!rank && is_srun_task()) rank = number_from({"SLURM_PROCID"});
  if (!rank) return std::nullopt;
  const auto size = number_from({"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"});
  const auto on_this_host =
      number_from({"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", "PALS_LOCAL_SIZE", "PMI_LOCAL_SIZE"});
  const bool spans_hosts = on_this_host ? on_this_host != size : number_from({"SLURM_STEP_NUM_NODES"}) > 1;
  const int on_host = number_from({"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "PALS_LOCAL_RANKID",
                                   "PMI_LOCAL_RANK", "SLURM_LOCALID"})
                          .value_or(0);
  return JobRank{*rank, size, spans_hosts, on_host == 0, find_assignment()};
}

namespace {

ExitStatus run_mpirun(const Request& request, const Assignment& assignment,
                      const std::vector<std::string>& arguments, Console& console) {
  constexpr double seconds_to_stop = 3;  // after that a sample is too long to wait for, and its PE has saved
  const LaunchOptions& launch = request.launch;
  // On one host, a slow start is no sign of a fault.
  const double seconds_to_start =
      launch.hosts.empty() ? std::max(launch.timeout_seconds, 15.0) : launch.timeout_seconds;
  catch_stop_signals();
  // The new job would take that shell's server for its own.
  if (is_in_srun_shell()) forget_variables({"PMI_", "PMIX_"}, {"PMIX_MCA_"});
  Subprocess mpirun(mpirun_words(request, arguments, assignment_variable),
                    {fmt::format("{}={}", assignment_variable, encode(assignment))});
  RelayReader relay(console);
  std::optional<int> silent_pe;
  std::string ended_pe;
  const auto on_line = [&](Subprocess::Stream, std::string_view line) {
    if (relay.take(line) || stop_requested() || silent_pe || relay.is_broken()) return;
    if (ended_pe.empty()) ended_pe = rank_blamed_in(line);
    console.write(Console::Channel::messages, fmt::format("{}\n", line));
  };
  double running_seconds = 0;
  double stopping_seconds = 0;
  double frozen_seconds = 0;
  const auto is_frozen = [&] { return frozen_seconds > launch.timeout_seconds; };
  std::optional<int> mpirun_status;
  for (std::uint64_t last_ns = monotonic_ns();
       stopping_seconds < seconds_to_stop && !(mpirun_status = mpirun.poll(on_line));) {
    // A long gap means that this process was suspended, and says nothing of the PEs.
    const double seconds = std::min(seconds_since(std::exchange(last_ns, monotonic_ns())), 0.5);
    running_seconds += seconds;
    if (!is_frozen()) frozen_seconds = mpirun.is_stopped() ? frozen_seconds + seconds : 0;
    if (!relay.has_started() && running_seconds > seconds_to_start) {
      fail(
          "the PEs did not start and reach each other within {:g} s.{}\nRaise --timeout if starting takes "
          "longer.",
          seconds_to_start, advice_on(launch.hosts));
    }
    silent_pe = relay.find_silent_pe(seconds, launch.timeout_seconds);
    const bool is_lost = silent_pe || relay.is_broken();
    if (!stop_requested() && !is_lost && !is_frozen()) continue;
    if (stopping_seconds == 0) mpirun.send(is_lost ? SIGTERM : SIGUSR1);
    mpirun.wake();
    stopping_seconds += seconds;
  }
  if (const auto stop = stop_requested()) return *stop;
  if (relay.is_broken()) return ExitStatus::failed;
  if (relay.wants_no_threads() && !assignment.is_funneled) {
    console.note(
        "MPI gave no window to a job with threads, so the PEs start again without; see --mpi-threads.");
    Assignment again = assignment;
    again.is_funneled = true;
    return run_mpirun(request, again, arguments, console);
  }
  if (is_frozen())
    fail(
        "mpirun was stopped for {:g} s, so nothing was heard of the PEs.\nWhat was measured is saved: "
        "--resume measures the rest.",
        launch.timeout_seconds);
  silent_pe = relay.find_silent_pe(0, launch.timeout_seconds);
  if (silent_pe) throw Error(ExitStatus::failed, silence_text(*silent_pe, launch.timeout_seconds));
  // PEs that mpirun ends after losing one may still say that they were stopped.
  if (const auto status = relay.status(); status && (mpirun_status == 0 || !is_stop(*status))) return *status;
  const std::string cause = ended_pe.empty()
                                ? fmt::format("mpirun ended with status {}", mpirun_status.value_or(0))
                                : fmt::format("PE {} was lost", ended_pe);
  if (!relay.has_started())
    fail("the PEs could not be started: {}. The launcher's messages are above.{}", cause,
         advice_on(launch.hosts));
  fail("{}; the launcher's messages are above.\nWhat was measured is saved: --resume measures the rest.",
       cause);
}

// The series that the launch has saved, as one record. Empty if there is none.
std::string saved_document(const Assignment& assignment) {
  std::optional<Record> document;
  for (Record& record : read_launch(assignment.folder, assignment.launch.id)) {
    if (!document) {
      document = std::move(record);
      continue;
    }
    document->fields.add(record.fields);
    std::move(record.points.begin(), record.points.end(), std::back_inserter(document->points));
    // That of a series which was cut short has no conclusions, where another's would speak of one series
    // only.
    if (!record.complete) document->head = std::move(record.head);
  }
  if (!document) return "";
  document->complete = false;
  return record_text(*document);
}

}  // namespace

ExitStatus launch_pes(const Request& request, const Assignment& assignment,
                      const std::vector<std::string>& arguments, Console& console) {
  if (!assignment.as_json) return run_mpirun(request, assignment, arguments, console);
  Capture capture(console);
  ExitStatus status = ExitStatus::failed;
  try {
    status = run_mpirun(request, assignment, arguments, capture);
  } catch (const Error& error) {
    console.error(error.what());
    status = error.status();
  }
  // PE 0 may have ended before it could print, or in the middle.
  console.print(Json::accept(capture.results) ? capture.results : saved_document(assignment));
  return status;
}

}  // namespace xferbench
