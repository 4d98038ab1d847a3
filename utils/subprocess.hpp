#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "utils/files.hpp"

namespace xferbench {

// The nearest first, as far as they can be seen.
std::vector<int> ancestors_of_this_process();

// A child started without a shell, with no input, in a process group of its own so that Ctrl-C reaches only
// its parent. It gets SIGTERM if the parent dies, and its own children end with it.
class Subprocess {
 public:
  enum class Stream { out, err };
  using LineHandler = std::function<void(Stream, std::string_view)>;

  // Refuses a program that cannot be started. `environment` holds NAME=VALUE entries to add.
  explicit Subprocess(std::vector<std::string> words, std::vector<std::string> environment = {});
  Subprocess(const Subprocess&) = delete;
  Subprocess& operator=(const Subprocess&) = delete;
  ~Subprocess();

  // Waits a tenth of a second at most, and hands over each line that has arrived. Once the child has ended,
  // returns its status as a shell reports it.
  std::optional<int> poll(const LineHandler& on_line);

  // Polls until the child has ended. A stop request ends the wait, as an Error.
  int wait(const LineHandler& on_line);
  // Absent if it is still running after so long.
  std::optional<int> wait(const LineHandler& on_line, double seconds);

  void send(int signal) const;
  [[nodiscard]] bool is_stopped() const;
  void wake() const;

 private:
  struct Output {
    FileDescriptor pipe;
    std::string unfinished_line;
  };

  // Returns whether anything happened within the time.
  bool read_output(int milliseconds, const LineHandler& on_line);

  int process_ = -1;
  std::array<Output, 2> outputs_;
};

}  // namespace xferbench
