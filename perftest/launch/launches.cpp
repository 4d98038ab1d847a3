#include <algorithm>
#include <chrono>
#include <set>
#include <thread>

#include "perftest/launch/baseline.hpp"
#include "perftest/launch/measurement.hpp"
#include "perftest/record/output_folder.hpp"
#include "perftest/record/resume.hpp"
#include "perftest/report/comparison.hpp"
#include "perftest/report/repeats.hpp"
#include "utils/machine/timer.hpp"
#include "utils/stop_signal.hpp"
#include "utils/text.hpp"

namespace xferbench {
namespace {

// The workloads that are slow so far, alone or as a series. With time, also those that cannot be told, and
// gains: one launch with a disturbed reference can show a gain where there is a loss.
std::vector<std::size_t> suspects_in(const Comparison& comparison, bool has_time) {
  const auto is_wanted = [&](const Judgement& one) {
    return one.is_suspect || (has_time && one.verdict != Verdict::unchanged);
  };
  std::set<std::string> whole_series;
  for (const Judgement& one : comparison.judgements) {
    if (one.whole_series && is_wanted(one)) whole_series.insert(one.series);
  }
  std::set<std::size_t> suspects;
  for (const Judgement& one : comparison.judgements) {
    if (!one.whole_series && (is_wanted(one) || whole_series.contains(one.series)))
      suspects.insert(fingerprint(one.workload));
  }
  return {suspects.begin(), suspects.end()};
}

class LaunchSequence {
 public:
  using Start = std::function<ExitStatus(const Assignment&, Console&)>;

  LaunchSequence(const Request& request, const View& view, const Invocation& invocation, Start start)
      : request_(request), view_(view), start_(std::move(start)), console_(invocation.console) {
    if (request.gate.relative && !request.baseline)
      refuse("--relative is a way of judging, and there is nothing to judge against.\nAdd --baseline DIR.");
    if (!request.baseline && !request.judge && (request.gate.junit_file || request.gate.markdown_file)) {
      refuse(
          "--junit and --markdown hold verdicts, and there is nothing to judge against.\nAdd --baseline DIR, "
          "or use -a md for a report.");
    }
    folder_ = output_folder(request, console_);
    if (fs::is_directory(folder_)) lock_ = lock_folder(folder_);  // before any of its files is set aside
    fresh_.name = printable(folder_.string());
    check_gate_files(request.gate, request.baseline);
    retire_verdict(request.gate, request.baseline ? std::optional(folder_) : std::nullopt);
    if (!request.baseline) return;
    base_.name = printable(request.baseline->string());
    read_results(*request.baseline, base_);
  }

  [[nodiscard]] fs::path run_folder(std::uint64_t run) const {
    return request_.repeats == 1 ? folder_ : folder_ / launch_folder(LaunchRole::repeat, run);
  }

  ExitStatus run() {
    if (!lock_.is_open()) lock_ = lock_folder(folder_);
    ExitStatus status = ExitStatus::done;
    const std::uint64_t start_ns = monotonic_ns();
    std::uint64_t run = 1;
    for (; goes_on(status) && (run <= request_.repeats || wants_more_launches(start_ns)); ++run) {
      if (request_.repeats > 1 && !request_.json)
        console_.print(fmt::format(
            "{}Launch {}{}\n", run > 1 ? "\n" : "", run,
            run > request_.repeats ? ", for --precision" : fmt::format(" of {}", request_.repeats)));
      status = worse(status,
                     launch({next_launch(request_.repeats > 1 ? LaunchRole::repeat : LaunchRole::measurement),
                             run_folder(run), request_.json}));
    }
    if (request_.repeats > 1 && fs::exists(run_folder(std::max(run, request_.repeats + 1)))) {
      console_.note(fmt::format(
          "{} is from an earlier command; readers leave out the series that this one has replaced.",
          printable(run_folder(std::max(run, request_.repeats + 1)).string())));
    }
    if (launches_of(fresh_).size() > 1 && request_.repeats > 1) sum_up_repeats();
    reported_ = launch_ids_;
    if (goes_on(status) && request_.baseline) status = compare_with_baseline();
    const bool has_verdict = goes_on(status) || has_bad_data_;
    if (has_verdict) {
      const ExitStatus judged = give_verdict();
      status = request_.baseline || request_.judge ? judged : status;
    } else if (request_.judge && !document_.is_null()) {
      for (const Key key : {key::result, key::verdict}) document_.erase(key);  // they are of one launch only
    }
    if (!document_.is_null()) console_.print(json_text(document_) + "\n");
    if (!has_verdict) return status;
    status =
        worse(status, run_analysis(request_.analysis,
                                   launch_arguments(folder_, reported_, request_.resume && !request_.judge),
                                   request_.json, console_));
    if (!last_line_.empty()) console_.print(last_line_ + "\n");
    return status;
  }

