
#include "machines.hpp"
#include "perftest/commands/matrix/matrix.hpp"
#include "perftest/commands/sweep/sweep.hpp"
#include "perftest/record/planned.hpp"
#include "scripted_executor.hpp"
#include "utils/host/checks.hpp"
#include "utils/machine/memory_kinds.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

Machine edited_machine(const std::function<void(hwloc_topology_t)>& edit) {
  return synthetic_cluster(two_sockets_with_hbm, 2, edit).hosts[0].machine;
}

Node node_2_rated(double times_dram) {
  return edited_machine([&](hwloc_topology_t topology) {
           for (unsigned id = 0; id < 4; ++id) {
             hwloc_location cores{HWLOC_LOCATION_TYPE_CPUSET, {numa_node(topology, id)->cpuset}};
             const auto rating = static_cast<hwloc_uint64_t>(1000 * (id < 2 ? 1 : times_dram));
             hwloc_memattr_set_value(topology, HWLOC_MEMATTR_ID_BANDWIDTH, numa_node(topology, id), &cores, 0,
                                     rating);
           }
         })
      .node(2);
}

Node node_2_marked(const char* subtype) {
  return edited_machine([&](hwloc_topology_t topology) { numa_node(topology, 2)->subtype = strdup(subtype); })
      .node(2);
}

TEST(MemoryKinds, FollowMarksThenRatingsAndAreOnlyThenAssumed) {
  EXPECT_EQ(node_2_marked("MCDRAM").kind, MemoryKind::hbm);
  EXPECT_FALSE(node_2_marked("HBM").kind_assumed);
  for (const char* other : {"NVM", "CXL-DRAM", "GPUMemory"})
    EXPECT_EQ(node_2_marked(other).kind, MemoryKind::other);
  EXPECT_EQ(node_2_rated(3).kind, MemoryKind::hbm);
  EXPECT_EQ(node_2_rated(1.5).kind, MemoryKind::other);
  EXPECT_TRUE(edited_machine({}).node(2).kind_assumed);
  const auto behind_dax = [](hwloc_topology_t topology) {
    hwloc_obj_add_info(numa_node(topology, 2), "DAXDevice", "dax0.0");
  };
  EXPECT_EQ(edited_machine(behind_dax).node(2).kind, MemoryKind::other);
}

TEST(MemoryKinds, TheUsersListReplacesDetection) {
  Machine machine = edited_machine({});
  classify_memory(machine, {{1}});
  EXPECT_EQ(machine.describe_memory(), "0 dram, 1 hbm, 2-3 other");
}

TEST(MemoryKinds, AnA64fxHasOnlyHbm) {
  const Cluster cluster =
      synthetic_cluster("group:4 [numa(memory=8GiB)] core:12 pu:1", 2, [](hwloc_topology_t topology) {
        hwloc_obj_add_info(hwloc_get_root_obj(topology), "CPUImplementer", "0x46");
        hwloc_obj_add_info(hwloc_get_root_obj(topology), "CPUPart", "0x001");
      });
  EXPECT_EQ(cluster.hosts[0].machine.describe_memory(), "0-3 hbm");
}

TEST(Topology, InsideACpusetOnlyAllowedCoresAndNodesAreUsed) {
  const Cluster cluster = synthetic_cluster(
      "pack:4 [numa(memory=8GiB indexes=0,5,33,72)] core:2 pu:1", 2, [](hwloc_topology_t topology) {
        hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
        hwloc_bitmap_t nodes = hwloc_bitmap_alloc();
        hwloc_bitmap_list_sscanf(cpus, "3-5");
        hwloc_bitmap_list_sscanf(nodes, "5,33,72");
        EXPECT_EQ(hwloc_topology_allow(topology, cpus, nodes, HWLOC_ALLOW_FLAG_CUSTOM), 0);
        hwloc_bitmap_free(cpus);
        hwloc_bitmap_free(nodes);
      });
  EXPECT_THAT(cluster.hosts[0].machine.cpu_nodes(), ElementsAre(5, 33));
  EXPECT_EQ(cluster.hosts[0].machine.describe_memory(), "5,33,72 dram");
  const Plan plan = plan_matrix({.tests = {test_named("put")}}, cluster, builtin_kernels(), false);
  ASSERT_EQ(plan.point_count(), 8U);
  EXPECT_EQ(skip_reason(*plan.series[0].points[0]), "node 0 is not allowed by the cpuset");
  EXPECT_THAT(cpus_of(*plan.series[0].points[1], 0), ElementsAre(3));
}

TEST(Topology, CoresOfANodeWithoutMemoryUseTheNearest) {
  const Cluster cluster = synthetic_cluster(
      "pack:2 group:2 [numa(memory=8GiB)] core:2 pu:1", 4,
      [](hwloc_topology_t topology) { numa_node(topology, 3)->attr->numanode.local_memory = 0; });
  const Plan plan = plan_sweep({.placement = {.profiled_pe = 3}}, cluster, builtin_kernels());
  EXPECT_EQ(plan.series[0].points[0]->placement->locations[3].node_of(Arena::source), 2);
}

Figure within(double share, double value) {
  return {value, Interval{value * (1 - share), value * (1 + share)}};
}

