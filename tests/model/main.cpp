// xferbench on the machine that XFERBENCH_MODEL describes. It tests reasoning, and none of its figures is a
// measurement.

#include <cstdio>
#include <cstdlib>
#include <memory>

#include "model_executor.hpp"
#include "perftest/cli/program.hpp"
#include "perftest/launch/request.hpp"

int main(int argc, char** argv) try {
  using namespace xferbench;
  const char* file = std::getenv("XFERBENCH_MODEL");
  if (file == nullptr) refuse("XFERBENCH_MODEL is not set.\nName a file of tests/model/machines in it.");
  const nlohmann::json description = MachineModel::read(file);
  unsigned launches = 0;
  const ModelledMachine model{fs::path(file).parent_path() / description.at("topology").get<std::string>(),
                              MachineModel::gpus_of(description), [&](const Plan& plan) {
                                return std::make_unique<ModelExecutor>(description, plan, launches++);
                              }};
  return run_program(argc, argv, builtin_kernels(), &model);
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return static_cast<int>(xferbench::ExitStatus::refused);
}
