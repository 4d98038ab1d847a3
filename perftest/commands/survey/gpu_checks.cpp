#include "perftest/commands/survey/gpu_checks.hpp"

#include <fmt/format.h>

#include <cmath>
#include <functional>
#include <iterator>
#include <set>

#include "perftest/analysis/compare.hpp"
#include "perftest/analysis/wording.hpp"
#include "perftest/commands/survey/figures.hpp"
#include "utils/lists.hpp"
#include "utils/text.hpp"

namespace xferbench {
namespace {

// A healthy H100 reads 93% of its rating, and healthy host links carry 79 to 88% of theirs.
constexpr double least_read_share = 0.75;
constexpr double least_link_share = 0.7;

// How the parts of one check have fared.
struct Tally {
  std::size_t slow = 0;
  std::map<std::string, std::size_t> unjudged;  // by reason
  std::optional<double> most_loss;              // against their like
  std::optional<double> least_share;            // of their rating
};

// What a part falls short of, if it does.
struct Shortfall {
  double gb_per_s = 0;  // the least that it should give
  std::string text;     // "where the best of its like gives 55"
};

class GpuStudy {
 public:
  GpuStudy(GpuFigures& figures, const Machine& machine, const std::map<int, double>& node_rates,
           std::optional<double> tolerance)
      : figures_(figures), machine_(machine), node_rates_(node_rates), tolerance_(tolerance) {}

  // The memory goes first and the peers last, since faults of the one show in the other.
  std::vector<Check> checks() {
    std::vector<Check> found{check_memory(), check_multiprocessors(), check_host_links()};
    if (figures_.asked.size() > 1) found.push_back(check_peer_links());
    return found;
  }

 private:
  using Likeness = std::function<std::string(const GpuRate&)>;

  [[nodiscard]] const Gpu& gpu(int index) const { return machine_.gpus.at(index); }

  // `rating` is 0 where there is none.
  std::optional<Shortfall> judge(const GpuRate& part, const std::vector<GpuRate>& parts,
                                 const Likeness& likeness, double rating, double least_share,
                                 Tally& tally) const {
    const double tolerance = tolerance_.value_or(0.1);
    const GpuRate* best = nullptr;
    for (const GpuRate& other : parts) {
      if (&other != &part && likeness(other) == likeness(part) &&
          (best == nullptr || is_surely_better(other.rate, best->rate)))
        best = &other;
    }
    const Verdict by_rating =
        rating > 0 ? judge_ratio(part.rate.times(1 / (least_share * rating))) : Verdict::unchanged;
    const Verdict by_like =
        best != nullptr ? judge_ratio(ratio_of(part.rate, best->rate), {tolerance}) : Verdict::unchanged;
    if (by_like == Verdict::regressed)
      return Shortfall{best->rate.value,
                       fmt::format("where the best of its like gives {}", format_figure(best->rate.value))};
    if (by_rating == Verdict::regressed)
      return Shortfall{least_share * rating,
                       fmt::format("which is {:.0f}% of its rated {}, and under {:.0f}% is faulty",
                                   100 * part.rate.value / rating, format_figure(rating), 100 * least_share)};
    if (by_like == Verdict::inconclusive || by_rating == Verdict::inconclusive)
      ++tally.unjudged["too noisy to tell"];
    if (best == nullptr && rating == 0) ++tally.unjudged["without a rating or a like"];
    if (best != nullptr)
      tally.most_loss = std::max(tally.most_loss.value_or(0), 1 - part.rate.value / best->rate.value);
    if (rating > 0) tally.least_share = std::min(tally.least_share.value_or(1), part.rate.value / rating);
    return std::nullopt;
  }

  [[nodiscard]] Check summed_up(std::string name, std::size_t parts, const char* noun, const Tally& tally,
                                std::vector<Problem> problems) const {
    if (parts == 0 && problems.empty()) return {std::move(name), "they were not measured", false};
    std::vector<std::string> said;
    if (tally.slow > 0) said.push_back(fmt::format("{} {} slow", tally.slow, tally.slow == 1 ? "is" : "are"));
    for (const auto& [reason, count] : tally.unjudged)
      said.push_back(fmt::format("{} {} {}", count, count == 1 ? "is" : "are", reason));
    if (said.empty()) {
      if (tally.least_share)
        said.push_back(fmt::format("gives {:.0f}% of its rating", 100 * *tally.least_share));
      if (tally.most_loss) said.push_back(fmt::format("is {:.1f}% below its like", 100 * *tally.most_loss));
      said = {"the slowest " + join(said, " and ")};
    }
    return {std::move(name), fmt::format("of {}, {}", count_of(parts, noun), join(said, ", and ")),
            tally.unjudged.empty(), std::move(problems)};
  }

