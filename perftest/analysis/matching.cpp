#include "perftest/analysis/matching.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "perftest/record/keys.hpp"
#include "perftest/record/steering.hpp"
#include "utils/error.hpp"
#include "utils/lists.hpp"
#include "utils/statistics.hpp"
#include "utils/text.hpp"

namespace xferbench {

namespace {

using ValuesByName = std::map<std::string, std::set<std::string>>;

// The points of a set of results, and the circumstances in which they were measured.
struct IndexedResults {
  std::string name;
  std::vector<const RecordedPoint*> points;
  std::vector<Configuration> configurations;  // of each point
  std::vector<std::string> launches;          // likewise; under `ab` they sort by their pair
  ValuesByName circumstances;                 // CPU, host, MPI, settings and so on
  std::set<std::string> all_of;               // settings of which it ran all values that its release had

  explicit IndexedResults(const ResultSet& results) : name(results.name) {
    for (std::size_t index = 0; index < results.records.size(); ++index)
      add(results.records[index], index < results.pairs.size() ? results.pairs[index] : 0);
  }

 private:
  void note(std::string_view what, std::string_view value) {
    if (!value.empty()) circumstances[std::string(what)].emplace(value);
  }

  void add(const Record& record, std::size_t pair) {
    const Launch* noted = nullptr;
    for (const RecordedPoint& point : record.points) {
      if (is_stray_recheck(point, record)) continue;
      points.push_back(&point);
      launches.push_back(fmt::format("{:09} {}", pair, point.launch->id));
      for (const auto& [key, value] : configurations.emplace_back(configuration_of(point, record)).settings)
        circumstances[key].insert(value);
      note("the kernel's library (hash)", text_at(point.at(key::kernel_library), key::hash));
      if (std::exchange(noted, point.launch.get()) == point.launch.get()) continue;
      // A survey's points of the CPU are the same whether or not it has looked at the GPUs.
      const bool is_survey = record.kind == "survey";
      circumstances["CPU model"].insert(is_survey ? text_at(noted->machine, key::cpu_model)
                                                  : model_of(noted->machine));
      if (is_survey) note("GPU model", text_at(noted->machine, key::gpu_model));
      note(key::host, text_at(noted->machine, key::host));
      note("system", text_at(noted->machine, key::os));
      for (const auto& [variable, value] : steering_among(noted->environment)) note(variable, value);
      note("MPI", text_at(noted->software, key::mpi));
      for (const Key key : {key::compiler, key::xferbench, key::build})
        note(key, text_at(noted->software, key));
    }
    const Json& identity = member(member(record.head, key::machine), key::identity);
    note("BIOS", text_at(identity, key::bios));
    note(key::microcode, text_at(identity, key::microcode));
    const Json& one_sided = member(record.head, key::one_sided);
    note("one-sided MPI",
         trim(text_at(one_sided, key::component) + " " + text_at(one_sided, key::transport)));
    note("the OpenSHMEM library (hash)", text_at(member(record.head, key::shmem_library), key::hash));
    note(key::page_bytes, text_at(record.head, key::page_bytes));
    for (const std::string& key : texts_of(member(record.head, key::all_of))) all_of.insert(key);
  }
};

std::string values_text(const std::set<std::string>& values) {
  constexpr std::size_t most_listed = 4;
  std::vector<std::string> shown(values.begin(), values.end());
  if (shown.size() > most_listed) {
    shown.resize(most_listed);
    shown.emplace_back("...");
  }
  return shown.empty() ? "none" : join(shown, " / ");
}

std::string difference_text(const std::string& name, const std::set<std::string>& before,
                            const std::set<std::string>& after) {
  return fmt::format("{}: {} -> {}", name, values_text(before), values_text(after));
}

// Values that the base's release cannot have had, since it ran all that it had.
ValuesByName new_values(IndexedResults& base, IndexedResults& fresh) {
  ValuesByName found;
  for (const std::string& name : base.all_of) {
    std::set<std::string> added = fresh.circumstances[name];
    std::erase_if(added, [&](const std::string& value) {
      return base.circumstances[name].contains(value) || value == "auto";
    });
    // With no value in common, the new command has simply asked for something else.
    if (!added.empty() && added != fresh.circumstances[name]) found[name] = std::move(added);
  }
  return found;
}

std::vector<std::string> differences_between(ValuesByName before, ValuesByName after,
                                             const ValuesByName& added) {
  std::vector<std::string> differences;
  for (const auto& [name, values] : added) {
    for (const std::string& value : values) after[name].erase(value);
    differences.push_back(fmt::format("{}: new, and so without a baseline: {}", name,
                                      join({values.begin(), values.end()}, ", ")));
  }
  for (const auto& entry : after) before.try_emplace(entry.first);
  // Not every record tells these.
  for (const std::string& name : std::array<std::string, 6>{"GPU model", key::build, key::page_bytes,
                                                            "one-sided MPI", "BIOS", key::microcode}) {
    if (before[name].empty() || after[name].empty()) before.erase(name);
  }
  for (const auto& [name, values] : before) {
    if (values != after[name]) differences.push_back(difference_text(name, values, after[name]));
  }
  return differences;
}

// `model` is one of their circumstances.
void require_one_model(const std::string& model, IndexedResults& base, IndexedResults& fresh) {
  const std::set<std::string>& before = base.circumstances[model];
  const std::set<std::string>& after = fresh.circumstances[model];
  if (before == after && before.size() == 1) return;
  refuse(
      "the {} differs: {} has {}, and {} has {}.\nRecord the baseline on this kind of machine, or "
      "pass --allow-other-cpu.",
      model, base.name, values_text(before), fresh.name, values_text(after));
}

void require_one_cpu(IndexedResults& base, IndexedResults& fresh) {
  const std::set<std::string>& before = base.circumstances["CPU model"];
  const std::set<std::string>& after = fresh.circumstances["CPU model"];
  // One host is taken to have kept its CPU.
  if (before.contains(std::string(unknown_cpu)) || after.contains(std::string(unknown_cpu))) {
    const std::set<std::string>& hosts = base.circumstances[key::host];
    if (hosts == fresh.circumstances[key::host] && hosts.size() <= 1) return;
    refuse(
        "the CPU model is unknown, and the hosts differ: {} has {}, and {} has {}.\nIf they are of one kind, "
        "pass --allow-other-cpu.",
        base.name, values_text(hosts), fresh.name, values_text(fresh.circumstances[key::host]));
  }
  require_one_model("CPU model", base, fresh);
}

// A point of either set, while it is not known whether the other has it.
struct MatchCandidate {
  MatchedPoint matched;
  const RecordedPoint* first = nullptr;
  std::array<ValuesByName, 2> conditions;
  std::set<std::string> reference_versions;
  std::map<std::string, std::array<std::map<std::string, double>, 2>> references;  // by name, set and launch

