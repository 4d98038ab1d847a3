#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <set>
#include <tuple>

#include "perftest/analysis/wording.hpp"
#include "perftest/commands/matrix/matrix.hpp"
#include "perftest/report/view.hpp"
#include "utils/statistics.hpp"
#include "utils/text.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

// Of like routes. The bounds are the medians of theirs, since routes that drift together gain little from
// being many.
Figure typical(const std::vector<Figure>& figures) {
  std::vector<double> values;
  std::vector<double> lows;
  std::vector<double> highs;
  for (const Figure& figure : figures) {
    values.push_back(figure.value);
    if (!figure.interval) continue;
    lows.push_back(figure.interval->low);
    highs.push_back(figure.interval->high);
  }
  return {median(values),
          lows.size() == values.size() ? std::optional(Interval{median(lows), median(highs)}) : std::nullopt};
}

class RouteStudy {
 public:
  RouteStudy(const Machine& machine, const std::vector<MatrixCell>& cells, Unit unit)
      : machine_(machine), all_(cells), unit_(unit) {
    std::map<int, std::uint64_t> most;  // by row
    for (const MatrixCell& cell : cells)
      most[cell.route.cpu_node] = std::max(most[cell.route.cpu_node], cell.blocks);
    for (const MatrixCell& cell : cells) {
      if (cell.blocks != most[cell.route.cpu_node]) continue;
      widest_.push_back(cell);
    }
    find_usual();
    // A faulty node would hide what its kind of route costs, or pass for that cost.
    for (std::size_t index = 0; index < widest_.size(); ++index) {
      const Route& route = widest_[index].route;
      by_route_[{route.cpu_node, route.source_node, route.destination_node}].push_back(
          is_odd(index) ? usual_[index].value() : widest_[index].figure);
    }
  }

  void add_extremes() {
    keyword_ = "extremes";
    const auto [worst, best] = std::minmax_element(
        widest_.begin(), widest_.end(),
        [&](const auto& left, const auto& right) { return speed(left.figure) < speed(right.figure); });
    if (by_route_.size() == 1) {
      add(fmt::format("There is only one route, so there is nothing to rank: {}.", describe(*best)));
      return;
    }
    if (!best->figure.interval || !worst->figure.interval) {
      add("Under six samples there are no intervals, so routes are not ranked or compared. Raise --samples.");
    } else if (!differ(best->figure, worst->figure)) {
      add(fmt::format("All routes are within noise of each other: they run from {} to {}.",
                      format_estimate(worst->figure, unit_.name), format_estimate(best->figure, unit_.name)));
    } else {
      add_extreme("Best", *best);
      add_extreme("Worst", *worst);
    }
  }

  // Each remote route against the one that differs only in having that end on a local node of the same kind.
  // A copy with both ends on one node is not like one that has two nodes to draw on.
  void add_remote_penalty() {
    keyword_ = "remote_penalty";
    std::map<std::string, std::vector<Figure>> ratios;
    std::set<std::string> within_one_node;
    for (const auto& [route, figures] : by_route_) {
      const auto [cpu_node, source, destination] = route;
      const int near = fastest_local_node(machine_, cpu_node);
      if (source && destination && (source == near) == (destination == near)) continue;
      const bool writes = !source || (destination && source == near);
      const int far = (writes ? destination : source).value_or(0);
      const auto local = machine_.nearest(cpu_node, machine_.node(far).kind);
      if (!local || *local == far || machine_.reach(cpu_node, *local) != Reach::local) continue;
      if (local == (writes ? source : destination)) {
        within_one_node.emplace(name_of(machine_.node(far).kind));
      } else if (const auto baseline =
                     writes ? figure_of(cpu_node, source, local) : figure_of(cpu_node, local, destination)) {
        ratios[fmt::format("{} {}", writes ? "writing to" : "reading from", end_of(cpu_node, far))].push_back(
            ratio_of(typical(figures), *baseline));
      }
    }
    std::vector<std::string> even;
    double most_loss = 0;
    for (const auto& [what, values] : ratios) {
      const Figure ratio = typical(values);
      if (!ratio.interval) continue;
      // Smaller differences are within what moving a buffer makes.
      if (is_worse(ratio, exact(1), {0.02, unit_.lower_is_better})) {
        add(fmt::format("Remote penalty: {} changes the {} by {}, in the median of {}.", what, unit_.name,
                        format_change(ratio), count_of(values.size(), "route")));
        continue;
      }
      even.push_back(what);
      most_loss =
          std::max(most_loss, unit_.lower_is_better ? ratio.interval->high - 1 : 1 - ratio.interval->low);
    }
    if (!even.empty())
      add(fmt::format("There is no clear remote penalty for {}. Noise could hide one of up to {:.0f}%.",
                      join(even, ", or "), 100 * most_loss));
    keyword_ = "unlike_routes";
    for (const std::string& kind : within_one_node)
      add(
          fmt::format("No remote penalty is given for {}: a local copy has both ends on one node, and a "
                      "remote one has two nodes to draw on. `matrix -t read,write` gives it.",
                      kind));
    keyword_ = "unfilled_link";
    const std::size_t sockets = machine_.socket_count();
    if (!even.empty() && !unit_.lower_is_better && sockets > 1 && machine_.cpu_nodes().size() > sockets)
      add("One node alone may not fill the link between sockets, so this says nothing of that link. List a "
          "whole socket's nodes in `xferbench flows` for it.");
  }

