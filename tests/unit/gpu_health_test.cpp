#include "utils/host/gpu_health.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <fstream>

#include "perftest/commands/survey/health_check.hpp"
#include "perftest/record/gpu_health_json.hpp"

namespace xferbench {
namespace {

// Healthy GPUs of one model, each with so many NVLinks up.
struct LinkedGpus {
  Machine machine;
  GpuStatus status;
  std::vector<int> loaded;

  explicit LinkedGpus(const std::vector<int>& links) {
    for (int index = 0; index < std::ssize(links); ++index) {
      std::set<int> up;
      for (int link = 0; link < links[index]; ++link) up.insert(link);
      const GpuReading reading{"", false, 0, 5, RowRemap::none, std::set<Slowdown>(), up};
      machine.gpus.push_back({.index = index, .name = "GPU"});
      status.gpus.push_back({index, reading, reading});
      loaded.push_back(index);
    }
  }

  [[nodiscard]] std::vector<int> faulty() const {
    std::vector<int> gpus;
    for (const GpuFault& fault : gpu_faults(status.gpus, machine.gpus)) gpus.push_back(fault.gpu);
    return gpus;
  }

  // By way of a record.
  [[nodiscard]] std::vector<Check> checks(std::vector<Check> earlier = {}) const {
    add_health_checks(gpu_status_from(gpu_status_json(status), machine.gpus.size()), machine, loaded,
                      earlier);
    return earlier;
  }
};

TEST(GpuHealth, ALinkIsDownOnlyWhereItsLikeAreUp) {
  EXPECT_EQ(LinkedGpus({18, 18, 17, 18}).faulty(), std::vector{2});
  EXPECT_EQ(LinkedGpus({18, 0, 18, 18}).faulty(), std::vector{1});
  for (const std::vector<int>& healthy : {std::vector{8, 8}, {12, 12, 0}, {12, 12, 0, 0}, {12, 0}, {0}})
    EXPECT_THAT(LinkedGpus(healthy).faulty(), testing::IsEmpty());
  LinkedGpus alone({18});
  alone.status.gpus[0].after = LinkedGpus({17}).status.gpus[0].before;
  EXPECT_EQ(alone.faulty(), std::vector{0});
}

TEST(GpuHealth, PassesOnlyWhatWasReadBeforeAndAfter) {
  LinkedGpus gpus({18, 18});
  EXPECT_EQ(gpus.checks().at(0).result(), CheckResult::pass);
  gpus.loaded = {0};
  EXPECT_EQ(gpus.checks().at(0).result(), CheckResult::not_judged);
  gpus.loaded = {0, 1};
  gpus.status.gpus[1].before.uncorrected = 4;
  gpus.status.gpus[1].after = gpus.status.gpus[1].before;
  EXPECT_EQ(gpus.checks().at(0).result(), CheckResult::pass);
  EXPECT_EQ(gpus.checks().at(0).advice.size(), 1U);
  gpus.status.gpus[1].before.replays.reset();
  EXPECT_EQ(gpus.checks().at(0).result(), CheckResult::not_judged);
  gpus.status.gpus = {{0, gpus.status.gpus[0].before}};
  EXPECT_EQ(gpus.checks().at(0).result(), CheckResult::not_judged);
}

TEST(GpuHealth, ALostLinkAndItsSlowPairsAreOneProblem) {
  const std::vector<Check> checks =
      LinkedGpus({18, 16, 18})
          .checks(
              {{"GPU pairs", "", true, {{"gpu_peer_link", "slow", "", {{key::gpus, Json::array({1})}}}}}});
  EXPECT_EQ(checks.at(0).problems.at(0).message, "slow; GPU 1 has 16 of 18 NVLinks up, without links 16-17");
  EXPECT_EQ(checks.at(1).result(), CheckResult::not_judged);
}

// A host of which the driver shows the first GPU. The second is at stake.
class UnseenGpus : public testing::Test {
 protected:
  void SetUp() override {
    put("sys/bus/pci/devices/0000:01:00.0/device", "0x2330");
    put("proc/driver/nvidia/gpus/0000:02:00.0/information", "Model: \t GPU\nDevice Minor: \t 1");
    put("dev/nvidia1", "");
  }
  void TearDown() override { fs::remove_all(root_); }

  void put(const std::string& name, const char* text) const {
    fs::create_directories((root_ / name).parent_path());
    std::ofstream(root_ / name) << text << '\n';
  }

  [[nodiscard]] std::vector<UnseenGpu> unseen(const char* driver, unsigned class_code = 0x0302) const {
    const PciTree tree(
        {{.address = "0000:01:00.0", .vendor = nvidia_vendor, .class_code = 0x0302, .driver = "nvidia"},
         {.address = "0000:02:00.0", .vendor = nvidia_vendor, .class_code = class_code, .driver = driver},
         {.address = "0000:02:00.1", .vendor = nvidia_vendor, .class_code = 0x0403},
         {.address = "0000:03:00.0", .vendor = nvidia_vendor, .class_code = 0x0680}});
    return find_unseen_gpus(SystemFiles::of_capture(root_), tree, sight_);
  }

  [[nodiscard]] std::string verdict(const char* driver, unsigned class_code = 0x0302) const {
    const std::vector<UnseenGpu> found = unseen(driver, class_code);
    EXPECT_EQ(found.size(), 1U);
    return found.at(0).is_missing ? "missing" : found.at(0).reason;
  }

  fs::path root_ = fs::temp_directory_path() / fmt::format("xferbench-unseen-{}", getpid());
  GpuSight sight_{{{.address = "0000:01:00.0"}}, true};
};

TEST_F(UnseenGpus, AreAProblemOfASurvey) {
  EXPECT_EQ(verdict("nvidia"), "missing");
  EXPECT_EQ(verdict(""), "missing");
  LinkedGpus gpus({0});
  gpus.status.unseen = unseen("nvidia");
  const Problem problem = gpus.checks().at(0).problems.at(0);
  EXPECT_EQ(problem.kind, "gpu_health");
  EXPECT_EQ(problem.message, "the PCI bus shows a GPU at 0000:02:00.0, but the driver does not");
  gpus.status.unseen = unseen("vfio-pci");
  EXPECT_EQ(gpus.checks().at(1).message, "at 0000:02:00.0: its driver is vfio-pci");
  EXPECT_EQ(gpus.checks().at(1).result(), CheckResult::not_judged);
}

TEST_F(UnseenGpus, AreExcusedWhereTheJobWasGivenOnlySome) {
  fs::remove(root_ / "dev/nvidia1");
  EXPECT_EQ(verdict("nvidia"), "this job was not given it");
  sight_.chosen_by = "CUDA_VISIBLE_DEVICES";
  EXPECT_EQ(verdict("nvidia"), "CUDA_VISIBLE_DEVICES chooses this job's GPUs");
}

TEST_F(UnseenGpus, AreExcusedWhereNoDriverIsMeantForThem) {
  EXPECT_EQ(verdict("nouveau"), "its driver is nouveau");
  EXPECT_EQ(verdict("", 0x0300), "it has no driver");
  put("sys/bus/pci/devices/0000:02:00.0/device", "0x2330");
  EXPECT_EQ(verdict("", 0x0300), "missing");
  sight_.has_driver = false;
  sight_.obstacle = "this build found no nvcc";
  EXPECT_EQ(verdict("nvidia"), sight_.obstacle);
}

}  // namespace
}  // namespace xferbench