  // Of those that every launch has, the one whose ratio to the figure scatters least over the base's
  // launches.
  void choose_reference() {
    if (reference_versions.size() > 1 || reference_versions.contains("")) return;
    double least = INFINITY;
    for (const auto& [name, rates] : references) {
      if (rates[0].size() != matched.base.size() || rates[1].size() != matched.fresh.size()) continue;
      std::vector<double> ratios;
      for (const auto& [launch, rate] : rates[0]) ratios.push_back(std::log(matched.base.at(launch) / rate));
      const double scatter = ratios.size() < 3 ? 0 : standard_deviation(ratios);
      if (scatter >= least) continue;
      least = scatter;
      std::tie(matched.reference, matched.base_reference, matched.fresh_reference) =
          std::tie(name, rates[0], rates[1]);
    }
  }

  void add(const RecordedPoint& point, const std::string& launch, bool is_fresh) {
    (is_fresh ? matched.fresh : matched.base)[launch] = point.figure.value;
    reference_versions.insert(reference_of(point).version);
    for (const auto& [which, sampled] : point.secondary) {
      if (which == Secondary::reference || which >= Secondary::reference_x4)
        references[std::string(name_of(which))][is_fresh ? 1 : 0][launch] =
            reference_of(point, which).gb_per_s;
    }
    // Half the distance between a normal distribution's quartiles is 0.6745 of its standard deviation.
    if (!point.figure.samples.empty())
      matched.sample_noise =
          std::max(matched.sample_noise, relative_spread(values_of(point.figure.samples)) / 0.6745);
    for (const auto& [name, value] : conditions_of(point)) conditions[is_fresh ? 1 : 0][name].insert(value);
  }
};

// Of each condition, the values that the sets have at points where they differ in it.
void add_unlike_conditions(const std::vector<MatchCandidate>& points, std::vector<std::string>& differences) {
  std::map<std::string, std::array<std::set<std::string>, 2>> unlike;
  for (const MatchCandidate& point : points) {
    const auto& [before, after] = point.conditions;
    for (const auto& [name, values] : before) {
      if (!after.contains(name) || after.at(name) == values) continue;
      unlike[name][0].insert(values.begin(), values.end());
      unlike[name][1].insert(after.at(name).begin(), after.at(name).end());
    }
  }
  for (const auto& [name, values] : unlike)
    differences.push_back(difference_text(name, values[0], values[1]));
}

// The defaults of a matrix have not always been the same, so its command line may not tell.
std::string options_that_match(const ResultSet& base) {
  std::vector<std::string> tests;
  std::vector<std::string> blocks;
  for (const Record& record : base.records) {
    for (const RecordedPoint& point : record.points) {
      if (record.kind != "matrix") return "";
      append_once(tests, point.text(key::test));
      append_once(blocks, point.text(key::blocks));
    }
  }
  return fmt::format("\nTo match {}, give matrix `-t {} {} {}`.", base.name, join(tests, ","),
                     blocks.size() == 1 ? "-b" : "--block-list", join(blocks, ","));
}

}  // namespace

std::map<std::string, std::string> launches_of(const ResultSet& results) {
  std::map<std::string, std::string> started;
  for (const Record& record : results.records) {
    for (const RecordedPoint& point : record.points) {
      if (!is_stray_recheck(point, record)) started.try_emplace(point.launch->id, point.launch->started);
    }
  }
  return started;
}

Matching match(const ResultSet& base, const ResultSet& fresh, Allowances allowances) {
  for (const ResultSet* results : {&base, &fresh}) {
    for (const Record& record : results->records)
      require_one_kind_of_origin(base.records.front().is_modelled(), record.is_modelled());
  }
  IndexedResults before(base);
  IndexedResults after(fresh);
  if (!allowances.other_cpu) {
    require_one_cpu(before, after);
    if (!before.circumstances["GPU model"].empty() && !after.circumstances["GPU model"].empty())
      require_one_model("GPU model", before, after);
  }
  std::set<std::string> distinguishing = distinguishing_settings(before.configurations);
  distinguishing.merge(distinguishing_settings(after.configurations));
  const ValuesByName added = new_values(before, after);
  const auto is_added = [&](const auto& setting) {
    return added.contains(setting.first) && added.at(setting.first).contains(setting.second);
  };
  Matching matching{.differences = differences_between(before.circumstances, after.circumstances, added)};
  std::vector<MatchCandidate> candidates;
  std::map<std::string, std::size_t> places;
  NamedValues series_names;  // the first that each series was given
  for (const IndexedResults* results : {&before, &after}) {
    for (std::size_t index = 0; index < results->points.size(); ++index) {
      const RecordedPoint& point = *results->points[index];
      const auto& [workload, settings] = results->configurations[index];
      const std::string suffix = results->configurations[index].suffix(distinguishing);
      MatchedPoint named{
          workload, series_names.try_emplace(workload.series_key, workload.series).first->second + suffix};
      if (point.status == Status::failed)
        matching.gaps.push_back({fmt::format("{} failed in {}", named.name(), results->name), point.fields});
      if (!point.ok() || std::any_of(settings.begin(), settings.end(), is_added)) continue;
      const auto [place, is_new] = places.emplace(workload.key() + suffix, candidates.size());
      if (is_new) candidates.push_back({std::move(named), &point});
      candidates[place->second].add(point, results->launches[index], results == &after);
    }
  }
  add_unlike_conditions(candidates, matching.differences);
  for (MatchCandidate& candidate : candidates) {
    candidate.choose_reference();
    MatchedPoint& point = candidate.matched;
    if (point.base.empty() || point.fresh.empty()) {
      matching.gaps.push_back(
          {fmt::format("{} is missing from {}", point.name(), point.base.empty() ? base.name : fresh.name),
           candidate.first->fields, point.base.empty()});
    } else {
      matching.points.push_back(std::move(point));
    }
  }
  if (matching.points.empty()) {
    refuse(
        "{} and {} have no measured point in common{}.\nMeasure both with the same tests, types, sizes, "
        "blocks and cache mode.{}",
        base.name, fresh.name, matching.gaps.empty() ? "" : ": " + matching.gaps.front().text,
        options_that_match(base));
  }
  if (!matching.gaps.empty() && !allowances.missing) {
    refuse(
        "{} failed or missing: {}{}.\nMeasure both alike, or pass --allow-missing to judge the other "
        "{}.",
        count_of(matching.gaps.size(), "point"), matching.gaps.front().text,
        matching.gaps.size() > 1 ? ", and more" : "", matching.points.size());
  }
  return matching;
}

}  // namespace xferbench
