#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "perftest/plan/plan.hpp"
#include "perftest/record/record.hpp"
#include "perftest/report/conclusions.hpp"
#include "perftest/report/console.hpp"

namespace xferbench {

// What a run says of its plan before it measures.
struct Header {
  std::vector<std::pair<std::string, std::string>> facts;  // how it measures and counts
  Section placement;                                       // what runs where
};

// How one measuring command shows its plans and its records.
struct View {
  Header (*header)(const Plan& plan, bool verbose);
  // What a dry run would measure, and the memory that it needs.
  std::vector<Section> (*dry_run)(const Plan& plan, bool verbose);
  Conclusions (*conclude)(const Record& record, bool verbose);

  Table (*csv)(const Record& series);
  // The axes that the CSV has a column for; none if it tells all its points apart.
  std::vector<std::string> csv_axes = {};
  // Keys for the record that its conclusions need: what the command knows before it measures.
  std::function<Json(const Plan& plan)> known = {};
  // Those of them that have changed by the end of a stage.
  std::function<Json()> observed = {};
  // Writes the further files that were asked for.
  std::function<void(const Record& record)> save_more = {};
  // The points, by index, on which a conclusion rests that needs a second measurement.
  std::vector<std::size_t> (*suspects)(const Record& record) = nullptr;
  // Set where the conclusions are a verdict, which depends on the command as well as on the points. True if
  // the launcher prints them, after its last launch.
  std::function<bool()> is_concluded_later = {};
};

// The view's, and what is said of every kind of record.
Conclusions conclusions_of(const Record& record, const View& view, bool verbose);

// For a plan whose points are all transfers.
std::vector<std::pair<std::string, std::string>> transfer_facts(const Plan& plan);

// The points and the largest heap of each part of a plan.
std::vector<Section> parts_of_plan(const Plan& plan, const std::string& title,
                                   const std::function<std::string(const Series&, const Point&)>& part_of);
std::vector<Section> series_of_plan(const Plan& plan, bool verbose);

std::string header_text(std::string_view kind, const Plan& plan, const Header& header);

// Prints the plan instead of measuring it, with the time that `launches` of it would take.
void report_dry_run(Record started, const Plan& plan, const View& view, bool verbose, std::uint64_t launches,
                    bool as_json, Console& console);

}  // namespace xferbench
