#pragma once

#include <span>

#include "kernels/kernel.hpp"

namespace xferbench {

// Parses, dispatches, and turns an error into a message and an exit status. Tests pass kernels of their own.
int run_program(int argc, char** argv, std::span<const Kernel> kernels);

}  // namespace xferbench
