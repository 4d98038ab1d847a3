#include "perftest/results/earlier_results.hpp"

#include <map>

#include "perftest/results/record.hpp"
#include "perftest/results/record_reader.hpp"
#include "utils/error.hpp"
#include "utils/text.hpp"

namespace xferbench {
namespace {

// What a planned point and a measured one have in common.
std::string identity_of(const Json& point) {
  std::string identity;
  const auto add = [&](const Json& object, std::initializer_list<const char*> keys) {
    for (const char* key : keys) identity += json_text(object.value(key, Json()), -1) + ",";
  };
  add(point, {"test",       "datatype", "metric",     "cache",   "batch",  "ub_kib",      "working_set_bytes",
              "size_bytes", "blocks",   "engine",     "kernel",  "pes",    "queue_depth", "strategy",
              "passes",     "work",     "tile_bytes", "buffers", "fanout", "copy_threads"});
  for (const Json& transfer : point.at("transfers"))
    add(transfer, {"pe", "peer", "host", "peer_host", "cpus", "helper_cpus", "src_node", "dst_node"});
  return identity;
}

double timer_hz_of(const Json& record, const Json& host_name) {
  for (const Json& host : record.value("hosts", Json::array())) {
    if (host.at("host") == host_name) return host.at("timer").at("hz");
  }
  return record.at("machine").at("timer").at("hz");
}

// The record's text is kept as it is. The rest serves the CSV and the console.
Result restore(Json stored, const Json& record, const Point& point) {
  Result result{.point = point,
                .status = Status::ok,
                .warnings = stored.at("warnings").get<std::vector<std::string>>()};
  const auto seconds_of = [&](double figure) {
    if (!(figure > 0)) throw std::domain_error("a figure is not above zero");
    return unit_of(point).lower_is_better ? figure / result.figure_of(1) : result.figure_of(1) / figure;
  };
  if (stored.at("kernel_used").is_string())
    result.kernel_used = printable(stored["kernel_used"].get<std::string>());
  result.loop_count = stored.value("loop_count", std::uint64_t{1});
  for (const Json& sample : stored.at(unit_of(point).samples_key))
    result.samples.push_back(seconds_of(sample));
  for (const Json& transfer : stored.at("transfers")) {
    result.routes.push_back({transfer.at("core_ticks").get<std::vector<std::uint64_t>>(),
                             timer_hz_of(record, transfer.at("host")),
                             seconds_of(transfer.at(unit_of(point).figure_key)),
                             transfer.value("waiting_seconds", 0.0)});
    if (result.routes.back().core_ticks.empty() || result.samples.empty())
      throw std::domain_error("a list of times is empty");
  }
  if (point.is_latency()) result.tail.p99_seconds = seconds_of(stored.at("latency_p99_ns"));
  if (stored.contains("submit_ns"))
    result.submitting = {stored["submit_ns"].get<double>() / 1e9, stored.at("submitter_free_share")};
  if (!stored.contains("launch")) stored["launch"] = record["launch"];
  result.earlier_text = json_text(stored, -1);
  return result;
}

}  // namespace

std::vector<std::optional<Result>> read_earlier_results(const fs::path& folder, const Series& series,
                                                        const Plan& plan) {
  std::vector<std::optional<Result>> results(series.points.size());
  const fs::path file = folder / series.variant / (series.name + ".json");
  std::error_code missing;
  if (!fs::exists(file, missing)) return results;
  const Json record = read_json(file);
  require_record(record, file);
  const auto give_up = [&](const std::exception& error) {
    refuse("--resume: {} is damaged: {}.\nRemove it, and its series is measured again.",
           printable(file.string()), printable(error.what()));
  };
  try {
    std::map<std::string, const Json*> verified;
    for (const Json& point : record["points"]) {
      const bool has_wanted_pages =
          plan.pages == Pages::automatic || point.at("pages") == name_of(plan.pages);
      if (point.at("status") == "ok" && has_wanted_pages) verified[identity_of(point)] = &point;
    }
    for (std::size_t index = 0; index < results.size(); ++index) {
      const Point& point = series.points[index];
      const auto found = verified.find(identity_of(planned_json(point, plan)));
      if (found != verified.end()) results[index] = restore(*found->second, record, point);
    }
  } catch (const Json::exception& error) {
    give_up(error);
  } catch (const std::domain_error& error) {
    give_up(error);
  }
  return results;
}

}  // namespace xferbench
