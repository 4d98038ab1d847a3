#include <fmt/format.h>

#include <chrono>
#include <map>
#include <numeric>
#include <thread>

#include "utils/error.hpp"
#include "utils/host/checks.hpp"
#include "utils/lists.hpp"
#include "utils/machine/live_memory.hpp"
#include "utils/statistics.hpp"
#include "utils/text.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

std::string cpu_file(const std::string& name) {
  return "sys/devices/system/cpu/" + name;
}

// Returns how many CPUs are allowed; 0 if that is unknown.
std::size_t check_cpuset(const SystemFiles& files, Findings& findings) {
  std::vector<int> online = files.ids(cpu_file("online")).value_or(std::vector<int>());
  std::vector<int> allowed;
  try {
    allowed = sorted(parse_ids(files.field("proc/self/status", "Cpus_allowed_list").value_or("")));
  } catch (const Error&) {
    online.clear();
  }
  if (online.empty()) {
    report_unseen(findings, "cpuset", "proc/self/status");
    return 0;
  }
  const std::size_t total = online.size();
  std::erase_if(online, [&](int cpu) { return !std::binary_search(allowed.begin(), allowed.end(), cpu); });
  findings.push_back(
      online.size() == total
          ? Finding{"cpuset", Severity::ok, "host", fmt::format("all {} are allowed", count_of(total, "CPU"))}
          : Finding{"cpuset", Severity::info, "host",
                    fmt::format("only CPUs {} of {} are allowed, which may be too few to saturate the memory",
                                format_ids(online), total),
                    "ask the scheduler for the whole node, or drop taskset"});
  return online.size();
}

void check_quota(const SystemFiles& files, std::size_t allowed_cpus, Findings& findings) {
  const std::vector<Cgroup> groups = cgroups_above(files.root(), "cpu");
  if (groups.empty() || !files.has("sys/fs/cgroup"))
    return report_unseen(findings, "cpu_quota", "sys/fs/cgroup");
  double least_cpus = 1e9;
  for (const Cgroup& group : groups) {
    const auto content = [&](const char* name) { return read_system_file(group.folder / name).value_or(""); };
    const auto words = split(
        group.is_v2 ? content("cpu.max") : content("cpu.cfs_quota_us") + " " + content("cpu.cfs_period_us"),
        ' ');
    const double quota = leading_number(words.front()).value_or(0);
    const double period = leading_number(words.back()).value_or(0);
    if (quota > 0 && period > 0) least_cpus = std::min(least_cpus, quota / period);
  }
  findings.push_back(
      least_cpus >= (allowed_cpus == 0 ? 1e9 : static_cast<double>(allowed_cpus))
          ? Finding{"cpu_quota", Severity::ok, "cgroup", "no quota holds the CPUs back"}
          : Finding{
                "cpu_quota", Severity::warning, "cgroup",
                fmt::format("the quota is {:g} CPUs' worth of time, so busy cores are stopped in mid-sample",
                            least_cpus),
                "lift it (`docker run --cpuset-cpus` instead of `--cpus`), or use fewer blocks"});
}

void check_smt(const SystemFiles& files, Findings& findings) {
  const auto active = files.number(cpu_file("smt/active"));
  if (!active) return report_unseen(findings, "smt", cpu_file("smt/active"));
  findings.push_back(*active == 0 ? Finding{"smt", Severity::ok, "host", "each core has one thread"}
                                  : Finding{"smt", Severity::info, "host",
                                            "cores have several threads, which share one core's bandwidth",
                                            "keep siblings idle; xferbench takes whole cores first"});
}

void check_governor(const SystemFiles& files, Findings& findings) {
  std::map<std::string, std::size_t> cpus_by_governor;
  for (const std::string& cpu : files.list(cpu_file(""), "cpu")) {
    if (const auto governor = files.text(cpu_file(cpu + "/cpufreq/scaling_governor")))
      ++cpus_by_governor[*governor];
  }
  if (cpus_by_governor.empty()) return report_unseen(findings, "governor", cpu_file("cpu0/cpufreq"));
  cpus_by_governor.erase("performance");
  if (cpus_by_governor.empty())
    findings.push_back({"governor", Severity::ok, "host", "every CPU is under `performance`"});
  for (const auto& [governor, count] : cpus_by_governor) {
    findings.push_back({"governor", Severity::warning, "host",
                        fmt::format("`{}` governs {}, so short samples may run at a low clock", governor,
                                    count_of(count, "CPU")),
                        "run `cpupower frequency-set -g performance`"});
  }
}

