#include "perftest/commands/shared_options.hpp"

#include "perftest/commands/values.hpp"
#include "perftest/engine/kinds.hpp"
#include "perftest/plan/kernel_choice.hpp"

namespace xferbench {
namespace {

constexpr std::uint64_t highest_exponent = 63;
constexpr std::uint64_t highest_node = 65535;

int parse_int(const Values& values, std::uint64_t lowest, std::uint64_t highest) {
  return static_cast<int>(parse_integer(values[0], lowest, highest));
}

// A list of the rows' names, and of `names`.
template <class Rows>
std::vector<std::string> parse_names(std::string_view list, std::vector<std::string> names,
                                     const Rows& rows) {
  for (const auto& row : rows) names.emplace_back(row.name);
  return parse_list(list, [&](std::string_view part) { return names[parse_name(part, names)]; });
}

std::string parse_routine(std::string_view text) {
  text = trim(text);
  if (text.rfind(':') == 0 || text.ends_with(':') || printable(text) != text)
    refuse("'{}' names no function.\nWrite LIBRARY:SYMBOL, such as ./libmine.so:my_copy.", printable(text));
  return std::string(text);
}

std::vector<std::string> parse_hosts(std::string_view list) {
  std::vector<std::string> hosts;
  for (const std::string& part : split(list, ',')) {
    const std::string& host = hosts.emplace_back(trim(part));
    const std::string name = host.substr(0, host.find(':'));
    if (!is_host_name(name))
      refuse("'{}' is no host name.\nWrite NAME or NAME:PES, with commas between them.", printable(part));
    if (name != host) parse_integer(host.substr(name.size() + 1), 1, most_pes);
  }
  return hosts;
}

std::vector<std::vector<int>> parse_cpu_lists(std::string_view text) {
  std::vector<std::vector<int>> lists;
  for (const std::string& list : split(text, ':')) lists.push_back(without_repeats(parse_ids(list)));
  return lists;
}

std::vector<const Test*> parse_tests(std::string_view list) {
  std::vector<const Test*> tests;
  for (const std::string& part : split(list, ',')) {
    const bool means_atomics = to_lower(trim(part)) == "atomics";
    for (const Test& test : all_tests) {
      if (means_atomics && test.operation == Operation::atomic) append_once(tests, &test);
    }
    for (const Test* test : means_atomics ? std::vector<const Test*>() : parse_rows(part, all_tests))
      append_once(tests, test);
  }
  return tests;
}

Option ignored_option(const std::string& name, const std::string& value, Request& request) {
  return {name, value, "Accepted for mte_perftest's command lines; MPI does this job.",
          [&request, name](const Values&) {
            request.notes.push_back(name + " is ignored: MPI numbers the PEs and connects them.");
          }};
}

void add_label(const std::string& text, std::map<std::string, std::string>& labels) {
  constexpr std::size_t most_labels = 64;
  const std::size_t sign = text.find('=');
  const std::string key(trim(std::string_view(text).substr(0, sign)));
  if (sign == std::string::npos || key.empty())
    refuse("'{}' is no label.\nWrite KEY=VALUE, such as bios=2.14.", printable(text));
  labels[key] = text.substr(sign + 1);
  if (text.size() > kib || labels.size() > most_labels)
    refuse("a record takes {} labels of up to 1 KiB each.\nStore fewer, or shorter ones.", most_labels);
}

Option file_option(const char* name, const char* help, std::optional<fs::path>& target) {
  return {name, "FILE", help, [&target](const Values& values) { target = parse_path(values[0]); }};
}

}  // namespace

double parse_threshold(std::string_view text) {
  text = trim(text);
  const bool has_sign = text.ends_with('%');
  const double percent = parse_decimal(text.substr(0, text.size() - (has_sign ? 1 : 0)), 0, 99);
  if (!has_sign && percent > 0 && percent < 1) {
    refuse("{0:g} could be a share or a percentage.\nWrite {1:g}% or {0:g}%.", percent, percent * 100);
  }
  return percent / 100;
}

OptionGroup transfer_options(Request& request, std::string_view exponents) {
  Options& options = request.options;
  return {"What to measure (a LIST is comma-separated, and each value is measured)",
          {{"-t,--test-type", "LIST",
            "put, bi_put, get, bi_get; all is these four. Also put_signal, read, write, iput, iget, "
            "accumulate, send, and the atomics of `xferbench list`; atomics is all those. Default: put.",
            [&](const Values& values) { options.tests = parse_tests(values[0]); }},
           {"-d,--datatype", "LIST",
            "float, int8, int16, int32, int64, uint8, uint16, uint32, uint64, char; all is these ten. Also "
            "double. Default: float, and for atomics int64.",
            [&](const Values& values) {
              options.datatypes = parse_rows(values[0], all_datatypes);
              options.datatypes_given = true;
            }},
           {"-b,--block-size", "N",
            "Blocks per PE, each on its own core. Default: the PE's physical cores, at most 32.",
            [&](const Values& values) { options.blocks = parse_integers(values[0], 1, most_blocks); }},
           {"--qp", "N", "The same, as mte_perftest's siblings call it.",
            [&](const Values& values) { options.blocks = parse_integers(values[0], 1, most_blocks); }},
           {"--block-range", "MIN MAX", "Every block count from MIN to MAX.",
            [&](const Values& values) { options.blocks = parse_range(values, 1, most_blocks); }},
           {"--block-list", "LIST", "These block counts.",
            [&](const Values& values) { options.blocks = parse_integers(values[0], 1, most_blocks); }},
           {"-e,--exponent", "E", "Transfers of 2^E bytes; also a LIST.",
            [&](const Values& values) {
              options.exponents = parse_integers(values[0], 0, highest_exponent);
              options.sizes.clear();
            }},
           {"--exponent-range", "MIN MAX",
            fmt::format("Every size from 2^MIN to 2^MAX bytes. Default: {}.", exponents),
            [&](const Values& values) {
              options.exponents = parse_range(values, 0, highest_exponent);
              options.sizes.clear();
            }},
           {"--size", "LIST", "Transfers of any whole number of elements, such as 24000,1.5MiB.",
            [&](const Values& values) { options.sizes = sorted(parse_list(values[0], parse_size)); }}}};
}

OptionGroup method_options(Request& request, std::span<const Kernel> kernels) {
  Options& options = request.options;
  return {
      "How to measure",
      {{"--cache", "LIST",
        "cold walks arenas of four times the caches, and so measures memory; hot repeats the same addresses. "
        "Default: cold.",
        [&](const Values& values) {
          options.caches = parse_list(values[0], parse_enum<CacheMode>);
          request.caches_given = true;
        }},
       {"--arena-size", "SIZE", "The size of each cold arena, such as 512MiB. Default: from the caches.",
        [&](const Values& values) { options.arena_bytes = parse_size(values[0]); }},
       {"--kernel", "LIST",
        "auto, all, names from `xferbench list`, or your own function as LIBRARY:SYMBOL. Default: auto, the "
        "fastest by trial.",
        [&options, kernels](const Values& values) {
          options.kernels = parse_list(values[0], [&](std::string_view name) {
            for (const Kernel& kernel : gpu_kernels()) {
              if (kernel.name == to_lower(trim(name))) return std::string(kernel.name);
            }
            return names_a_library(name) ? parse_routine(name)
                                         : parse_names(name, {"auto", "all"}, kernels).front();
          });
        }},
       {"--ub-size", "LIST",
        "KiB of the staged kernel's per-core buffer. Without --kernel, it selects that kernel. Default: 16.",
        [&](const Values& values) { options.ub_kib = parse_integers(values[0], 1, 64 * kib); }},
       {"--pages", "KIND",
        "auto, small or huge, for every buffer. Default: auto, which is huge where the kernel gives them.",
        [&](const Values& values) { options.pages = parse_enum<Pages>(values[0]); }},
       {"--loop-count", "N",
        "Timed transfers per block in one sample. Default: as many as take 2 ms; less for points that run "
        "the same code.",
        [&](const Values& values) {
          options.sampling.loop_count = parse_integer(values[0], 1, 1'000'000'000'000);
        }},
       {"--samples", "N", "A fixed number of samples. Default: one in each of 15 rounds.",
        [&](const Values& values) { options.sampling.samples = parse_integer(values[0], 1, 100'000); }},
       {"--point-time", "SECONDS",
        fmt::format("The most time to sample a point while its median settles. Default: {}.",
                    default_point_seconds),
        [&](const Values& values) {
          options.sampling.point_seconds = parse_decimal(values[0], 1e-6, 86400);
        }},
       {"--precision", "PERCENT",
        "Add rounds until every 95% interval is within ± this, or --max-time is spent. With --repeat, add "
        "launches until they could show a loss of this.",
        [&](const Values& values) {
          const std::string_view text = trim(values[0]);
          options.sampling.precision =
              parse_decimal(text.substr(0, text.size() - (text.ends_with('%') ? 1 : 0)), 0.001, 100) / 100;
        }},
       {"--max-time", "SECONDS",
        fmt::format("Add no rounds after this long. Alone, it adds them until then. Default: {}.",
                    default_max_seconds),
        [&](const Values& values) { options.sampling.max_seconds = parse_decimal(values[0], 0.001, 1e7); }}}};
}

OptionGroup engine_options(Request& request) {
  Options& options = request.options;
  return {
      "How to move the data",
      {{"--engine", "LIST",
        "Names from `xferbench list`. all is direct, cma, mpi, queue and any sdma. Default: direct on one "
        "host, else mpi.",
        [&](const Values& values) { options.engines = parse_names(values[0], {"all"}, all_engines); }},
       {"--metric", "bw|lat|issue",
        "Bandwidth, the time of one completed transfer, or the time to start one. Default: bw.",
        [&](const Values& values) { options.metric = parse_enum<Metric>(values[0]); }},
       {"--batch", "LIST",
        "Wait for completion every N transfers. 0 waits once, before the clock stops. Default: 0, and 1 "
        "beside it.",
        [&](const Values& values) { options.batches = parse_integers(values[0], 0, 1'000'000'000'000); }},
       {"--queue-depth", "N",
        fmt::format("Descriptors in each ring of the queue and sdma engines. Default: {}.",
                    QueueOptions{}.depth),
        [&](const Values& values) { options.queue.depth = parse_integer(values[0], 1, 65536); }},
       {"--helpers", "N",
        "CPU cores of each PE that make the queue engine's copies; at most one a block is used. Default: 1.",
        [&](const Values& values) { options.queue.helpers = parse_integer(values[0], 1, most_blocks); }}}};
}

OptionGroup launch_options(Request& request) {
  LaunchOptions& launch = request.launch;
  return {
      "Starting the PEs",
      {{"--hosts", "A,B", "The hosts, which take the PEs in turn; A:4,B:4 puts four in a row on each.",
        [&](const Values& values) { launch.hosts = parse_hosts(values[0]); }},
       {"--mpi-args", "'...'", "More words for mpirun. They are split as a shell would, and not expanded.",
        [&](const Values& values) { launch.mpi_arguments = split_words(values[0]); }},
       {"--mpi-threads", "MODE",
        "multiple lets each block call MPI from its own core; funneled leaves all to one. Default: auto, "
        "which is multiple where the library can serve it.",
        [&](const Values& values) { launch.threads = parse_enum<MpiThreads>(values[0]); }},
       {"--timeout", "SECONDS",
        "The longest that a PE may give no sign of life, take to start, or take for a sample of your own "
        "kernel. Default: 60.",
        [&](const Values& values) { launch.timeout_seconds = parse_decimal(values[0], 0.1, 1e7); }}}};
}

OptionGroup placement_options(Request& request) {
  PlacementOptions& placement = request.options.placement;
  return {"Where (node and CPU numbers are those of `numactl -H`)",
          {{"--pes,-pes", "N", "The number of PEs. Default: 2.",
            [&](const Values& values) {
              placement.pes = parse_int(values, 2, most_pes);
              request.pes_given = true;
            }},
           {"--prof-pe", "N", "The PE that drives one-way tests and whose times fill the CSV. Default: 0.",
            [&](const Values& values) { placement.profiled_pe = parse_int(values, 0, most_pes - 1); },
            "SHMEM_CYCLE_PROF_PE"},
           {"--memory-type", "LIST",
            "hbm, dram, gpu or auto. hbm never falls back. Default: auto, the nearest HBM if there is any.",
            [&](const Values& values) {
              request.options.memory_types = parse_list(values[0], parse_enum<MemoryType>);
            }},
           {"-gnpus", "N", "How many CPU nodes, or GPUs, the PEs spread over. Default: all.",
            [&](const Values& values) { placement.node_count = parse_int(values, 1, highest_node); }},
           {"-fnpu", "ID", "The first of those. Default: the lowest.",
            [&](const Values& values) { placement.first_node = parse_int(values, 0, highest_node); }},
           {"--cpu-nodes", "A,B,..", "The CPU node of each PE, in PE order.",
            [&](const Values& values) { placement.cpu_nodes = parse_ids(values[0]); }},
           {"--mem-nodes", "A,B,..", "The memory node of each PE, in PE order.",
            [&](const Values& values) { placement.memory_nodes = parse_ids(values[0]); }},
           {"--cpus", "0-3:8-11",
            "One CPU list for each PE. Default: its node's physical cores, then their siblings.",
            [&](const Values& values) { placement.cpus = parse_cpu_lists(values[0]); }},
           hbm_nodes_option(placement.hbm_nodes),
           ignored_option("-ipport", "ADDR", request),
           ignored_option("-fpe", "ID", request)}};
}

OptionGroup placement_options_with_counts(Request& request, int fewest_pes, const std::string& usual) {
  OptionGroup group = placement_options(request).without({"--prof-pe"});
  group.options.front() = {"--pes,-pes", "LIST",
                           "Numbers of PEs. One launch, of the largest, measures each. Default: " + usual,
                           [&request, fewest_pes](const Values& values) {
                             PlacementOptions& placement = request.options.placement;
                             const auto counts = sorted(parse_integers(values[0], fewest_pes, most_pes));
                             placement.pe_counts.assign(counts.begin(), counts.end());
                             placement.pes = std::max(placement.pe_counts.back(), 2);
                             request.pes_given = true;
                           }};
  return group;
}

OptionGroup output_options(Request& request) {
  return {"Output",
          {{"-o,--output-dir", "DIR", "Where the CSV and JSON files go. Default: output.",
            [&](const Values& values) { request.output_dir = parse_path(values[0]); }},
           {"--label", "KEY=VALUE",
            "Store a commit, a BIOS version or the like, for `history` and `fleet`. May be given often.",
            [&](const Values& values) { add_label(values[0], request.labels); }},
           analysis_option(request.analysis),
           json_option(request.json),
           flag_option("-v,--verbose", "Print every point, also in a long run.", request.verbose),
           flag_option("--resume", "Measure only the points that the output folder lacks.", request.resume),
           flag_option("--dry-run", "Print the plan and stop.", request.dry_run),
           topology_option(request.topology_file)}};
}

OptionGroup gate_options(GateOptions& gate) {
  return {
      "Judging",
      {{"--threshold", "PERCENT", "The smallest loss that counts as a regression. Default: 5%.",
        [&](const Values& values) { gate.threshold = parse_threshold(values[0]); }},
       flag_option("--strict",
                   "Exit 3 on an inconclusive verdict; when measuring without a baseline, on a warning.",
                   gate.strict),
       flag_option("--relative",
                   "Judge each figure against the reference copy beside it alone: for runners whose own "
                   "speed drifts.",
                   gate.relative),
       flag_option("--allow-other-cpu", "Judge results of different CPU models.", gate.allowances.other_cpu),
       flag_option("--allow-missing", "Judge the rest where points failed or one side lacks them.",
                   gate.allowances.missing),
       file_option("--junit", "Write the verdicts as JUnit XML.", gate.junit_file),
       file_option("--markdown", "Write a job summary.", gate.markdown_file),
       file_option("--benchmark-json",
                   "Write the new figures for github-action-benchmark. Beside bandwidths, times go to FILE "
                   "with -smaller before its suffix.",
                   gate.benchmark_file)}};
}

OptionGroup repeat_options(Request& request) {
  OptionGroup group = gate_options(request.gate);
  group.title = "Repeating and judging";
  group.options.insert(
      group.options.begin(),
      {{"--repeat", "N", "N separate launches, into run-1 ... run-N.",
        [&](const Values& values) { request.repeats = parse_integer(values[0], 1, 10'000); }},
       {"--baseline", "DIR",
        "After measuring, judge against the launches in DIR, and measure suspects again.",
        [&](const Values& values) { request.baseline = parse_path(values[0]); }},
       {"--recheck-time", "SECONDS",
        "How long to go on measuring points that have changed or are undecided. Default: 20.",
        [&](const Values& values) { request.recheck_seconds = parse_decimal(values[0], 0, 86400); }}});
  return group;
}

Option gpus_option(Request& request, std::string help) {
  return {"--gpus", "A,B,..", std::move(help),
          [&request](const Values& values) { request.options.placement.gpus = parse_ids(values[0]); }};
}

Option analysis_option(Analysis& target) {
  return {
      "-a,--analyse", "MODE",
      "none; plot for pictures; md for those and a Markdown report; html for a page as well. Default: none.",
      [&target](const Values& values) { target = parse_enum<Analysis>(values[0]); }};
}

std::function<ExitStatus(const Invocation&)> measuring(const std::shared_ptr<const Request>& request,
                                                       Measurement measurement) {
  return [request, measurement = std::move(measurement)](const Invocation& invocation) {
    return run_measurement(measurement, *request, invocation);
  };
}

Option hbm_nodes_option(std::optional<std::vector<int>>& target) {
  return {"--hbm-nodes", "LIST", "The HBM nodes, or none, instead of those detected.",
          [&target](const Values& values) {
            target = to_lower(trim(values[0])) == "none" ? std::vector<int>() : parse_ids(values[0]);
          },
          "MEMKIND_HBW_NODES"};
}

Option topology_option(std::optional<fs::path>& target) {
  return {"--topology", "FILE.xml",
          "Plan for the machine that `lstopo --of xml` exported, instead of this one.",
          [&target](const Values& values) { target = parse_path(values[0]); }};
}

}  // namespace xferbench