  static Problem problem_of(const char* kind, std::string message, const char* fix,
                            const std::vector<int>& gpus) {
    return {kind, std::move(message), fix, {{key::gpus, gpus}}};
  }

  Check check_memory() {
    const char* fix =
        "check its memory clock, power limit and cooling with nvidia-smi -q, and then have it replaced";
    // A matrix has copies in place of reads. The driver's own may be far below the rating on a healthy card.
    const bool has_reads = !figures_.reads.empty();
    std::vector<GpuRate>& whole = has_reads ? figures_.reads : figures_.copies;
    Tally tally;
    std::vector<Problem> problems;
    for (GpuRate& part : whole) {
      const auto found = judge(
          part, whole, [&](const GpuRate& one) { return gpu(one.gpu).name; },
          has_reads ? gpu(part.gpu).peak_gb_per_s : 0, least_read_share, tally);
      std::string message = !found ? slow_pieces_of(part.gpu, tally)
                                   : fmt::format("GPU {} {} its memory at {} GB/s, {}", part.gpu,
                                                 has_reads ? "reads" : "copies within",
                                                 format_figure(part.rate.value), found->text);
      if (message.empty()) continue;
      part.is_slow = true;
      ++tally.slow;
      if (found) slow_memories_[part.gpu] = part.rate.value * (has_reads ? 1 : 2);
      problems.push_back(problem_of("gpu_memory", std::move(message), fix, {part.gpu}));
    }
    Check check = summed_up("GPU memory", whole.size(), "GPU", tally, problems);
    if (!whole.empty() && figures_.pieces.empty()) check.message += "; only a part of each was read";
    return check;
  }

  // Empty if it has none.
  std::string slow_pieces_of(int index, Tally& tally) {
    std::vector<GpuRate> own = figures_.pieces;
    std::erase_if(own, [&](const GpuRate& piece) { return piece.gpu != index; });
    Tally of_pieces;
    std::vector<int> slow;
    std::string slowest;
    double least = INFINITY;
    for (const GpuRate& piece : own) {
      const auto found = judge(
          piece, own, [](const GpuRate&) { return ""; }, 0, 0, of_pieces);
      if (!found) continue;
      slow.push_back(piece.other);
      if (piece.rate.value < least)
        slowest = fmt::format("{} GB/s, {}", format_figure(least = piece.rate.value), found->text);
    }
    for (GpuRate& piece : figures_.pieces)
      piece.is_slow = piece.is_slow || (piece.gpu == index && contains(slow, piece.other));
    if (slow.empty() && own.size() > 1 && !of_pieces.unjudged.empty())
      ++tally.unjudged["too noisy in a piece"];
    return slow.empty() ? ""
                        : fmt::format("GPU {} reads {} of the {} pieces of its memory slowly: down to {}",
                                      index, slow.size(), own.size(), slowest);
  }

  Check check_multiprocessors() {
    Tally tally;
    std::map<int, std::vector<const GpuRate*>> slow;  // by GPU
    for (GpuRate& part : figures_.multiprocessors) {
      part.is_slow = is_worse(part.rate, exact(1), {tolerance_.value_or(0.2)});
      if (part.is_slow) slow[part.gpu].push_back(&part);
      tally.slow += part.is_slow ? 1 : 0;
      tally.most_loss = std::max(tally.most_loss.value_or(0), 1 - part.rate.value);
    }
    std::vector<Problem> problems;
    for (const auto& [index, parts] : slow) {
      std::vector<int> ids;
      double least = 1;
      for (const GpuRate* part : parts) {
        ids.push_back(part->other);
        least = std::min(least, part->rate.value);
      }
      problems
          .emplace_back(
              problem_of("multiprocessor",
                         fmt::format("multiprocessor{} {} of GPU {} {} at {:.0f}% of the others' speed",
                                     ids.size() == 1 ? "" : "s", format_ids(ids), index,
                                     ids.size() == 1 ? "copies" : "copy, at worst,", 100 * least),
                         "run the vendor's diagnostics on it, and then have it replaced", {index}))
          .part[key::multiprocessors] = ids;
    }
    return summed_up("Multiprocessors", figures_.multiprocessors.size(), "multiprocessor", tally, problems);
  }

  [[nodiscard]] bool fills_slow_memory(int index, const GpuRate& link) const {
    return slow_memories_.contains(index) &&
           link.rate.value >= full_share * full_share * slow_memories_.at(index);
  }

