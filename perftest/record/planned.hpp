#pragma once

#include <string>

#include "perftest/plan/plan.hpp"
#include "perftest/record/record.hpp"

namespace xferbench {

// What a record says before anything is measured.

// With no points yet. The launch gets its machine, and its software.
Record start_record(std::string kind, Launch launch, const Plan& plan);

// The record's `machine`, with what an examination has added to its identity, such as the serial number.
Json examined_host_json(const Plan& plan, const MachineIdentity& identity);

// A point of the record's launch, as `planned` or `skipped`. The record notes the roles of its fields.
RecordedPoint planned_point(const Point& point, const Series& series, const Plan& plan, Record& record);

// Refuses a plan with a series whose record would be too large to read back.
void require_readable_records(const Plan& plan);

}  // namespace xferbench