 private:
  static bool goes_on(ExitStatus status) {
    return status == ExitStatus::done || status == ExitStatus::inconclusive;
  }
  static ExitStatus worse(ExitStatus first, ExitStatus second) {
    return goes_on(first) && second != ExitStatus::done ? second : first;
  }

  [[nodiscard]] bool wants_more_launches(std::uint64_t start_ns) const {
    const SamplingOptions& sampling = request_.options.sampling;
    if (request_.repeats == 1 || !sampling.precision || fresh_.records.empty() ||
        seconds_since(start_ns) >= sampling.max_seconds.value_or(default_max_seconds))
      return false;
    const VisibleLoss loss = visible_loss(fresh_).value_or(VisibleLoss{});
    return loss.could_shrink && loss.least() > *sampling.precision;
  }

  void sum_up_repeats() {
    if (!request_.judge) {
      const RepeatSummary summary = summarise_repeats(fresh_, view_, request_.verbose);
      if (summary.document.size() < input_limit_bytes)
        PendingFile(folder_ / repeats_file, summary.document).commit();
      if (!request_.json) console_.print(summary.text);
    }
    if (request_.json || request_.baseline) return;
    const std::optional<VisibleLoss> loss = visible_loss(fresh_);
    console_.print(sections_text(
        {{.notes = {loss ? loss->text(request_.gate.threshold)
                         : "It takes five launches to tell what loss they could show as a baseline."}}}));
  }

  [[nodiscard]] Launch next_launch(LaunchRole role) const {
    Launch launch = Launch::starting_now();
    launch.role = role;
    if (!launch_ids_.empty()) launch.command_id = launch_ids_.front();
    return launch;
  }

  ExitStatus launch(const Assignment& assignment) {
    Capture capture(console_);
    const bool is_single = request_.repeats == 1 && !request_.baseline;
    const bool captured = assignment.launch.role == LaunchRole::recheck || (request_.json && !is_single);
    const ExitStatus status = start_(assignment, captured ? capture : console_);
    launch_ids_.push_back(assignment.launch.id);
    if (request_.json) add_to_document(Json::parse(capture.results, nullptr, false));
    if (request_.judge && status == ExitStatus::failed) {
      // Wrong data ends the command, and is its verdict.
      has_bad_data_ =
          std::ranges::any_of(read_launch(assignment.folder, assignment.launch.id), [](const Record& record) {
            return record.head.contains(key::result) &&
                   std::ranges::count(record.points, Status::failed, &RecordedPoint::status) > 0;
          });
    }
    if (has_bad_data_ || assignment.launch.role != LaunchRole::recheck)
      judged_folders_.push_back(assignment.folder);
    if (goes_on(status) && (request_.baseline || request_.gate.benchmark_file || request_.repeats > 1))
      add_results(assignment);
    return status;
  }

  void add_results(const Assignment& assignment) {
    if (request_.resume) {
      fresh_.records = read_resumed_repeats(judged_folders_, launch_ids_);
      return;
    }
    for (Record& record : read_launch(assignment.folder, assignment.launch.id)) {
      // A recheck's record lists only the fields of its suspects, which must keep their workloads.
      if (assignment.launch.role == LaunchRole::recheck) {
        record.fields = measured_fields_;
      } else {
        measured_fields_.add(record.fields);
      }
      fresh_.records.push_back(std::move(record));
    }
  }

  // The first launch's record takes the points of all, each with its own launch.
  void add_to_document(Json record) {
    if (record.is_discarded()) return;
    for (Json& point : record[key::points]) point.emplace(key::launch, Json(record[key::launch]));
    if (document_.is_null()) {
      document_ = std::move(record);
      return;
    }
    for (Json& point : record[key::points]) document_[key::points].push_back(std::move(point));
    document_[key::complete] = record[key::complete];
  }