  // A node may write at half the rate at which it reads.
  [[nodiscard]] bool fills_its_node(const GpuRate& link, const Shortfall& shortfall) const {
    const auto node = node_rates_.find(link.other);
    return node != node_rates_.end() && full_share * node->second < shortfall.gb_per_s &&
           2 * link.rate.value >= node->second;
  }

  Check check_host_links() {
    std::vector<GpuRate>& links = figures_.host_links;
    const auto likeness = [&](const GpuRate& one) {
      return fmt::format("{} {} {}", gpu(one.gpu).name, gpu(one.gpu).link_peak_gb_per_s, one.leaves);
    };
    Tally tally;
    std::map<int, std::vector<std::string>> slow;  // by GPU
    for (GpuRate& link : links) {
      // On some healthy hosts a kernel reads far less than it writes, so only its better way is rated.
      const bool is_rated =
          !gpu(link.gpu).is_linked_to_host &&
          (figures_.by_copy_engines || std::ranges::none_of(links, [&](const GpuRate& other) {
             return other.gpu == link.gpu && other.rate.value > link.rate.value;
           }));
      const auto found = judge(link, links, likeness, is_rated ? gpu(link.gpu).link_peak_gb_per_s : 0,
                               least_link_share, tally);
      if (!found) continue;
      if (fills_slow_memory(link.gpu, link) || fills_its_node(link, *found)) {
        ++tally.unjudged["held back by a memory"];
        continue;
      }
      link.is_slow = true;
      ++tally.slow;
      slow_host_links_.insert(link.gpu);
      slow[link.gpu].push_back(fmt::format("{} GB/s {} the host, {}", format_figure(link.rate.value),
                                           link.leaves ? "to" : "from", found->text));
    }
    std::vector<Problem> problems;
    problems.reserve(slow.size());
    for (const auto& [index, texts] : slow)
      problems.push_back(problem_of(
          "gpu_host_link",
          fmt::format("GPU {}'s link carries {}{}", index, texts.front(),
                      texts.size() > 1 ? ", and is slow the other way too" : ""),
          "check its link's width and speed under load, and then reseat the card and its riser", {index}));
    return summed_up("GPU host links", links.size(), "direction", tally, problems);
  }

  // Over PCIe, what lies between two GPUs.
  [[nodiscard]] std::string way_between(int from, int to) const {
    const auto socket = [&](int index) {
      return machine_.find_node(gpu(index).node) == nullptr
                 ? -1
                 : machine_.socket_of(gpu(index).node).value_or(-1);
    };
    if (!gpu(from).uplink.empty() && gpu(from).uplink == gpu(to).uplink) return "switch";
    if (socket(from) != socket(to)) return fmt::format("sockets {} {}", socket(from), socket(to));
    return gpu(from).node == gpu(to).node ? "node" : "socket";
  }

  [[nodiscard]] std::string path_of(const GpuRate& link) const {
    const Gpu& from = gpu(link.gpu);
    const auto place =
        static_cast<std::size_t>(std::ranges::find(from.peers, link.other) - from.peers.begin());
    return fmt::format(
        "{} {} {} {}", from.name, gpu(link.other).name,
        place < from.peer_ranks.size() ? from.peer_ranks[place] : 0,
        contains(from.linked_peers, link.other)
            ? "linked"
            : fmt::format("{} {}", way_between(link.gpu, link.other),
                          std::min(from.link_peak_gb_per_s, gpu(link.other).link_peak_gb_per_s)));
  }

  // Pairs without access, where most that lie alike have it.
  [[nodiscard]] std::set<std::pair<int, int>> unreached_pairs() const {
    std::map<std::string, std::vector<std::pair<int, int>>> by_way;
    for (const int from : figures_.asked) {
      for (const int to : figures_.asked) {
        if (from != to) by_way[way_between(from, to)].emplace_back(from, to);
      }
    }
    // GPUs that a link of their own joins to most others are alike wherever they lie.
    const auto is_reached = [&](std::pair<int, int> pair) {
      return contains(gpu(pair.first).peers, pair.second);
    };
    std::vector<std::pair<int, int>> all;
    for (const auto& entry : by_way) append_all(all, entry.second);
    if (2 * std::ranges::count_if(all,
                                  [&](std::pair<int, int> pair) {
                                    return contains(gpu(pair.first).linked_peers, pair.second);
                                  }) >
        std::ssize(all))
      by_way = {{"linked", all}};
    std::set<std::pair<int, int>> unreached;
    for (const auto& [way, pairs] : by_way) {
      if (2 * std::ranges::count_if(pairs, is_reached) <= std::ssize(pairs)) continue;
      std::ranges::remove_copy_if(pairs, std::inserter(unreached, unreached.end()), is_reached);
    }
    return unreached;
  }