// Every route of the two-socket machine: 100 GB/s within HBM, 40 with DRAM at one end, half that over the
// link.
std::vector<MatrixCell> even_matrix(std::uint64_t blocks = 8, double scale = 1) {
  std::vector<MatrixCell> cells;
  for (int cores = 0; cores < 2; ++cores) {
    for (int far = 0; far < 4; ++far) {
      cells.push_back({"put",
                       {cores, cores + 2, far},
                       blocks,
                       within(0.01, scale * (far < 2 ? 40 : 100) * (far % 2 == cores ? 1 : 0.5))});
    }
    cells.push_back({"put", {cores, cores, cores}, blocks, within(0.01, scale * 25)});
  }
  return cells;
}

TEST(MatrixFindings, CompareLikeWithLike) {
  const auto findings = messages_of(matrix_findings(edited_machine({}), even_matrix(), bandwidth_unit));
  EXPECT_THAT(findings, Contains(AllOf(HasSubstr("Best"), HasSubstr("one node of local hbm), 100 GB/s"))));
  EXPECT_THAT(findings, Contains(AllOf(HasSubstr("Worst"), HasSubstr("to other-socket dram), 20.0 GB/s"))));
  EXPECT_THAT(findings, Contains(HasSubstr("writing to other-socket dram changes the GB/s by -50%")));
  EXPECT_THAT(findings, Not(Contains(HasSubstr("other-socket hbm changes"))));
  EXPECT_THAT(findings, Contains(HasSubstr("4.00 times as fast (100 GB/s ±1.0% against 25.0 GB/s ±1.0%)")));
  EXPECT_THAT(findings, Not(Contains(HasSubstr("One route differs"))));
}

TEST(MatrixFindings, NameTheRouteThatIsUnlikeItsLike) {
  std::vector<MatrixCell> cells = even_matrix();
  cells[3].figure = within(0.01, cells[3].figure.value * 0.6);
  EXPECT_THAT(messages_of(matrix_findings(edited_machine({}), cells, bandwidth_unit)),
              Contains(HasSubstr(
                  "differs from the best of its like by -40%: put by node 0's cores from node 2 to node 3")));
}

TEST(MatrixFindings, RankNothingThatIntervalsDoNotPart) {
  std::vector<MatrixCell> cells = even_matrix();
  for (MatrixCell& cell : cells) cell.figure = within(0.7, cell.figure.value);
  const auto findings = messages_of(matrix_findings(edited_machine({}), cells, bandwidth_unit));
  EXPECT_THAT(findings, Contains(HasSubstr("All routes are within noise")));
  EXPECT_THAT(
      findings,
      Not(Contains(testing::AnyOf(HasSubstr("Best"), HasSubstr("Remote penalty"), HasSubstr("as fast")))));
}

TEST(MatrixFindings, SayHowManyCoresSaturate) {
  std::vector<MatrixCell> cells;
  for (const auto& [blocks, scale] : {std::pair{1, 0.3}, {2, 0.6}, {4, 0.95}, {8, 1.0}}) {
    for (MatrixCell cell : even_matrix(blocks, scale)) {
      if (cell.route.destination_node == cell.route.cpu_node + 2) cell.figure = within(0.01, 10.0 * blocks);
      cells.push_back(cell);
    }
  }
  const auto findings = messages_of(matrix_findings(edited_machine({}), cells, bandwidth_unit));
  EXPECT_THAT(findings, Contains(HasSubstr("local dram needs 4 cores")));
  EXPECT_THAT(findings, Contains(HasSubstr("one node of local hbm is still rising at 8 cores")));
}

TEST(GpuMatrix, ShowsANarrowSlotAndTheFarSocket) {
  Cluster cluster = synthetic_cluster(two_sockets_with_hbm, 2);
  Gpu gpu{.name = "GPU",
          .address = "0000:81:00.0",
          .bytes = 80 * gib,
          .multiprocessors = 132,
          .l2_bytes = 50 * mib};
  add_pci_facts(
      PciTree({{.address = "0000:80:01.0", .is_bridge = true, .role = PciRole::port, .capable = {5, 16}},
               {.address = gpu.address,
                .role = PciRole::device,
                .current = {5, 8},
                .capable = {5, 16},
                .node = 1,
                .parent = "0000:80:01.0"}}),
      gpu);
  cluster.hosts[0].machine.gpus = {gpu};
  const Plan plan = plan_matrix({.memory_types = {MemoryType::dram}, .engines = {"cuda"}}, cluster,
                                builtin_kernels(), false);
  Record record = start_record("matrix", Launch::starting_now(), plan);
  for (const auto& point : plan.series[0].points)
    record.points.push_back(planned_point(*point, plan.series[0], plan, record));

  EXPECT_EQ(plan.series[0].points[0]->placement->locations[0].cpu_node, 1);
  EXPECT_EQ(record.points[0].blocks(), 132);
  EXPECT_THAT(conclusions_text(conclude_gpu_matrix(record)),
              AllOf(testing::ContainsRegex("node 0 dram[- ]*Gen5 x8 .31.5 GB/s.; crosses to the far socket"),
                    testing::ContainsRegex("node 1 dram[- ]*Gen5 x8 .31.5 GB/s.\n"), HasSubstr("Gen5 x16"),
                    Not(HasSubstr("saving power"))));
}

}  // namespace
}  // namespace xferbench
