#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "perftest/analysis/drift.hpp"
#include "perftest/measure/measurer.hpp"
#include "perftest/record/output_folder.hpp"
#include "perftest/record/resume.hpp"
#include "perftest/report/console.hpp"
#include "perftest/report/view.hpp"

namespace xferbench {

// Turns outcomes into records, files and console text, one stage at a time. Lives on PE 0.
class Reporter final : public ResultSink {
 public:
  // Takes the output folder, or refuses it, and prints the header. `started` has no points.
  Reporter(Record started, const Plan& plan, View view, const fs::path& folder, bool verbose, bool as_json,
           Console& console);

  // With `resume`, returns what the folder has of the stage already.
  EarlierWork begin_stage(const Stage& stage, bool resume);
  void show_progress(double done_share, const std::string& label) override;
  void update(std::vector<PointOutcome> outcomes) override;
  std::vector<std::size_t> suspects() override;
  // Draws the stage's conclusions, and saves and prints them. `seconds` are the run's so far.
  void end_stage(double seconds);

  // Saves the points so far, in case this PE never gets further. Another thread may call this at any time.
  void save_progress() noexcept;

  // Under --json, prints what has been measured, where this PE may be ended before it can finish. Another
  // thread may call this at any time.
  void print_progress() noexcept;

  // Prints the closing text, or the JSON document. Returns `failed` if any point failed.
  ExitStatus finish();

  [[nodiscard]] bool has_warnings() const {
    return !by_warning_.empty() || !plan_.cluster.warnings().empty();
  }

 private:
  struct SeriesState {
    const Series* series = nullptr;
    std::size_t start = 0;  // among the stage's points
    EarlierSeries earlier;
    bool is_measured = false;  // in this launch
    bool is_saved = true;
    std::optional<Record> replaced = {};
  };

  // The launcher then prints one summary, or one verdict, for all its launches.
  [[nodiscard]] bool is_pooled_later() const {
    return view_.is_concluded_later ? view_.is_concluded_later()
                                    : record_.launch->role == LaunchRole::repeat && !verbose_;
  }
  SeriesState& series_of(std::size_t index);
  void tell_of(const PointOutcome& outcome);
  void enter_outcomes();
  [[nodiscard]] Record record_of(std::size_t first, std::size_t count) const;
  void save(SeriesState& state, const Json& conclusions, bool is_last);
  void count(const RecordedPoint& point, const Placement& placement);
  void add_to_document(Record record, const Json& conclusions);
  void note_what_was_resumed();

  const Plan& plan_;
  View view_;
  bool verbose_;
  Console& console_;
  OutputFolder folder_;
  std::optional<Record> document_;  // under --json: all stages so far
  Progress progress_;
  DistanceFromEarlier distance_;
  double seconds_ = 0;
  bool has_told_of_noise_ = false;

  std::recursive_mutex guard_;  // for the seven below, and for saving
  Record record_;               // without points
  const Stage* stage_ = nullptr;
  std::vector<RecordedPoint> points_;            // of the stage; `planned` until they have a sample
  std::map<std::size_t, PointOutcome> pending_;  // newer than those
  std::vector<SeriesState> series_;
  std::uint64_t next_save_ns_ = 0;
  bool has_printed_document_ = false;

  std::set<std::size_t> told_;  // of the stage's points
  std::size_t failures_told_ = 0;
  std::size_t points_kept_ = 0;
  std::size_t points_redone_ = 0;
  std::size_t points_carried_ = 0;
  std::size_t points_only_in_json_ = 0;
  std::size_t points_on_small_pages_ = 0;  // where huge ones were wanted
  std::size_t points_saved_ = 0;
  std::size_t series_saved_ = 0;
  std::string last_skip_reason_;
  std::map<std::string_view, std::string> obstacle_by_engine_;  // of the named ones; empty once it has run
  std::map<Status, std::size_t> by_status_;
  std::map<Warning, std::size_t> by_warning_;
};

}  // namespace xferbench
