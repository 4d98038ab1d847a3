#include "perftest/commands/compare/paired_launches.hpp"

#include <algorithm>
#include <deque>
#include <random>

#include "perftest/report/side_warnings.hpp"
#include "utils/lists.hpp"
#include "utils/machine/timer.hpp"
#include "utils/stop_signal.hpp"
#include "utils/subprocess.hpp"
#include "utils/text.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

// Of the lines that Console::note wrote.
struct NoteReader {
  std::vector<std::string> notes;
  bool is_in_note = false;

  void take(std::string_view line) {
    constexpr std::string_view label = "note: ";
    if (line.starts_with(label)) {
      notes.push_back(printable(line.substr(label.size())));
      is_in_note = true;
    } else if (is_in_note && line.starts_with(std::string(label.size(), ' '))) {
      notes.back() += " " + printable(line.substr(label.size()));
    } else {
      is_in_note = false;
    }
  }
};

// The sides' own consoles are not shown, so the verdict must hold what they said.
void add_notes(const std::array<std::vector<std::string>, 2>& notes, PairedResults& paired) {
  constexpr std::size_t most_notes = 10;
  for (const std::size_t which : {0, 1}) {
    const char* side = which == 0 ? "the base" : "the new side";
    std::vector<std::string>& kept = paired.results[which].notes;
    for (const std::string& note : first_of(notes[which], most_notes))
      kept.push_back(
          fmt::format("Note of {}: {}", contains(notes[1 - which], note) ? "both sides" : side, note));
    if (notes[which].size() > most_notes)
      kept.push_back(fmt::format("Run {} alone to see its other notes.", side));
  }
}

// Returns its notes.
std::vector<std::string> run_command(const std::string& command, const fs::path& folder,
                                     const PairedRequest& request) {
  const double timeout_seconds = request.timeout_seconds;
  constexpr std::size_t lines_kept = 8;
  std::vector<std::string> words = split_words(command);
  const auto program = std::find_if(words.begin(), words.end(), [](const std::string& word) {
    return word.starts_with('-') || word.find('=') == std::string::npos || word.find('/') < word.find('=');
  });
  if (program == words.end())
    refuse("'{}' names no program.\nGive xferbench's arguments, such as '-e 20'.", printable(command));
  std::vector<std::string> environment(words.begin(), program);
  words.erase(words.begin(), program);
  if (words.front().starts_with('-') || contains(request.own_commands, words.front()))
    words.insert(words.begin(), fs::read_symlink("/proc/self/exe"));
  words.insert(words.end(), {"-o", fs::absolute(folder)});
  Subprocess child(words, environment);
  std::deque<std::string> last_messages;
  NoteReader notes;
  const auto on_line = [&](Subprocess::Stream stream, std::string_view line) {
    if (stream != Subprocess::Stream::err) return;
    notes.take(line);
    last_messages.push_back("| " + printable(line));
    if (last_messages.size() > lines_kept) last_messages.pop_front();
  };
  const std::optional<int> status = child.wait(on_line, timeout_seconds);
  std::error_code missing;
  if (status == 0 && !fs::is_empty(folder, missing) && !missing) return notes.notes;
  if (status == 0)
    refuse(
        "'{}' ended well, but wrote no results to the folder that was appended as -o DIR.\nGive a command "
        "that measures, and passes its arguments on to xferbench.",
        printable(command));
  last_messages.push_front(status ? fmt::format("'{}' ended with status {}.", printable(command), *status)
                                  : fmt::format("'{}' had not ended after {:g} s, and was stopped.\nRaise "
                                                "--timeout, or measure fewer points.",
                                                printable(command), timeout_seconds));
  throw Error(status == 2 ? ExitStatus::refused : ExitStatus::failed,
              join({last_messages.begin(), last_messages.end()}, "\n"));
}

void read_pair(const fs::path& folder, std::size_t pair, ResultSet& results) {
  try {
    read_results(folder, results);
  } catch (const Error& error) {
    refuse("{} left nothing to judge: {}", results.name, error.what());
  }
  results.pairs.resize(results.records.size(), pair);
}

}  // namespace

PairedResults run_pairs(const PairedRequest& rules, Console& console) {
  catch_stop_signals();
  std::optional<TemporaryFolder> scratch;
  // A folder of its own, so that no launch of an earlier `ab` is taken for one of this.
  const fs::path root =
      rules.folder ? *rules.folder / ("ab-" + Launch::starting_now().id) : scratch.emplace().path();
  PairedResults paired;
  std::array<std::vector<std::string>, 2> notes;
  std::mt19937 random(std::random_device{}());
  std::array<std::size_t, 2> order{0, 1};
  const std::uint64_t start_ns = monotonic_ns();
  for (std::size_t pair = 1;; ++pair) {
    std::shuffle(order.begin(), order.end(), random);
    for (const std::size_t which : order) {
      const fs::path folder = root / (which == 0 ? "a" : "b") / launch_folder(LaunchRole::repeat, pair);
      const std::vector<std::string> said = run_command(rules.commands[which], folder, rules);
      paired.results[which].name = fmt::format("'{}'", printable(rules.commands[which]));
      read_pair(folder, pair, paired.results[which]);
      for (const std::string& note : said) {
        if (!repeats_a_warning(note, paired.results[which])) append_once(notes[which], note);
      }
    }
    Rules judging = rules.judging;
    judging.pairs = pair;
    paired.comparison = judge(match(paired.results[0], paired.results[1], rules.allowances), judging);
    const double seconds = seconds_since(start_ns);
    paired.comparison.seconds_a_pair = seconds / static_cast<double>(pair);
    // Or a change could pass by being so slow that its pairs do not fit.
    const bool must_go_on = !rules.is_time_fixed && paired.comparison.lacks_pairs() &&
                            std::ranges::any_of(paired.comparison.judgements, &Judgement::is_suspect);
    if (paired.comparison.verdict() != Verdict::inconclusive ||
        (!must_go_on && seconds + paired.comparison.seconds_a_pair > rules.max_seconds)) {
      add_notes(notes, paired);
      return paired;
    }
    console.progress(fmt::format("{} in {}; {} undecided", count_of(pair, "pair"), format_duration(seconds),
                                 count_of(paired.comparison.count(Verdict::inconclusive, false), "point")));
  }
}

}  // namespace xferbench
