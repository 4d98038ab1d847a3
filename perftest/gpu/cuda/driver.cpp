#include "perftest/gpu/cuda/driver.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>

#include "perftest/engine/gpu_queries.hpp"
#include "perftest/engine/kinds.hpp"
#include "utils/error.hpp"
#include "utils/text.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

std::string cuda_version_text(int version) {
  return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

CudaDriver load_cuda() {
  // It would make the launch of a hold wait for the release that follows it.
  if (std::getenv("CUDA_LAUNCH_BLOCKING") != nullptr) setenv("CUDA_LAUNCH_BLOCKING", "0", 1);
  CudaDriver driver;
  void* handle = dlopen("libcuda.so.1", RTLD_NOW);
  if (handle == nullptr) {
    driver.obstacle =
        fmt::format("NVIDIA's driver is missing ({}); install it, or give the container its GPUs",
                    printable(dlerror()));  // NOLINT(concurrency-mt-unsafe)
    return driver;
  }
  const auto find = [&](const char* name, auto& call) {
    call = reinterpret_cast<std::remove_reference_t<decltype(call)>>(dlsym(handle, name));
    if (call == nullptr) driver.obstacle = fmt::format("the driver lacks {}; update it", name);
  };
#define XFERBENCH_TEXT(name) #name
#define XFERBENCH_FIND(call) find(XFERBENCH_TEXT(call), driver.call);
  XFERBENCH_CUDA_CALLS(XFERBENCH_FIND)
  // It could not compile the PTX of a later nvcc.
  int version = 0;
  if (driver.cuDriverGetVersion != nullptr && driver.cuDriverGetVersion(&version) == CUDA_SUCCESS &&
      version < CUDA_VERSION / 10 * 10)
    driver.obstacle = fmt::format(
        "the driver is for CUDA {}, and this build is for {}; update the driver, or build with an older nvcc",
        cuda_version_text(version), cuda_version_text(CUDA_VERSION));
  if (!driver.obstacle.empty()) return driver;
  driver.is_fit = true;
  if (const CUresult result = driver.cuInit(0); result != CUDA_SUCCESS)
    driver.obstacle = fmt::format("the driver does not start ({}); check nvidia-smi and CUDA_VISIBLE_DEVICES",
                                  driver.error_text(result));
  return driver;
}

// As nvidia-smi prints it, without its prefix.
std::string uuid_of(CUdevice device) {
  CUuuid uuid{};
  check_cuda(cuda().cuDeviceGetUuid_v2(&uuid, device), "asking for a GPU's UUID");
  std::string text;
  for (int byte = 0; byte < 16; ++byte)
    text += fmt::format("{}{:02x}", byte >= 4 && byte <= 10 && byte % 2 == 0 ? "-" : "",
                        static_cast<unsigned char>(uuid.bytes[byte]));
  return text;
}

Gpu describe_gpu(int index, const std::vector<CUdevice>& devices) {
  const CUdevice device = devices[index];
  const auto attribute = [&](CUdevice_attribute which) {
    return static_cast<std::uint64_t>(cuda_attribute(device, which));
  };
  std::array<char, 256> name{};
  std::array<char, 32> address{};
  std::size_t bytes = 0;
  check_cuda(cuda().cuDeviceGetName(name.data(), name.size(), device), "naming a GPU");
  check_cuda(cuda().cuDeviceGetPCIBusId(address.data(), address.size(), device), "finding a GPU's address");
  check_cuda(cuda().cuDeviceTotalMem(&bytes, device), "sizing a GPU's memory");
  Gpu gpu{.index = index,
          .name = printable(name.data()),
          .address = to_lower(address.data()),
          .uuid = uuid_of(device),
          .bytes = bytes,
          // Its clock is in kHz, and each beat carries two bits on each wire.
          .peak_gb_per_s = 2e-6 *
                           static_cast<double>(attribute(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE) *
                                               attribute(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH)) /
                           8,
          .multiprocessors = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
          .l2_bytes = attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE),
          .most_stage_bytes = attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN) - kib,
          .is_linked_to_host = attribute(CU_DEVICE_ATTRIBUTE_HOST_NATIVE_ATOMIC_SUPPORTED) != 0};
  // The driver has no attribute for it, and adds the slice's profile to the name.
  if (gpu.name.find(" MIG ") != std::string::npos) gpu.shared_because = gpu_is_slice;
  for (int other = 0; other < std::ssize(devices); ++other) {
    int reaches = 0;
    if (other != index)
      check_cuda(cuda().cuDeviceCanAccessPeer(&reaches, device, devices[other]), "asking for peer access");
    if (reaches == 0) continue;
    gpu.peers.push_back(other);
    // The driver does not name the link, but PCIe carries only some atomics.
    int has_atomics = 0;
    check_cuda(cuda().cuDeviceGetP2PAttribute(&has_atomics, CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED,
                                              device, devices[other]),
               "asking for the link to a peer");
    if (has_atomics != 0) gpu.linked_peers.push_back(other);
    check_cuda(
        cuda().cuDeviceGetP2PAttribute(&gpu.peer_ranks.emplace_back(),
                                       CU_DEVICE_P2P_ATTRIBUTE_PERFORMANCE_RANK, device, devices[other]),
        "asking for the link to a peer");
  }
  return gpu;
}

}  // namespace