  // A GPU that is in several of these pairs is their one cause. Each of the rest is a pair for itself.
  static std::vector<std::vector<int>> causes_of(std::set<std::pair<int, int>> pairs) {
    std::vector<std::vector<int>> causes;
    while (!pairs.empty()) {
      std::map<int, std::set<int>> partners;
      for (const auto& [from, to] : pairs) {
        partners[from].insert(to);
        partners[to].insert(from);
      }
      const auto most =
          std::ranges::max_element(partners, {}, [](const auto& one) { return one.second.size(); });
      const std::vector<int>& cause =
          causes.emplace_back(most->second.size() > 1 ? std::vector{most->first}
                                                      : std::vector{most->first, *most->second.begin()});
      std::erase_if(pairs, [&](std::pair<int, int> pair) {
        return pair.first == cause.front() || pair.second == cause.front();
      });
    }
    return causes;
  }

  Check check_peer_links() {
    const char* fix =
        "check its NVLinks with nvidia-smi nvlink -s, or over PCIe what `xferbench doctor` says of ACS and "
        "the IOMMU";
    std::vector<GpuRate>& links = figures_.peer_links;
    Tally tally;
    std::map<std::pair<int, int>, std::string> texts;
    std::set<std::pair<int, int>> slow;
    for (GpuRate& link : links) {
      const auto found = judge(
          link, links, [&](const GpuRate& one) { return path_of(one); }, 0, 0, tally);
      if (!found) continue;
      const bool is_over_slow_link =
          !contains(gpu(link.gpu).linked_peers, link.other) &&
          (slow_host_links_.contains(link.gpu) || slow_host_links_.contains(link.other));
      if (is_over_slow_link || fills_slow_memory(link.gpu, link) || fills_slow_memory(link.other, link)) {
        ++tally.unjudged["held back by another part"];
        continue;
      }
      link.is_slow = true;
      ++tally.slow;
      slow.emplace(link.gpu, link.other);
      texts[{link.gpu, link.other}] =
          fmt::format("{} GB/s from GPU {} to GPU {}, {}", format_figure(link.rate.value), link.gpu,
                      link.other, found->text);
    }
    std::vector<Problem> problems;
    for (const std::vector<int>& cause : causes_of(slow)) {
      const auto first = std::ranges::find_if(slow, [&](std::pair<int, int> pair) {
        return pair.first == cause.front() || pair.second == cause.front();
      });
      problems.push_back(
          problem_of("gpu_peer_link",
                     fmt::format("{} slow: {}",
                                 cause.size() == 1
                                     ? fmt::format("GPU {}'s links to its peers are", cause.front())
                                     : fmt::format("the link between GPUs {} and {} is", cause[0], cause[1]),
                                 texts.at(*first)),
                     fix, cause));
    }
    const std::set<std::pair<int, int>> unreached = unreached_pairs();
    for (const std::vector<int>& cause : causes_of(unreached))
      problems.push_back(problem_of(
          "gpu_peer_link",
          cause.size() == 1
              ? fmt::format("GPU {} has no access to peers that its like can reach", cause.front())
              : fmt::format("GPUs {} and {} have no access to each other, where their like have it", cause[0],
                            cause[1]),
          fix, cause));
    if (!unreached.empty()) tally.unjudged["missing"] = unreached.size();
    if (links.empty() && problems.empty() &&
        std::ranges::all_of(figures_.asked, [&](int index) { return gpu(index).peers.empty(); }))
      return {"GPU pairs", "no two of them have peer access", false};
    return summed_up("GPU pairs", links.size() + unreached.size(), "direction", tally, problems);
  }

  GpuFigures& figures_;
  const Machine& machine_;
  const std::map<int, double>& node_rates_;
  std::optional<double> tolerance_;
  std::map<int, double> slow_memories_;  // what each gives
  std::set<int> slow_host_links_;
};

}  // namespace

std::vector<Check> check_gpus(GpuFigures& figures, const Machine& machine,
                              const std::map<int, double>& node_rates, std::optional<double> tolerance) {
  std::vector<Check> checks = figures.asked.empty()
                                  ? std::vector<Check>()
                                  : GpuStudy(figures, machine, node_rates, tolerance).checks();
  std::map<std::string, std::vector<int>> shared;  // by reason
  for (const Gpu& gpu : machine.gpus) {
    if (!gpu.shared_because.empty() && !contains(figures.asked, gpu.index))
      shared[gpu.shared_because].push_back(gpu.index);
  }
  for (const auto& [reason, gpus] : shared) checks.push_back({gpus_text(gpus), reason, false});
  return checks;
}

}  // namespace xferbench
