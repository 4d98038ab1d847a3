// mpirun -np N engine-conformance ENGINE: SHMEM's operations, round a ring of PEs. Every engine must pass.

#include <gtest/gtest.h>

#include <cstring>

#include "../unit/scripted_executor.hpp"
#include "perftest/commands/distribute/distribute.hpp"
#include "perftest/commands/sweep/sweep.hpp"
#include "perftest/executor/job_executor.hpp"
#include "perftest/executor/pe_resources.hpp"
#include "perftest/launch/census.hpp"
#include "perftest/measure/measurer.hpp"
#include "perftest/memory/memory.hpp"
#include "perftest/memory/shmem_library.hpp"
#include "perftest/mpi/mpi_settings.hpp"
#include "perftest/plan/cpu_choice.hpp"
#include "perftest/plan/engine_choice.hpp"
#include "perftest/plan/grid.hpp"
#include "perftest/plan/memory_choice.hpp"
#include "perftest/plan/point.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

constexpr std::uint64_t region_bytes = 256 * kib;

// Every PE puts to the next, and can also get from it.
Plan plan_ring(const Group& world, const Topology& topology, const std::string& engine) {
  Plan plan = plan_sweep({.tests = {test_named("bi_put")},
                          .datatypes = {&all_datatypes[1]},
                          .blocks = {1},
                          .exponents = {20},
                          .caches = {CacheMode::hot},
                          .engines = {engine},
                          .queue = {.depth = 4}},
                         census_of_job(world, topology, builtin_kernels()), builtin_kernels());
  auto point = std::make_shared<Point>(*plan.series.front().points.front());
  auto placement = std::make_shared<Placement>(*point->placement);
  for (const Flow& flow : placement->flows) placement->links.push_back({flow.pe, flow.peer, Arena::source});
  placement->signal_words = 2;
  point->placement = placement;
  plan.series.front().points = {point};
  return plan;
}

// Failures do not return early, since the other PEs would wait for ever.
class Conformance : public testing::Test {
 protected:
  Conformance()
      : world(Group::world()),
        topology(Topology::of_this_host()),
        plan(plan_ring(world, topology, testing::internal::GetArgvs().at(1))),
        resources(world, topology, plan, plan.series.front().points.front()->placement,
                  *plan.series.front().points.front()),
        engine(resources.make_engine(*plan.series.front().points.front(),
                                     resources.placement().flows[world.rank()])),
        context(engine->context(0)),
        next((world.rank() + 1) % world.size()),
        previous((world.rank() + world.size() - 1) % world.size()),
        source(resources.memory().own(Arena::source).data()),
        destination(resources.memory().own(Arena::destination).data()) {
    // Non-temporal where the CPU has that, since such stores are the hardest to order.
    context.use(*plan.auto_candidates.back());
    resources.memory().fill(resources.memory().own(Arena::source), world.rank());
    engine->barrier(world);
  }

  void TearDown() override { engine->barrier(world); }

  [[nodiscard]] bool holds(std::uint64_t offset, std::uint64_t bytes, int pe,
                           std::uint64_t source_offset) const {
    return !mismatch_in_transfer(destination + offset, bytes, source_offset, pe);
  }
  [[nodiscard]] bool is_blank(std::uint64_t offset, std::uint64_t bytes) const {
    return std::all_of(destination + offset, destination + offset + bytes,
                       [](std::byte found) { return found == blank_byte; });
  }

  Group world;
  Topology topology;
  Plan plan;
  PeResources resources;
  std::unique_ptr<Engine> engine;
  Context& context;
  int next;
  int previous;
  std::byte* source;
  std::byte* destination;
};

