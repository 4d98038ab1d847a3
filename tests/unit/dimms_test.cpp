#include "utils/host/dimms.hpp"

#include <gtest/gtest.h>

#include "perftest/commands/survey/channel_check.hpp"
#include "perftest/record/host_json.hpp"
#include "perftest/record/machine_json.hpp"

namespace xferbench {
namespace {

TEST(DimmPeak, IsReadBackFromARecord) {
  const DimmPeak stored{.source = "udev",
                        .channels = 10,
                        .channels_possible = 16,
                        .peak_is_assumed = true,
                        .uneven = "socket 0 has 6 channels filled and socket 1 has 4"};
  const DimmPeak read = peak_from(peak_json(stored));
  EXPECT_EQ(read.channels, 10U);
  EXPECT_EQ(read.channels_possible, 16U);
  EXPECT_TRUE(read.peak_is_assumed);
  EXPECT_EQ(read.uneven, stored.uneven);
}

TEST(DimmPeak, OfAnOlderRecordLacksTheNewerFacts) {
  const DimmPeak read = peak_from({{"channels", 12}, {"peak_gb_per_s", 256}});
  EXPECT_EQ(read.channels, 12U);
  EXPECT_EQ(read.channels_possible, 0U);
  EXPECT_FALSE(read.peak_is_assumed);
  EXPECT_EQ(read.uneven, "");
}

// A node for each of these sockets, with 8 cores and 1 GiB.
Machine machine_on_sockets(const std::vector<int>& sockets) {
  Machine machine;
  for (const int socket : sockets) {
    const int id = static_cast<int>(machine.nodes.size());
    Node& node = machine.nodes.emplace_back(Node{.id = id, .socket = socket, .bytes = 1U << 30});
    for (int cpu = 8 * id; cpu < 8 * id + 8; ++cpu) {
      node.cpus.push_back(cpu);
      machine.cpus.push_back({.id = cpu, .core = cpu, .socket = socket, .node = id});
    }
  }
  return machine;
}

TEST(SlotsOfNode, AreThoseOfItsSocketWhereNoOtherDramNodeSharesThat) {
  using Names = std::vector<std::string>;
  DimmPeak dimms{.modules = {{.locator = "A1", .socket = 0},
                             {.locator = "B1", .socket = 1},
                             {.locator = "B2", .socket = 1}}};
  const auto stored_slots = [&](const Machine& machine, int node) {
    return slots_of_node(peak_from(peak_json(dimms)), machine_from(machine_json(machine)), node);
  };
  EXPECT_EQ(stored_slots(machine_on_sockets({0, 1}), 1), (Names{"B1", "B2"}));
  EXPECT_EQ(stored_slots(machine_on_sockets({0, 1}), 2), Names());
  EXPECT_EQ(stored_slots(machine_on_sockets({0}), 0), Names());
  Machine split = machine_on_sockets({0, 0, 1, 1});
  EXPECT_EQ(stored_slots(split, 0), Names());
  split.nodes[1].kind = split.nodes[3].kind = MemoryKind::hbm;
  EXPECT_EQ(stored_slots(split, 0), Names{"A1"});
  EXPECT_EQ(stored_slots(split, 1), Names());
  dimms.modules[2].socket = -1;
  EXPECT_EQ(stored_slots(split, 0), Names());
}

TEST(ChannelCheck, ANodeWithoutMemoryIsAProblemUnlessThatIsByDesign) {
  Machine machine = machine_on_sockets({0, 0});
  machine.nodes[1].allowed = false;
  EXPECT_EQ(check_channels({}, machine).result(), CheckResult::not_judged);
  machine.nodes[1].bytes = 0;
  EXPECT_EQ(check_channels({}, machine).result(), CheckResult::fail);
  EXPECT_EQ(check_channels(peak_from(peak_json({.is_of_guest = true})), machine).result(),
            CheckResult::not_judged);
  Machine workstation = machine;
  workstation.cpu_model = "AMD Ryzen Threadripper 2990WX 32-Core Processor";
  EXPECT_EQ(check_channels({}, workstation).result(), CheckResult::not_judged);
  for (const std::size_t cpus : {2, 0}) {
    machine.nodes[1].cpus.resize(cpus);
    EXPECT_EQ(check_channels({}, machine).result(), CheckResult::not_judged);
  }
}

}  // namespace
}  // namespace xferbench