  void add_hbm_against_dram() {
    keyword_ = "hbm";
    std::vector<Figure> in_hbm;
    std::vector<Figure> in_dram;
    for (const int cpu_node : machine_.cpu_nodes()) {
      const int hbm = machine_.nearest(cpu_node, MemoryKind::hbm).value_or(-1);
      const int dram = machine_.nearest(cpu_node, MemoryKind::dram).value_or(-1);
      const auto hbm_figure = figure_within(cpu_node, hbm);
      const auto dram_figure = figure_within(cpu_node, dram);
      if (!hbm_figure || !dram_figure) continue;
      in_hbm.push_back(*hbm_figure);
      in_dram.push_back(*dram_figure);
    }
    if (in_hbm.empty()) return;
    const Figure hbm = typical(in_hbm);
    const Figure dram = typical(in_dram);
    if (!hbm.interval || !dram.interval) return;
    add(fmt::format("Local HBM against local DRAM{}: {} ({} against {}).",
                    all_.front().route.source_node && all_.front().route.destination_node
                        ? ", with both ends of a copy on one node"
                        : "",
                    differ(hbm, dram) ? fmt::format("{:.2f} times as fast", speed(hbm) / speed(dram))
                                      : "no difference is shown",
                    format_estimate(hbm, unit_.name), format_estimate(dram, unit_.name)));
  }

  void add_odd_routes() {
    keyword_ = "odd_route";
    constexpr std::size_t most_listed = 8;
    std::multimap<double, std::string, std::greater<>> odd;
    bool any_alike = false;
    for (std::size_t index = 0; index < widest_.size(); ++index) {
      any_alike = any_alike || (usual_[index] && usual_[index]->interval);
      if (!is_odd(index)) continue;
      const double change = widest_[index].figure.value / usual_[index].value().value - 1;
      odd.emplace(std::abs(change),
                  fmt::format("One route differs from the best of its like by {:+.0f}%: {}.", change * 100,
                              describe(widest_[index])));
    }
    if (any_alike && odd.empty()) add("No route clearly differs from similar ones by over 20%.");
    std::size_t listed = 0;
    for (const auto& entry : odd) {
      if (listed++ < most_listed) add(entry.second);
    }
    if (odd.size() > most_listed)
      add(fmt::format("{} more differ from similar ones.", odd.size() - most_listed));
  }

  void add_saturation() {
    keyword_ = "saturation";
    std::map<std::string, std::map<std::uint64_t, std::vector<Figure>>> curves;
    std::map<std::string, const MatrixCell*> widest;
    for (const MatrixCell& cell : all_) curves[kind_of(cell)][cell.blocks].push_back(cell.figure);
    for (const MatrixCell& cell : widest_) widest[kind_of(cell)] = &cell;
    for (const auto& [kind, by_blocks] : curves) {
      if (by_blocks.size() < 2 || unit_.lower_is_better || widest_.size() == all_.size() ||
          !widest.contains(kind))
        continue;
      std::map<std::uint64_t, Figure> figures;
      for (const auto& [blocks, routes] : by_blocks) figures[blocks] = typical(routes);
      const Saturation saturation = saturation_of(figures);
      const MatrixCell& cell = *widest[kind];
      add(fmt::format("Saturation: {} {}.", kind,
                      saturation.text("core", unit_.name,
                                      cell.streams_through_memory
                                          ? limit_text(machine_, cell.route, saturation.enough.surely)
                                          : unknown_limit)));
    }
  }

  Findings findings;

 private:
  void add(std::string message) { findings.push_back(remark(keyword_, std::move(message))); }

