#include <array>
#include <memory>

#include "perftest/commands/compare/paired_launches.hpp"
#include "perftest/commands/judging.hpp"
#include "perftest/commands/shared_options.hpp"
#include "perftest/commands/values.hpp"

// The two commands that judge new results against a base: `compare` reads them, and `ab` measures them.
namespace xferbench {
namespace {

struct ComparisonRequest : JudgingRequest {
  ComparisonRequest() : JudgingRequest{"comparison.json"} {}
  std::array<std::string, 2> arguments;
  std::vector<std::string> own_commands;
  std::optional<double> max_seconds;
  std::optional<double> timeout_seconds;
};

constexpr const char* every_point_help = "Print every point, not only the worst.";

Option compared_argument(const char* name, const char* help, std::string& target) {
  return {name, name, help, [&target](const Values& values) { target = values[0]; }};
}

ExitStatus run_compare(const ComparisonRequest& request, Console& console) {
  prepare_verdict(request, parse_path(request.arguments[0]));
  ResultSet base{printable(request.arguments[0])};
  ResultSet fresh{printable(request.arguments[1])};
  read_results(parse_path(request.arguments[0]), base);
  read_results(parse_path(request.arguments[1]), fresh);
  const Comparison comparison =
      judge(match(base, fresh, request.gate.allowances), request.gate.rules(Design::stored));
  const std::map<std::string, std::string> base_launches = launches_of(base);
  for (const auto& launch : launches_of(fresh)) {
    if (base_launches.contains(launch.first))
      console.note("a launch is on both sides, so it is compared with itself.");
  }
  return publish_verdict(comparison_report(base, fresh, comparison, request.gate.strict), request, console);
}

ExitStatus run_ab(const ComparisonRequest& request, Console& console) {
  prepare_verdict(request);
  const double max_seconds = request.max_seconds.value_or(60);
  const PairedRequest asked{request.arguments,
                            request.gate.rules(Design::paired),
                            request.gate.allowances,
                            max_seconds,
                            request.timeout_seconds.value_or(std::max(10 * max_seconds, 60.0)),
                            request.folder,
                            request.own_commands,
                            request.max_seconds.has_value()};
  const auto [results, comparison] = run_pairs(asked, console);
  return publish_verdict(comparison_report(results[0], results[1], comparison, request.gate.strict), request,
                         console);
}

}  // namespace

Command compare_command() {
  const auto request = std::make_shared<ComparisonRequest>();
  return {
      "compare",
      "Did it get slower between two recorded sets of launches?",
      {{"Arguments",
        {compared_argument("BASE", "A folder of results, with any number of launches, or one record.",
                           request->arguments[0]),
         compared_argument("NEW", "The same, to judge against it.", request->arguments[1])}},
       gate_options(request->gate),
       verdict_options(*request, "Write comparison.json, and the pictures of -a, there.", every_point_help)},
      {"xferbench compare before after", "xferbench compare before after --threshold 10% --junit gate.xml"},
      [request](const Invocation& invocation) { return run_compare(*request, invocation.console); }};
}

Command ab_command(const std::vector<Command>& measuring) {
  const auto request = std::make_shared<ComparisonRequest>();
  for (const Command& command : measuring) request->own_commands.push_back(command.name);
  return {
      "ab",
      "Did it get slower between two command lines, run turn by turn?",
      {{"Arguments",
        {compared_argument("CMD_A",
                           "The base, in quotes: arguments for this xferbench, or a whole command line. It "
                           "is split into words, gets -o DIR "
                           "appended, and runs without a shell. NAME=VALUE words may lead it.",
                           request->arguments[0]),
         compared_argument("CMD_B", "The one to judge against it.", request->arguments[1]),
         {"--max-time", "SECONDS",
          "Start no pair that would end later than this. Default: 60, but what looks slow gets its six "
          "pairs.",
          [request](const Values& values) { request->max_seconds = parse_decimal(values[0], 0.001, 1e7); }},
         {"--timeout", "SECONDS",
          "End a command that runs longer, with its children, and exit 1. Default: ten times --max-time, and "
          "at least 60.",
          [request](const Values& values) {
            request->timeout_seconds = parse_decimal(values[0], 0.1, 1e7);
          }}}},
       gate_options(request->gate),
       verdict_options(*request, "Keep the launches and comparison.json there. Default: nothing is kept.",
                       every_point_help)},
      {"xferbench ab 'old/xferbench -e 20' 'new/xferbench -e 20'",
       "xferbench ab '-e 20 --kernel memcpy' '-e 20' --max-time 30"},
      [request](const Invocation& invocation) { return run_ab(*request, invocation.console); }};
}

}  // namespace xferbench
