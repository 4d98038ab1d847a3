#include "perftest/commands/judging.hpp"

#include "perftest/commands/shared_options.hpp"
#include "perftest/commands/values.hpp"
#include "perftest/record/output_folder.hpp"

namespace xferbench {

OptionGroup verdict_options(JudgingRequest& request, const std::string& folder_help,
                            const std::string& verbose_help) {
  return {"Output",
          {{"-o,--output-dir", "DIR", folder_help,
            [&](const Values& values) { request.folder = parse_path(values[0]); }},
           analysis_option(request.analysis),
           json_option(request.json),
           flag_option("-v,--verbose", verbose_help, request.verbose)}};
}

void prepare_verdict(const JudgingRequest& request, const std::optional<fs::path>& baseline) {
  if (request.analysis != Analysis::none && !request.folder)
    refuse("-a needs a folder to draw into.\nAdd -o DIR.");
  if (request.folder && baseline && lies_within(*request.folder, *baseline))
    refuse("-o {} lies in the baseline, which is never written to.\nChoose another folder.",
           printable(request.folder->string()));
  require_analysis(request.analysis);
  check_gate_files(request.gate, baseline);
  if (request.folder) prepare_folder(*request.folder);
  retire_verdict(request.gate, request.folder, request.document);
}

ExitStatus publish_verdict(const VerdictReport& report, const JudgingRequest& request, Console& console) {
  console.print(request.json ? json_text(report.document) + "\n" : verdict_text(report, request.verbose));
  save_verdict(request.gate, report, request.folder, request.document);
  if (!request.folder) return report.status;
  const ExitStatus drawn = run_analysis(
      request.analysis, {"--csv-path", "./" / *request.folder / request.document}, request.json, console);
  return report.status == ExitStatus::done ? drawn : report.status;
}

}  // namespace xferbench
