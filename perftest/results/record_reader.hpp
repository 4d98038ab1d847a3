#pragma once

#include <optional>

#include "perftest/results/json.hpp"
#include "utils/files.hpp"

namespace xferbench {

// Refuses a file that is not JSON or is past the limits, and names it.
Json read_json(const fs::path& file);

// Refuses a document that is no record, or one of a newer format. A record has `launch.id` and `points`.
void require_record(const Json& json, const fs::path& file);

// Absent if the file is anything but a record.
std::optional<Json> try_record(const fs::path& file);

}  // namespace xferbench
