#pragma once

#include <vector>

#include "perftest/commands/command.hpp"

namespace xferbench {

// Applies the arguments and the environment to the options of the command that they name, or else of the
// first. Returns that command; null after printing --help or --version.
const Command* parse_command_line(const std::vector<Command>& commands, Invocation& invocation,
                                  std::vector<std::string>& notes);

}  // namespace xferbench