// The median of a few looks at the run queue, less this thread. The last minute may have held this program's
// own build.
std::optional<double> tasks_running_now(const SystemFiles& files) {
  std::vector<double> counts;
  for (int look = 0; look < 9; ++look) {
    const std::vector<std::string> words = split(files.text("proc/loadavg").value_or(""), ' ');
    const std::optional<double> running = words.size() > 3 ? leading_number(words[3]) : std::nullopt;
    if (!running) return std::nullopt;
    counts.push_back(std::max(*running - 1, 0.0));
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return median(counts);
}

void check_other_work(const SystemFiles& files, Findings& findings) {
  const bool is_live = files.root() == "/";
  const auto tasks = is_live ? tasks_running_now(files) : files.number("proc/loadavg");
  const auto online = files.ids(cpu_file("online"));
  if (!tasks || !online) return report_unseen(findings, "load", "proc/loadavg");
  const std::string seen =
      is_live ? fmt::format("other work keeps {:.0f} of {} busy", std::min<double>(*tasks, online->size()),
                            count_of(online->size(), "CPU"))
              : fmt::format("in the minute before the capture, {:.1f} tasks ran on {}", *tasks,
                            count_of(online->size(), "CPU"));
  findings.push_back(*tasks <= (is_live ? 0 : 1) + static_cast<double>(online->size()) / 4
                         ? Finding{"load", Severity::ok, "host", seen}
                         : Finding{"load", Severity::warning, "host",
                                   seen + ", which takes cores and bandwidth",
                                   "wait for it, or ask for the node alone"});
}

void check_steal(const SystemFiles& files, Findings& findings) {
  // user, nice, system, idle, iowait, irq, softirq, steal
  std::vector<double> ticks;
  for (const std::string& word : split(files.lines("proc/stat").front(), ' ')) {
    if (const auto number = leading_number(word)) ticks.push_back(*number);
  }
  if (ticks.size() < 8) return report_unseen(findings, "steal", "proc/stat");
  const double wanted = std::accumulate(ticks.begin(), ticks.begin() + 8, 1.0) - ticks[3] - ticks[4];
  const std::string seen =
      fmt::format("since boot, a hypervisor has withheld {:.1f}% of the CPU time that was wanted",
                  100 * ticks[7] / wanted);
  findings.push_back(ticks[7] / wanted < 0.05
                         ? Finding{"steal", Severity::ok, "host", seen}
                         : Finding{"steal", Severity::warning, "host",
                                   seen + ", so figures will be low and noisy",
                                   "use dedicated cores, or judge changes with `xferbench ab`"});
}

void check_timer(const SystemFiles& files, Findings& findings) {
  const std::string file = "sys/devices/system/clocksource/clocksource0/current_clocksource";
  const auto source = files.text(file);
  if (!source) return report_unseen(findings, "timer", file);
  const std::vector<std::string> flags = split(files.field("proc/cpuinfo", "flags").value_or(""), ' ');
  const bool wanders = contains(flags, "tsc") && !contains(flags, "constant_tsc");
  const bool is_distrusted = contains(std::array{"hpet", "acpi_pm", "jiffies"}, *source);
  findings.push_back(
      !wanders && !is_distrusted
          ? Finding{"timer", Severity::ok, "host", "the kernel keeps time by " + *source}
          : Finding{"timer", Severity::warning, "host",
                    fmt::format("{}, so ticks may not be steady or agree between cores",
                                wanders ? "the CPU does not promise a constant TSC"
                                        : "the kernel has fallen back to " + *source),
                    "look for `TSC` in dmesg; in a virtual machine, pass the host's CPU model through"});
}

}  // namespace

void report_unseen(Findings& findings, const std::string& check, const std::string& file) {
  findings.push_back({check, Severity::unknown, "host", fmt::format("/{} is missing or unreadable", file),
                      "look on the host itself: virtual machines, containers and captures may hide it"});
}

void check_cpus(const SystemFiles& files, Findings& findings) {
  check_quota(files, check_cpuset(files, findings), findings);
  check_smt(files, findings);
  check_governor(files, findings);
  check_other_work(files, findings);
  check_steal(files, findings);
  check_timer(files, findings);
}

}  // namespace xferbench