  void add_extreme(std::string_view which, const MatrixCell& extreme) {
    const auto level =
        std::count_if(widest_.begin(), widest_.end(),
                      [&](const MatrixCell& cell) { return !differ(cell.figure, extreme.figure); }) -
        1;
    add(fmt::format("{} route{}: {}.", which,
                    level == 0 ? "" : fmt::format(" (within noise of {})", count_of(level, "other")),
                    describe(extreme)));
  }

  [[nodiscard]] double speed(const Figure& figure) const {
    return unit_.lower_is_better ? 1 / figure.value : figure.value;
  }

  void find_usual() {
    // Of each kind of route, and then by their blocks.
    struct Best {
      Figure figure;
      std::size_t routes = 0;
    };
    std::map<std::tuple<std::string, std::string, int, int>, std::map<std::uint64_t, Best>> families;
    const auto family_of = [&](const MatrixCell& cell) -> auto& {
      const auto distance = [&](std::optional<int> node) {
        return machine_.distance(cell.route.cpu_node, node.value_or(-1)).value_or(0);
      };
      return families[{cell.test, kind_of(cell), distance(cell.route.source_node),
                       distance(cell.route.destination_node)}];
    };
    const auto add_to = [&](Best& best, const Best& more) {
      if (best.routes == 0 || is_surely_better(more.figure, best.figure, unit_.lower_is_better))
        best.figure = more.figure;
      best.routes += more.routes;
    };
    for (const MatrixCell& cell : widest_) add_to(family_of(cell)[cell.blocks], {cell.figure, 1});
    for (const MatrixCell& cell : widest_) {
      Best best;
      for (const auto& [blocks, of_these] : family_of(cell)) {
        if (are_alike_counts(blocks, cell.blocks)) add_to(best, of_these);
      }
      usual_.push_back(best.routes > 1 ? std::optional(best.figure) : std::nullopt);
    }
  }

  [[nodiscard]] bool is_odd(std::size_t index) const {
    const std::optional<Figure>& usual = usual_[index];
    return usual && is_worse(widest_[index].figure, *usual, {0.2, unit_.lower_is_better});
  }

  [[nodiscard]] std::optional<Figure> figure_of(int cpu_node, std::optional<int> source,
                                                std::optional<int> destination) const {
    const auto found = by_route_.find({cpu_node, source, destination});
    return found == by_route_.end() ? std::nullopt : std::optional(typical(found->second));
  }

  [[nodiscard]] std::optional<Figure> figure_within(int cpu_node, int node) const {
    const Route& ends = all_.front().route;
    return figure_of(cpu_node, ends.source_node ? std::optional(node) : std::nullopt,
                     ends.destination_node ? std::optional(node) : std::nullopt);
  }

  [[nodiscard]] std::string end_of(int cpu_node, int node) const {
    return fmt::format("{} {}", name_of(machine_.reach(cpu_node, node)), name_of(machine_.node(node).kind));
  }

  [[nodiscard]] std::string kind_of(const MatrixCell& cell) const {
    const auto& [cpu_node, source, destination, caches] = cell.route;
    if (!source || !destination) return end_of(cpu_node, source.value_or(destination.value_or(0)));
    if (source == destination) return fmt::format("both ends on one node of {}", end_of(cpu_node, *source));
    return fmt::format("{} to {}", end_of(cpu_node, *source), end_of(cpu_node, *destination));
  }

  [[nodiscard]] std::string describe(const MatrixCell& cell) const {
    const auto end_text = [](const char* way, std::optional<int> node) {
      return node ? fmt::format(" {} node {}", way, *node) : "";
    };
    return fmt::format("{} by node {}'s cores{}{} ({}), {}{}", cell.test, cell.route.cpu_node,
                       end_text("from", cell.route.source_node), end_text("to", cell.route.destination_node),
                       kind_of(cell), format_estimate(cell.figure, unit_.name),
                       cell.marks.empty() ? "" : " [" + join(cell.marks, ", ") + "]");
  }

  const Machine& machine_;
  const std::vector<MatrixCell>& all_;
  Unit unit_;
  const char* keyword_ = "";                  // of the findings that are being added
  std::vector<MatrixCell> widest_;            // those with the most blocks
  std::vector<std::optional<Figure>> usual_;  // of each of those: the best of its like, if it has any
  std::map<std::tuple<int, std::optional<int>, std::optional<int>>, std::vector<Figure>> by_route_;
};

}  // namespace

Findings matrix_findings(const Machine& machine, const std::vector<MatrixCell>& cells, Unit unit) {
  if (cells.empty()) return {};
  RouteStudy study(machine, cells, unit);
  study.add_extremes();
  study.add_remote_penalty();
  study.add_hbm_against_dram();
  study.add_odd_routes();
  study.add_saturation();
  return study.findings;
}

}  // namespace xferbench
