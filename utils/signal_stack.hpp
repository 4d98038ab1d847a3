#pragma once

#include <array>
#include <csignal>

namespace xferbench {

// While it lives, this thread can handle a crash even after its stack has overflowed.
class SignalStack {
 public:
  SignalStack() {  // NOLINT(cppcoreguidelines-pro-type-member-init): untouched pages cost nothing
    stack_t stack{};
    if (sigaltstack(nullptr, &stack) != 0 || (stack.ss_flags & SS_DISABLE) == 0) return;
    stack = {.ss_sp = bytes_.data(), .ss_flags = 0, .ss_size = bytes_.size()};
    is_set_ = sigaltstack(&stack, nullptr) == 0;
  }
  SignalStack(const SignalStack&) = delete;
  SignalStack& operator=(const SignalStack&) = delete;
  ~SignalStack() {
    const stack_t none{.ss_flags = SS_DISABLE};
    if (is_set_) sigaltstack(&none, nullptr);
  }

 private:
  std::array<char, 64 << 10> bytes_;
  bool is_set_ = false;
};

}  // namespace xferbench
