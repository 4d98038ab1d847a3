#pragma once

#include "perftest/analysis/survey_step.hpp"
#include "perftest/plan/plan.hpp"

namespace xferbench {

// Those of `asked`, or else all, that this job has to itself. The others join the omissions.
std::vector<int> surveyed_gpus(const Machine& machine, const std::vector<int>& asked,
                               std::vector<std::string>& omissions);

// The points of one of the GPUs' steps. The nth of `gpus` has PE n, so that a step's points share a heap.
Plan plan_gpu_step(SurveyStep step, const std::vector<int>& gpus, Options options, const Cluster& cluster,
                   std::span<const Kernel> kernels);

}  // namespace xferbench
