#include "perftest/commands/archive/many_records.hpp"

#include <atomic>

#include "perftest/commands/values.hpp"
#include "perftest/report/origins.hpp"

namespace xferbench {

Option folders_argument(std::vector<fs::path>& target) {
  return {"DIR", "[DIR...]", "Folders of results, with their subfolders, or single records.",
          [&target](const Values& values) {
            for (const std::string& value : values) target.emplace_back(parse_path(value));
          }};
}

std::vector<std::string> read_many(const std::vector<fs::path>& paths, const RecordExtractor& extract,
                                   Console& console) {
  if (paths.empty()) refuse("no results are named.\nGive one or more folders, or records.");
  std::atomic<bool> has_record = false;
  std::vector<std::string> complaints = for_each_record(paths, [&](Record record, const fs::path& file) {
    has_record = true;
    return extract(std::move(record), file);
  });
  if (!has_record && complaints.empty())
    refuse("{} holds no record of a measurement.\nName the folders that were given as -o.",
           printable(paths[0].string()));
  for (const std::string& complaint : complaints) {
    if (!has_record && &complaint == &complaints.back()) refuse("{}", complaint);
    console.error(complaint);
  }
  return complaints;
}

VerdictReport judge_archive(const ArchiveRequest& request, HostFolders* hosts,
                            const std::function<VerdictReport(Archive)>& make_report, Console& console,
                            NightFolders* nights) {
  prepare_verdict(request);
  ArchiveBuilder builder(hosts != nullptr);
  Origins origins;
  std::vector<std::string> unread = read_many(
      request.paths,
      [&](const Record& record, const fs::path& /*file*/) {
        return [hosts, nights, &origins, add = builder.extract(record),
                launch = record.launch](const RecordFile& file) {
          add(file);
          if (file.exclusion == Exclusion::none) origins.add(*launch);
          if (hosts != nullptr) hosts->add(file.path, text_at(launch->machine, key::host));
          if (nights != nullptr) nights->add(file.output_folder, launch->started);
        };
      },
      console);
  VerdictReport report = make_report(builder.finish());
  for (std::string& complaint : unread) {
    complaint = split(complaint, '\n').front();
    report.junit.add("not read", complaint, "error", complaint, {complaint});
  }
  if (!unread.empty()) {
    report.status = ExitStatus::refused;
    report.findings.push_back(fmt::format(
        "Left out: {}{}", unread.front(),
        unread.size() == 1 ? "" : fmt::format(" So too: {}.", count_of(unread.size() - 1, "further file"))));
  }
  Json document{{key::format, record_format},      {key::kind, request.kind},
                {key::verdict, report.headline},   {key::threshold, request.gate.threshold},
                {key::findings, report.preamble},  {"not_read", unread},
                {key::measured_on, origins.text()}};
  for (const std::string& finding : report.findings) document[key::findings].push_back(finding);
  for (const auto& entry : report.document.items()) document[entry.key()] = std::move(entry.value());
  report.document = std::move(document);
  return report;
}

}  // namespace xferbench
