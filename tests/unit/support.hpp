#pragma once

#include <gmock/gmock.h>

#include <cstdlib>
#include <fstream>
#include <string>

#include "utils/error.hpp"
#include "utils/files.hpp"

namespace xferbench {

// The message with which `action` is refused, or a text that says it was not.
template <class Action>
std::string refusal_of(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error.status() == ExitStatus::refused ? error.what() : "another status";
  }
  return "accepted";
}

class Sandbox : public TemporaryFolder {
 public:
  fs::path write(const fs::path& name, const std::string& content) {
    fs::create_directories((path() / name).parent_path());
    std::ofstream(path() / name, std::ios::binary) << content;
    return path() / name;
  }
};

}  // namespace xferbench
