#pragma once

#include "perftest/commands/flows/listed_flow.hpp"
#include "perftest/commands/survey/check.hpp"
#include "perftest/record/record.hpp"

namespace xferbench {

// --soak: whether a machine keeps its speed once it is warm.

// All cores and those GPUs read at once. The cores share themselves out between the kinds of memory that they
// have. A read's sum checks every byte however often it goes round, where a copy would write over what it has
// not checked.
std::vector<ListedFlow> soak_flows(const Machine& machine, const std::vector<MemoryKind>& kinds,
                                   const std::vector<int>& gpus);

// That a survey starts. A soak needs one for each of its flows.
int survey_pes(const Machine& machine, bool soaks);

// Absent where the record has no soak.
std::optional<Check> check_soak(const Record& record, const Machine& machine);

// A curve for each kind of memory; null where there is none.
Json soak_json(const Record& record, const Machine& machine);

}  // namespace xferbench
