#pragma once

#include "perftest/analysis/judge.hpp"
#include "perftest/commands/survey/check.hpp"

// --expect: a survey against those of good nodes.
namespace xferbench {

// `record` is one of the launches that were compared. Without a comparison, the survey cannot pass.
Check check_expected(const Comparison* comparison, const Record& record);

}  // namespace xferbench
