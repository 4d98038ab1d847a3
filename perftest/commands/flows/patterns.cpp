#include <fmt/format.h>

#include <numeric>
#include <set>

#include "perftest/commands/flows/scheme.hpp"
#include "utils/error.hpp"
#include "utils/files.hpp"
#include "utils/lists.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

FlowFacts between(int from, int to) {
  return {from == to ? fmt::format("PE {}", from) : fmt::format("PE {} to PE {}", from, to)};
}

Flow put_of(End source, End destination) {
  return {source.pe, destination.pe, Operation::put, Role::stream, source, destination};
}

std::vector<Draft> draw_local(const Cluster& /*cluster*/, Draft draft, int pes) {
  for (int pe = 0; pe < pes; ++pe) draft.add(put_of({pe}, {pe}), between(pe, pe));
  return {draft};
}

std::vector<Draft> draw_from_host(const Cluster& /*cluster*/, Draft draft, int pes) {
  for (int pe = 0; pe < pes; ++pe)
    draft.add({pe, pe, Operation::get, Role::stream, End{pe}, End{pe}}, between(pe, pe));
  return {draft};
}

std::vector<Draft> draw_fan_out(const Cluster& /*cluster*/, Draft draft, int pes) {
  for (int pe = 1; pe < pes; ++pe) {
    const End source{0, draft.scheme.same_lines ? 0 : static_cast<std::uint64_t>(pe - 1)};
    draft.add({pe, 0, Operation::get, Role::stream, source, End{pe}}, between(0, pe));
  }
  return {draft};
}

std::vector<Draft> draw_fan_in(const Cluster& /*cluster*/, Draft draft, int pes) {
  for (int pe = 1; pe < pes; ++pe)
    draft.add(put_of({pe}, {0, static_cast<std::uint64_t>(pe - 1)}), between(pe, 0));
  return {draft};
}

// Each PE puts to those that are so many places on, round the ring.
std::vector<Draft> draw_shifts(Draft draft, int pes, const std::vector<int>& shifts) {
  for (int pe = 0; pe < pes; ++pe) {
    for (std::uint64_t part = 0; part < shifts.size(); ++part) {
      const int peer = (pe + shifts[part]) % pes;
      draft.add(put_of({pe}, {peer}), {between(pe, peer).name, shifts.size(), part, part});
    }
  }
  return {draft};
}

std::vector<Draft> draw_all_to_all(const Cluster& /*cluster*/, Draft draft, int pes) {
  std::vector<int> shifts(pes - 1);
  std::iota(shifts.begin(), shifts.end(), 1);
  return draw_shifts(std::move(draft), pes, shifts);
}

std::vector<Draft> draw_halo(const Cluster& /*cluster*/, Draft draft, int pes) {
  return draw_shifts(std::move(draft), pes, without_repeats<int>({1, pes - 1}));
}

// The direct route, and beside it one through each PE between the two.
std::vector<Draft> draw_relay(const Cluster& /*cluster*/, Draft draft, int pes) {
  const int last = pes - 1;
  draft.add(put_of({0}, {last}), between(0, last));
  for (int middle = 1; middle < last; ++middle) {
    const auto route = static_cast<std::uint64_t>(middle);
    Flow feeding = put_of({0, route}, {middle});
    Flow passing = put_of({middle}, {last, route});
    feeding.operation = Operation::put_signal;
    passing.awaited = draft.placement.flows.size();
    feeding.awaited = draft.placement.flows.size() + 1;
    draft.add(feeding, between(0, middle));
    draft.add(passing, between(middle, last));
  }
  // Signal words go by the ranges of a destination, and PE 0 needs those of one for each route.
  draft.placement.locations[0].ranges[Arena::destination] = static_cast<std::uint64_t>(last);
  return {draft};
}

// The first PE of each host; or on a single host, every PE.
std::vector<int> parties_among(const Cluster& cluster, int pes) {
  std::vector<int> parties;
  std::set<int> hosts;
  for (int pe = 0; pe < pes; ++pe) {
    if (hosts.insert(cluster.host_of_pe[pe]).second) parties.push_back(pe);
  }
  if (parties.size() > 1) return parties;
  parties.resize(pes);
  std::iota(parties.begin(), parties.end(), 0);
  return parties;
}

// A round-robin tournament: in turn t, those meet whose places add up to t. Whoever that would leave with
// itself meets the one beyond the circle, if there is one.
std::vector<Draft> draw_pairs(const Cluster& cluster, Draft empty, int pes) {
  const std::vector<int> parties = parties_among(cluster, pes);
  // The record must be one that can be read back, and the turns would take as much memory.
  constexpr std::size_t least_record_bytes = 900;  // of one flow
  if (parties.size() * (parties.size() - 1) * least_record_bytes > input_limit_bytes)
    refuse(
        "--pattern pairs has {} flows among {}, and their record would be over the {} that xferbench "
        "reads.\nLower -pes, or take the hosts in groups.",
        parties.size() * (parties.size() - 1), parties.size(), format_size(input_limit_bytes));
  const std::size_t circle = (parties.size() - 1) | 1U;
  std::vector<Draft> turns(circle - 1, empty);
  turns.push_back(std::move(empty));
  for (std::size_t turn = 0; turn < circle; ++turn) {
    Draft& draft = turns[turn];
    draft.scheme.turn = static_cast<int>(turn) + 1;
    const auto send = [&](int from, int to) {
      const std::string& from_host = cluster.machine_of(from).host;
      const std::string& to_host = cluster.machine_of(to).host;
      draft.add(put_of({from}, {to}), cluster.host_of_pe[from] == cluster.host_of_pe[to]
                                          ? between(from, to)
                                          : FlowFacts{fmt::format("{} to {}", from_host, to_host)});
    };
    for (std::size_t one = 0; one < circle; ++one) {
      std::size_t other = (turn + circle - one) % circle;
      if (other == one) other = circle;
      if (other < one || other == parties.size()) continue;
      send(parties[one], parties[other]);
      send(parties[other], parties[one]);
    }
  }
  return turns;
}

constexpr std::array pattern_table{
    FlowPattern{"local", "each PE copies within its own memory", 1, draw_local},
    FlowPattern{"fan-out", "every other PE gets from PE 0", 2, draw_fan_out},
    FlowPattern{"fan-in", "every other PE puts to PE 0", 2, draw_fan_in},
    FlowPattern{"all-to-all", "each PE puts to every other", 2, draw_all_to_all},
    FlowPattern{"halo", "each PE puts to both its neighbours in a ring", 2, draw_halo},
    FlowPattern{"relay", "PE 0 puts to the last PE directly, and through the memory of each PE between them",
                3, draw_relay},
    FlowPattern{"pairs", "every two hosts put to each other, in turns in which no host is in two pairs", 2,
                draw_pairs},
    FlowPattern{"to-host", "every GPU puts to its nearest node", 1, draw_local, false, true},
    FlowPattern{"from-host", "every GPU gets from its nearest node", 1, draw_from_host, false, true},
};

}  // namespace

std::span<const FlowPattern> all_patterns() {
  return pattern_table;
}

}  // namespace xferbench