constexpr std::array<std::uint64_t, 4> sizes{1, 63, 4096, 100'001};

TEST_F(Conformance, PutMovesItsBytesAndNoMore) {
  for (std::uint64_t index = 0; index < sizes.size(); ++index)
    context.put({next, source + 64, index * region_bytes + 3, sizes[index]});
  world.barrier(resources.memory().waiting());  // no quiet: the put itself must have been complete
  resources.memory().synchronise();
  for (std::uint64_t index = 0; index < sizes.size(); ++index) {
    EXPECT_TRUE(is_blank(index * region_bytes, 3));
    EXPECT_TRUE(holds(index * region_bytes + 3, sizes[index], previous, 64));
    EXPECT_TRUE(is_blank(index * region_bytes + 3 + sizes[index], 4096));
  }
}

// What only `direct` and the libraries have. The others must refuse it, and never do something else.
class Shaped : public Conformance {
 protected:
  Context& context_for(const char* test, const Shape& shape = {}) {
    Point point = *plan.series.front().points.front();
    point.test = test_named(test);
    point.datatype = &all_datatypes[7];
    point.shape = shape;
    engine = resources.make_engine(point, resources.placement().flows[world.rank()]);
    engine->context(0).use(*plan.plainest);
    return engine->context(0);
  }

  [[nodiscard]] bool is_able() const {
    return resources.placement().engine().name == "direct" || resources.placement().engine().is_library();
  }

  [[nodiscard]] std::uint32_t word_at(std::uint64_t offset) const {
    std::uint32_t word = 0;
    std::memcpy(&word, destination + offset, sizeof word);
    return word;
  }
};

TEST_F(Shaped, StridedTransfersLeaveTheirGaps) {
  Context& strided = context_for("iput", {0, 0, 8, 24});
  if (!is_able()) {
    EXPECT_THROW(strided.iput_nbi({next, source, 0, 800}), Error);
    return;
  }
  strided.iput_nbi({next, source, 0, 800});
  strided.iget_nbi({next, destination + region_bytes, 64, 800});
  engine->barrier(world);
  for (std::uint64_t run = 0; run < 100; ++run) {
    EXPECT_TRUE(holds(run * 24, 8, previous, run * 24) && is_blank(run * 24 + 8, 16));
    EXPECT_TRUE(holds(region_bytes + run * 24, 8, next, 64 + run * 24) &&
                is_blank(region_bytes + run * 24 + 8, 16));
  }
}

TEST_F(Shaped, SumsAndAtomicsCountEveryUpdate) {
  constexpr std::uint32_t blank = 0xa4a4a4a4;
  std::vector<std::uint32_t> threes(100, 3);
  Context& adding = context_for("atomic_fetch_add");
  if (!is_able()) {
    EXPECT_THROW(adding.atomic_nbi({next, nullptr, 0, 4}), Error);
    EXPECT_THROW(adding.accumulate_nbi({next, source, 0, 4}), Error);
    return;
  }
  adding.atomic_nbi({next, nullptr, 0, 4, 0, 10});
  EXPECT_EQ(adding.tally().fetched, 10 * std::uint64_t{blank} + 45);
  const PeerTransfers sums{next, reinterpret_cast<std::byte*>(threes.data()), 64, 400, 0, 5};
  const std::uint32_t sum = resources.placement().engine().uses_shmem() ? blank : blank + 15;
  if (sum == blank) {
    EXPECT_THROW(adding.accumulate_nbi(sums), Error);
  } else {
    adding.accumulate_nbi(sums);
  }
  engine->barrier(world);
  EXPECT_EQ(std::vector({word_at(0), word_at(4), word_at(64), word_at(460), word_at(464)}),
            std::vector({blank + 10, blank, sum, sum, blank}));
}

TEST_F(Shaped, MessagesArriveInOrder) {
  Context& messages = context_for("send");
  if (!resources.placement().engine().uses_windows()) {
    EXPECT_THROW(messages.send_nbi({next, source, 0, 4}), Error);
    return;
  }
  messages.receive_nbi({previous, destination, 0, 1000, 1024, 30});
  messages.send_nbi({next, source, 0, 1000, 1024, 30});
  messages.quiet();
  for (std::uint64_t offset = 0; offset < 30 * kib; offset += kib)
    EXPECT_TRUE(holds(offset, 1000, previous, offset) && is_blank(offset + 1000, 24));
}

TEST_F(Conformance, GetIsCompleteOnReturn) {
  for (const std::uint64_t size : sizes) {
    context.get({next, destination + 5, size * 8, size});
    EXPECT_TRUE(holds(5, size, next, size * 8));
    EXPECT_TRUE(is_blank(5 + size, 4096));
  }
}

TEST_F(Conformance, QuietCompletesEveryGetThatWasStarted) {
  context.get_nbi({next, destination, 0, 1000, 1024, 500});
  context.quiet();
  for (std::uint64_t offset = 500 * kib; offset > 0; offset -= kib) {
    EXPECT_TRUE(holds(offset - kib, 1000, next, offset - kib));
    EXPECT_TRUE(is_blank(offset - 24, 24));
  }
}

TEST_F(Conformance, BarrierCompletesEveryPutThatWasStarted) {
  context.put_nbi({next, source, 0, 1024, 1024, 1000});
  engine->barrier(world);
  EXPECT_TRUE(holds(0, 1000 * kib, previous, 0));
}

TEST_F(Conformance, FenceOrdersPutsToOnePlace) {
  for (std::uint64_t turn = 0; turn <= 50; ++turn) {
    context.put_nbi({next, source + turn * 64, 0, turn % 2 == 0 ? 64 : region_bytes});
    context.fence();
  }
  engine->barrier(world);
  EXPECT_TRUE(holds(0, 64, previous, std::uint64_t{50} * 64));
}

TEST_F(Conformance, DataIsWholeWhenItsSignalComes) {
  for (std::uint64_t turn = 1; turn <= 50; ++turn) {
    context.put_signal_nbi({next, source + turn * 64, 0, region_bytes}, {0, turn});
    context.wait_until({0, turn});
    EXPECT_TRUE(holds(0, region_bytes, previous, turn * 64));
    context.put_signal_nbi({previous}, {1, turn});
    context.wait_until({1, turn});
  }
}

TEST_F(Conformance, WaitingIsForAtLeastTheValueInThatWord) {
  EXPECT_FALSE(context.test({0, 1}));
  engine->barrier(world);
  context.put_signal_nbi({next}, {0, std::uint64_t{1} << 40});
  context.wait_until({0, 7});
  EXPECT_TRUE(context.test({0, std::uint64_t{1} << 40}));
  EXPECT_FALSE(context.test({0, (std::uint64_t{1} << 40) + 1}));
  EXPECT_FALSE(context.test({1, 1}));
}

void expect_figures(Executor& executor, const Group& world, const Plan& plan) {
  const Stage stage = make_stage(plan, plan.series);
  KeptOutcomes kept;
  measure_stage(executor, plan, stage, {}, world.rank() == 0 ? &kept : nullptr, {});
  EXPECT_EQ(kept.outcomes.size(), world.rank() == 0 ? stage.points.size() : 0);
  for (const auto& [index, outcome] : kept.outcomes) {
    ASSERT_EQ(outcome.status, Status::ok) << outcome.reason;
    const std::vector<FlowTiming>& flows = outcome.log.parts.front().readings.at(0)->flows;
    EXPECT_EQ(flows.size(), stage.points[index]->placement->timed_flows().size());
    for (const FlowTiming& flow : flows) EXPECT_GT(flow.slowest_seconds(), 0);
  }
}

// The others put to PE 0, which meanwhile puts to PE 1, gets from it and signals it. Then the same launch
// measures a point of another kind.
TEST(Flows, EachKeepsItsOwnDataWhereSeveralMeet) {
  const Group world = Group::world();
  const Topology topology = Topology::of_this_host();
  Cluster cluster = census_of_job(world, topology, builtin_kernels());
  const Options options{.blocks = {2},
                        .exponents = {12},
                        .kernels = {"memcpy"},
                        .engines = {testing::internal::GetArgvs().at(1)},
                        .arena_bytes = mib,
                        .sampling = {.loop_count = 5, .samples = 3}};
  cluster.mpi_serves_threads = options.engines.front() != "mpi";
  Plan plan = plan_distribute(options, {.sizes = {mib}, .strategies = {&all_strategies[2]}}, cluster,
                              builtin_kernels());
  auto placement = std::make_shared<Placement>(Placement{.locations = std::vector<PeLocation>(world.size())});
  for (int pe = 1; pe < world.size(); ++pe) placement->add_flow(pe, 0, Operation::put, Role::stream);
  for (const Operation operation : {Operation::put, Operation::get, Operation::put_signal}) {
    if (cluster.mpi_serves_threads || operation == Operation::get)
      placement->add_flow(0, 1, operation, Role::stream);
  }
  place_pes(cluster, {}, choose_cpu_nodes(cluster, {}, plan.notes), *placement);
  place_engine(cluster, options, choose_engines(options, cluster).front(), *placement);
  place_memory(cluster, {}, MemoryType::automatic, *placement);
  Grid grid(options, cluster, builtin_kernels(), {placement});
  grid.add_points({}, grid.methods(placement->engine()).front(), placement, plan.series.front());
  ASSERT_EQ(grid.fit(*placement), "");

  JobExecutor executor(world, topology, plan);
  expect_figures(executor, world, plan);
}

// As a device's memory: its addresses mean nothing to the CPU, which faults on them.
std::byte* flipped(const std::byte* address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the address is made up on purpose
  return reinterpret_cast<std::byte*>(reinterpret_cast<std::uintptr_t>(address) ^ std::uintptr_t{1} << 54);
}

std::span<std::byte> flipped(std::span<std::byte> range) {
  return {flipped(range.data()), range.size()};
}

class UntouchableMemory final : public SharedArenas {
 public:
  UntouchableMemory(const Group& world, const Placement& placement, const ParallelFor& parallel_for)
      : SharedArenas(world, placement, parallel_for) {
    for (const Arena arena : {Arena::source, Arena::destination}) {
      own_[arena] = flipped(own_[arena]);
      for (ByArena<std::byte*>& peer : mapped_) peer[arena] = flipped(peer[arena]);
    }
  }

  void fill(std::span<std::byte> range, std::optional<int> origin) const override {
    SharedArenas::fill(flipped(range), origin);
  }
  void evict(std::span<std::byte> range, const Slots& slots) const override {
    SharedArenas::evict(flipped(range), slots);
  }
  [[nodiscard]] std::string compare(std::span<std::byte> range, const Expected& expected) const override {
    return SharedArenas::compare(flipped(range), expected);
  }
  [[nodiscard]] std::string compare_one(std::byte* range, const Layout& layout,
                                        const Arrival& arrival) const override {
    return SharedArenas::compare_one(flipped(range), layout, arrival);
  }
};

// Runs the one kernel that can reach that memory, also as the reference.
class UntouchableExecutor final : public JobExecutor {
 public:
  UntouchableExecutor(const Group& world, const Topology& topology, const Plan& plan)
      : JobExecutor(
            world, topology, plan,
            [](const Group& group, const Plan&, const Placement& placement, const ParallelFor& parallel_for) {
              return Heap{std::make_unique<UntouchableMemory>(group, placement, parallel_for)};
            }) {
    kernel_.loops.copy = [](const Transfers& given) {
      Transfers reachable = given;
      reachable.destination = flipped(given.destination);
      reachable.source = flipped(given.source);
      builtin_kernels().front().loops.copy(reachable);
    };
  }

  Batch take(std::span<const SampleRequest> requests, bool is_first) override {
    std::vector<SampleRequest> own(requests.begin(), requests.end());
    for (SampleRequest& request : own) request.kernel = &kernel_;
    return JobExecutor::take(own, is_first);
  }

  std::vector<std::uint64_t> try_out(
      const Point& point,
      const std::function<std::vector<std::uint64_t>(const TakeSample&)>& trial) override {
    return JobExecutor::try_out(point, [&](const TakeSample& take) {
      return trial([&](const SampleRequest& request) {
        return take({request.point, &kernel_, request.count});
      });
    });
  }

 private:
  Kernel kernel_ = builtin_kernels().front();
};

TEST(Memory, ASweepNeverTouchesItButThroughItsKindAndItsKernel) {
  const Group world = Group::world();
  const Topology topology = Topology::of_this_host();
  if (testing::internal::GetArgvs().at(1) != "direct") return;
  for (const Metric metric : {Metric::bandwidth, Metric::latency}) {
    Options options{.blocks = {1, 2},
                    .exponents = {3, 14},
                    .caches = {CacheMode::cold, CacheMode::hot},
                    .metric = metric,
                    .arena_bytes = mib,
                    .sampling = {.loop_count = 5, .samples = 2}};
    options.kernels = {std::string(builtin_kernels().front().name)};
    for (const char* test : {"put", "get", "bi_put", "bi_get", "put_signal"})
      options.tests.push_back(test_named(test));
    const Plan plan =
        plan_sweep(options, census_of_job(world, topology, builtin_kernels()), builtin_kernels());
    UntouchableExecutor executor(world, topology, plan);
    expect_figures(executor, world, plan);
  }
}

}  // namespace
}  // namespace xferbench

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  xferbench::allow_one_sided_over_tcp();
  const bool uses_shmem = argc > 1 && std::string_view(argv[1]) == "shmem";
  if (uses_shmem) xferbench::prepare_mpi_for_shmem();
  const xferbench::MpiSession session(false);
  std::optional<xferbench::ShmemSession> shmem;
  if (uses_shmem) shmem.emplace(xferbench::Group::world().rank(), 32 * xferbench::mib, false, std::nullopt);
  return RUN_ALL_TESTS();
}