std::string CudaDriver::error_text(CUresult result) const {
  const char* text = nullptr;
  return fmt::format("{}, CUDA's error {}",
                     cuGetErrorString(result, &text) == CUDA_SUCCESS ? text : "an unknown error",
                     static_cast<int>(result));
}

const CudaDriver& cuda() {
  static const CudaDriver driver = load_cuda();
  return driver;
}

void check_cuda(CUresult result, std::string_view doing) {
  if (result != CUDA_SUCCESS) fail("{} failed: {}.", doing, cuda().error_text(result));
}

int cuda_attribute(CUdevice device, CUdevice_attribute attribute) {
  int value = 0;
  check_cuda(cuda().cuDeviceGetAttribute(&value, attribute, device), "asking what a GPU has");
  return value;
}

std::string gpu_obstacle() {
  return !cuda().obstacle.empty() ? cuda().obstacle : find_gpus().empty() ? "the driver finds no GPU" : "";
}

bool has_gpu_driver() {
  return cuda().is_fit;
}

void add_users_by_driver(Gpu& gpu) {
  CUdevice device = 0;
  check_cuda(cuda().cuDeviceGet(&device, gpu.index), "finding a GPU");
  CUcontext context = nullptr;
  const CUresult opened = cuda().cuDevicePrimaryCtxRetain(&context, device);
  if (opened == CUDA_ERROR_DEVICE_UNAVAILABLE || opened == CUDA_ERROR_OUT_OF_MEMORY)
    gpu.shared_because = gpu_is_used;
  if (opened != CUDA_SUCCESS) return;  // any other failure is told where the GPU is needed
  std::size_t free_bytes = 0;
  std::size_t all_bytes = 0;
  if (cuda().cuCtxSetCurrent(context) == CUDA_SUCCESS &&
      cuda().cuMemGetInfo(&free_bytes, &all_bytes) == CUDA_SUCCESS)
    gpu.taken_bytes = all_bytes - free_bytes;
  cuda().cuCtxSetCurrent(nullptr);
  check_cuda(cuda().cuDevicePrimaryCtxRelease(device), "closing a GPU");
  // That counts this context too, which takes about half a GiB of a large GPU.
  if (gpu.taken_bytes > std::min(gpu.bytes / 4, gib)) gpu.shared_because = gpu_is_used;
}

std::vector<Gpu> find_gpus() {
  if (!cuda().obstacle.empty()) return {};
  int count = 0;
  check_cuda(cuda().cuDeviceGetCount(&count), "counting the GPUs");
  std::vector<CUdevice> devices(count);
  for (int index = 0; index < count; ++index)
    check_cuda(cuda().cuDeviceGet(&devices[index], index), "finding a GPU");
  std::vector<Gpu> gpus(count);
  for (int index = 0; index < count; ++index) gpus[index] = describe_gpu(index, devices);
  return gpus;
}

}  // namespace xferbench
