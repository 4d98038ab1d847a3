#include "perftest/cli/program.hpp"

int main(int argc, char** argv) {
  return xferbench::run_program(argc, argv, xferbench::builtin_kernels());
}
