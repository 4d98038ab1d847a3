#include "perftest/report/console.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "perftest/report/table.hpp"
#include "utils/files.hpp"
#include "utils/machine/timer.hpp"
#include "utils/text.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

// "error: first line", with further lines indented under it.
std::string labelled(std::string_view label, std::string_view text) {
  return fmt::format("{}: {}\n", label, join(split(text, '\n'), "\n" + std::string(label.size() + 2, ' ')));
}

bool can_redraw() {
  const char* kind = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

}  // namespace

void Console::note(const std::string& text) {
  if (noted_.insert(text).second)
    write(Channel::messages, labelled("note", join(wrapped(text, console_columns - 6), "\n")));
}

void Console::error(std::string_view text) {
  write(Channel::messages, labelled("error", text));
}

Terminal::Terminal() : interactive_(can_redraw()), last_progress_ns_(monotonic_ns()) {}

Terminal::~Terminal() {
  clear_progress();
}

void Terminal::write(Channel channel, std::string_view text) {
  if (channel == Channel::progress) return show_progress(text);
  clear_progress();
  const int code = write_all(channel == Channel::results ? STDOUT_FILENO : STDERR_FILENO, text);
  if (channel == Channel::results && code != 0 && code != EPIPE) write_failure_ = code;
}

void Terminal::show_progress(std::string_view text) {
  constexpr double seconds_between_log_lines = 30;
  if (text.empty()) return clear_progress();
  if (interactive_) {
    // A line that wraps could not be redrawn.
    winsize window{};
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0)
      text = text.substr(0, window.ws_col - 1);
    write_all(STDERR_FILENO, fmt::format("\r{}\033[K", text));
    progress_shown_ = true;
  } else if (seconds_since(last_progress_ns_) > seconds_between_log_lines) {
    // A log gets the words without the bar.
    write_all(STDERR_FILENO,
              fmt::format("{}\n", text.starts_with('[') ? text.substr(text.find("] ") + 2) : text));
    last_progress_ns_ = monotonic_ns();
  }
}

void Terminal::clear_progress() {
  if (progress_shown_) write_all(STDERR_FILENO, "\r\033[K");
  progress_shown_ = false;
}

void print_last(Console& console, std::string_view document) {
  constexpr double patience_seconds = 10;
  if (document.empty()) return;
  std::error_code unknown;
  const bool is_pipe = fs::is_fifo("/dev/stderr", unknown);
  const std::uint64_t start_ns = monotonic_ns();
  for (int unread = 0; is_pipe && ioctl(STDERR_FILENO, FIONREAD, &unread) == 0 && unread > 0 &&
                       seconds_since(start_ns) < patience_seconds;)
    usleep(1000);
  console.print(document);
}

Progress::Progress(Console& console) : console_(console), start_ns_(monotonic_ns()) {}

Progress::~Progress() {
  console_.progress("");
}

void Progress::show(double done_share, std::string_view label) {
  constexpr std::size_t bar_width = 20;
  if (seconds_since(drawn_ns_) < 0.25) return;
  drawn_ns_ = monotonic_ns();
  // The first round is no guide: it has the kernel trials.
  const std::string left =
      done_share < 0.1 || done_share >= 1
          ? ""
          : fmt::format(", {} left", format_duration(seconds_since(start_ns_) * (1 / done_share - 1)));
  console_.progress(fmt::format("[{:-<{}}] {:.0f}% done{}: {}",
                                std::string(static_cast<std::size_t>(done_share * bar_width), '#'), bar_width,
                                done_share * 100, left, label));
}

}  // namespace xferbench
