#pragma once

#include <memory>
#include <vector>

#include "perftest/plan/engine_kind.hpp"
#include "utils/machine/machine.hpp"

namespace xferbench {

class Engine;
struct EngineSetup;

// The code behind the rows of the engine table that cores run.
std::unique_ptr<Engine> make_engine(EngineId id, const EngineSetup& setup);

// Why this host cannot run it; empty if it can.
std::string obstacle_to(const EngineKind& engine);

std::unique_ptr<Engine> make_direct_engine(const EngineSetup& setup);
std::unique_ptr<Engine> make_cma_engine(const EngineSetup& setup);
std::unique_ptr<Engine> make_mpi_engine(const EngineSetup& setup);
std::unique_ptr<Engine> make_queue_engine(const EngineSetup& setup);
std::unique_ptr<Engine> make_sdma_engine(const EngineSetup& setup);
std::unique_ptr<Engine> make_shmem_engine(const EngineSetup& setup);
std::string cma_obstacle();
std::string sdma_obstacle();

// These two load the driver. They are defined in gpu/.
std::string gpu_obstacle();
std::vector<Gpu> find_gpus();

}  // namespace xferbench