  [[nodiscard]] Comparison judge_now() const {
    if (fresh_.records.empty())
      fail("the new results are not in {}.\nStart xferbench on the host of PE 0.", fresh_.name);
    return judge(match(base_, fresh_, request_.gate.allowances), request_.gate.rules(Design::rechecked));
  }

  ExitStatus compare_with_baseline() {
    // An environment variable holds 128 KiB. Past this, measuring everything again costs little more.
    constexpr std::size_t most_named = 4000;
    Comparison comparison = judge_now();
    const std::uint64_t start_ns = monotonic_ns();
    for (int recheck = 1; recheck <= most_rechecks; ++recheck) {
      // What is slow gets half of the launches, however long they take.
      const bool has_time = seconds_since(start_ns) < request_.recheck_seconds;
      std::vector<std::size_t> suspects = suspects_in(comparison, has_time);
      if (suspects.empty() || (!has_time && recheck > most_rechecks / 2)) break;
      console_.note(fmt::format("measuring {} again ({} of up to {}).", count_of(suspects.size(), "point"),
                                recheck, most_rechecks));
      // The gaps grow, so that a short disturbance clears quickly and a long one is outlasted.
      const double due_seconds =
          request_.recheck_seconds * recheck * (recheck + 1) / (most_rechecks * (most_rechecks + 1));
      const bool pauses = !suspects_in(comparison, false).empty() && !fresh_.records.front().is_modelled();
      while (pauses && seconds_since(start_ns) < due_seconds) {
        if (const auto stop = stop_requested()) return *stop;
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
      }
      if (suspects.size() > most_named) suspects.clear();
      const ExitStatus status =
          launch({next_launch(LaunchRole::recheck), folder_ / launch_folder(LaunchRole::recheck, recheck),
                  request_.json, suspects});
      if (!goes_on(status)) return status;
      comparison = judge_now();
    }
    comparison_ = std::move(comparison);
    return ExitStatus::done;
  }

  // The text, the document, the files and the status all come from one report.
  ExitStatus give_verdict() {
    VerdictReport report;
    if (comparison_) {
      report = comparison_report(base_, fresh_, *comparison_, request_.gate.strict);
    } else if (request_.gate.benchmark_file && !has_bad_data_) {
      const VerdictReport alone =
          comparison_report(fresh_, fresh_, judge(match(fresh_, fresh_, {}), {}), false);
      report.bigger_is_better = alone.bigger_is_better;
      report.smaller_is_better = alone.smaller_is_better;
    }
    if (request_.judge) add_own_verdict(report);
    if (comparison_ && request_.json) {
      document_[key::comparison] = report.document;
    } else if (comparison_ && (!request_.judge || request_.verbose)) {
      console_.print("\n" + verdict_text(report, request_.verbose));
    }
    save_verdict(request_.gate, report, comparison_ ? std::optional(folder_) : std::nullopt);
    return report.status;
  }

  void add_own_verdict(VerdictReport& report) {
    const OwnVerdict own = request_.judge(judged_folders_, comparison_ ? &*comparison_ : nullptr, report);
    if (own.launch->role != LaunchRole::recheck) reported_ = {own.launch->id};
    if (comparison_) report.document[key::line] = own.last_line;
    if (!document_.is_null()) document_.update(own.head);
    if (!request_.json) {
      console_.print(own.page);
      last_line_ = own.last_line;
    }
    if (!own.error.empty()) console_.error(own.error);
  }

  const Request& request_;
  const View& view_;
  Start start_;
  Console& console_;
  fs::path folder_;
  FileDescriptor lock_;
  ResultSet base_;
  ResultSet fresh_;
  FieldRoles measured_fields_;
  std::vector<std::string> launch_ids_;
  Json document_;
  std::string last_line_;
  std::vector<std::string> reported_;  // the launches that are drawn
  std::vector<fs::path> judged_folders_;
  std::optional<Comparison> comparison_;
  bool has_bad_data_ = false;
};

}  // namespace

ExitStatus run_launches(const Request& request, const View& view, const Invocation& invocation,
                        const std::function<void(const fs::path&)>& check_folder,
                        const std::function<ExitStatus(const Assignment&, Console&)>& start) {
  LaunchSequence launches(request, view, invocation, start);
  for (std::uint64_t run = 1; run <= request.repeats; ++run) {
    std::error_code missing;
    if (run == 1 || fs::exists(launches.run_folder(run), missing)) check_folder(launches.run_folder(run));
  }
  return launches.run();
}

}  // namespace xferbench
