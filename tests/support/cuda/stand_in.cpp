// libcuda.so.1 with two small GPUs, written from the driver API's documentation in cuda.h. Device memory
// faults when the CPU touches it, streams do nothing until they are waited for, and kernels run on host
// threads.
//
// STAND_IN_VERSION, STAND_IN_GPUS, STAND_IN_PEERS, STAND_IN_THREADS and STAND_IN_FREE_MIB change the machine.
// STAND_IN_LOSES_A_BYTE shortens every transfer.

#include <cuda.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <deque>
#include <functional>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "tests/support/cuda/host_threads.hpp"
// After the above.
#include "kernels/gpu/module.cu"

using xferbench::GpuJob;

struct CUctx_st {
  int device = 0;
  bool is_retained = false;
  CUresult fault = CUDA_SUCCESS;  // stays
  std::size_t used_bytes = 0;
};

struct CUmod_st {
  std::string ptx;
  CUcontext context;
};

struct CUfunc_st {
  void (*kernel)(GpuJob);
  CUcontext context;
  bool is_timed;
  int most_shared_bytes = 48 << 10;
};

struct CUstream_st {
  CUcontext context = nullptr;
  std::deque<std::function<void()>> work;

  void drain() {
    while (!work.empty()) {
      const auto next = std::move(work.front());
      work.pop_front();
      next();
    }
  }
};

struct CUevent_st {
  CUstream stream = nullptr;  // in which it was recorded last
  std::uint64_t ns = 0;       // 0 until that is reached
};

namespace {

constexpr std::size_t total_bytes = 256 << 20;
constexpr int shared_bytes_of_a_block = 99 << 10;

int setting(const char* name, int usual) {
  const char* text = std::getenv(("STAND_IN_" + std::string(name)).c_str());
  return text == nullptr ? usual : static_cast<int>(std::strtol(text, nullptr, 10));
}

enum class Kind { allocated, imported, pinned };

// By the address that the GPU uses, where the CPU finds no access.
struct Mapping {
  Kind kind;
  char* real;
  std::size_t bytes;
  CUcontext context;
  int device;
  int file = -1;
};

struct Handle {
  int process;
  int file;
  int device;
  std::size_t bytes;
};

bool is_started = false;
std::array<CUctx_st, 2> contexts{{{0}, {1}}};
std::array<CUstream_st, 2> default_streams{{{&contexts[0]}, {&contexts[1]}}};
thread_local CUcontext current = nullptr;
std::map<CUdeviceptr, Mapping> mappings;

#define REQUIRE(condition, error) \
  if (!(condition)) return error
#define REQUIRE_DEVICE(device)                     \
  REQUIRE(is_started, CUDA_ERROR_NOT_INITIALIZED); \
  REQUIRE((device) >= 0 && (device) < setting("GPUS", 2), CUDA_ERROR_INVALID_DEVICE)
#define REQUIRE_CONTEXT()                                  \
  REQUIRE(is_started, CUDA_ERROR_NOT_INITIALIZED);         \
  REQUIRE(current != nullptr, CUDA_ERROR_INVALID_CONTEXT); \
  REQUIRE(current->fault == CUDA_SUCCESS, current->fault)

char* reserve(std::size_t bytes) {
  return static_cast<char*>(
      mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
}

CUdeviceptr add_mapping(Mapping mapping) {
  constexpr std::size_t guard_bytes = 1 << 16;
  if (mapping.file >= 0)
    mapping.real =
        static_cast<char*>(mmap(reserve(mapping.bytes + 2 * guard_bytes) + guard_bytes, mapping.bytes,
                                PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, mapping.file, 0));
  return mappings.emplace(reinterpret_cast<CUdeviceptr>(reserve(mapping.bytes)), mapping).first->first;
}

CUresult remove_mapping(CUdeviceptr start, Kind kind, CUresult error) {
  const auto found = mappings.find(start);
  REQUIRE(found != mappings.end() && found->second.kind == kind, error);
  const Mapping& mapping = found->second;
  if (kind == Kind::allocated) {
    mapping.context->used_bytes -= mapping.bytes;
    REQUIRE(ftruncate(mapping.file, 0) == 0,
            CUDA_ERROR_UNKNOWN);  // so that a peer which still uses it faults
  }
  if (kind != Kind::pinned) {
    munmap(mapping.real, mapping.bytes);
    close(mapping.file);
  }
  mappings.erase(found);
  return CUDA_SUCCESS;
}

const std::pair<const CUdeviceptr, Mapping>* mapping_at(CUdeviceptr address, std::size_t bytes) {
  const auto after = mappings.upper_bound(address);
  if (after == mappings.begin()) return nullptr;
  const auto& found = *std::prev(after);
  return address + bytes <= found.first + found.second.bytes ? &found : nullptr;
}

// Null where the current context cannot reach it.
char* real_address(CUdeviceptr address, std::size_t bytes) {
  const auto* found = mapping_at(address, bytes);
  return found == nullptr || found->second.context != current ? nullptr
                                                              : found->second.real + (address - found->first);
}

CUdeviceptr pinned_at(const void* host, std::size_t bytes) {
  const auto* start = static_cast<const char*>(host);
  for (const auto& [address, mapping] : mappings) {
    if (mapping.kind == Kind::pinned && start < mapping.real + mapping.bytes && mapping.real < start + bytes)
      return address + (start - mapping.real);
  }
  return 0;
}

CUstream stream_of(CUstream stream) {
  return stream == nullptr ? &default_streams.at(current->device) : stream;
}

template <class Type>
bool make_real(Type*& pointer) {
  if (pointer == nullptr) return true;
  pointer = reinterpret_cast<Type*>(real_address(reinterpret_cast<CUdeviceptr>(pointer), 1));
  return pointer != nullptr;
}

// Thread blocks follow each other.
void run_kernel(const CUfunc_st& function, GpuJob job, unsigned blocks, unsigned threads,
                unsigned shared_bytes) {
  if (!make_real(job.to) || !make_real(job.from) || !make_real(job.results)) {
    current->fault = CUDA_ERROR_ILLEGAL_ADDRESS;
    return;
  }
  if (function.is_timed) job.size_bytes -= setting("LOSES_A_BYTE", 0);
  std::vector<uint4> stage(shared_bytes / sizeof(uint4) + 1);
  std::barrier<> barrier(function.is_timed ? threads : 1);
  const auto run_thread = [&](unsigned thread) {
    std::tie(threadIdx.x, blockDim.x, gridDim.x, block_barrier) =
        std::tuple(thread, threads, blocks, &barrier);
    block_stage = reinterpret_cast<unsigned char*>(stage.data());
    for (blockIdx.x = 0; blockIdx.x < blocks; ++blockIdx.x) function.kernel(job);
  };
  // Those of the other kernels wait for no barrier.
  std::vector<std::jthread> others;
  for (unsigned thread = 1; thread < threads; ++thread) {
    if (function.is_timed) {
      others.emplace_back(run_thread, thread);
    } else {
      run_thread(thread);
    }
  }
  run_thread(0);
}

CUresult copy_now(void* to, const void* from, std::size_t bytes) {
  REQUIRE(to != nullptr && from != nullptr, CUDA_ERROR_INVALID_VALUE);
  stream_of(nullptr)->drain();
  std::memcpy(to, from, bytes);
  return current->fault;
}

}  // namespace

CUresult cuInit(unsigned flags) {
  REQUIRE(flags == 0, CUDA_ERROR_INVALID_VALUE);
  is_started = setting("GPUS", 2) > 0;
  return is_started ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuDriverGetVersion(int* version) {
  *version = setting("VERSION", CUDA_VERSION);
  return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult error, const char** text) {
  *text = error == CUDA_ERROR_NO_DEVICE ? "no CUDA-capable device is detected" : "an error of the stand-in";
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) {
  REQUIRE_DEVICE(0);
  *count = setting("GPUS", 2);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  REQUIRE_DEVICE(ordinal);
  *device = ordinal;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetPCIBusId(char* text, int length, CUdevice device) {
  REQUIRE_DEVICE(device);
  std::snprintf(text, length, "0FF0:A%d:00.0", device);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetByPCIBusId(CUdevice* device, const char* text) {
  REQUIRE(strncasecmp(text, "0FF0:A", 6) == 0, CUDA_ERROR_INVALID_DEVICE);
  return cuDeviceGet(device, text[6] - '0');
}

CUresult cuDeviceGetName(char* name, int length, CUdevice device) {
  REQUIRE_DEVICE(device);
  std::snprintf(name, length, "Stand-in GPU of %d threads", setting("THREADS", 2));
  return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(std::size_t* bytes, CUdevice device) {
  REQUIRE_DEVICE(device);
  *bytes = total_bytes;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  REQUIRE_DEVICE(device);
  const std::map<CUdevice_attribute, int> values{
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 3},
      {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, 128 << 10},
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, setting("THREADS", 2)},
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, setting("THREADS", 2)},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, shared_bytes_of_a_block},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, 100 << 10},
      {CU_DEVICE_ATTRIBUTE_HOST_NATIVE_ATOMIC_SUPPORTED, 0}};
  REQUIRE(values.contains(attribute), CUDA_ERROR_INVALID_VALUE);
  *value = values.at(attribute);
  return CUDA_SUCCESS;
}

CUresult cuDeviceCanAccessPeer(int* can, CUdevice device, CUdevice peer) {
  REQUIRE_DEVICE(device);
  REQUIRE_DEVICE(peer);
  *can = device != peer ? setting("PEERS", 1) : 0;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetP2PAttribute(int* value, CUdevice_P2PAttribute attribute, CUdevice device,
                                 CUdevice peer) {
  REQUIRE_DEVICE(device);
  REQUIRE_DEVICE(peer);
  REQUIRE(device != peer, CUDA_ERROR_INVALID_DEVICE);
  REQUIRE(attribute == CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED, CUDA_ERROR_INVALID_VALUE);
  *value = 0;
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  REQUIRE_DEVICE(device);
  (*context = &contexts.at(device))->is_retained = true;
  return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
  REQUIRE(is_started, CUDA_ERROR_NOT_INITIALIZED);
  REQUIRE(context == nullptr || context->is_retained, CUDA_ERROR_INVALID_CONTEXT);
  current = context;
  return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  REQUIRE_CONTEXT();
  const std::string ptx = static_cast<const char*>(image);
  REQUIRE(ptx.find(".target sm_") != std::string::npos, CUDA_ERROR_INVALID_PTX);
  *module = new CUmod_st{ptx, current};
  return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  using namespace xferbench;
  REQUIRE_CONTEXT();
  const std::map<std::string, void (*)(GpuJob)> kernels{{"copy_wide", copy_wide},
                                                        {"copy_wide_nt", copy_wide_nt},
                                                        {"copy_staged", copy_staged},
                                                        {"write_wide", write_wide},
                                                        {"write_wide_nt", write_wide_nt},
                                                        {"read_wide", read_wide},
                                                        {"hold_stream", hold_stream},
                                                        {"fill_words", fill_words},
                                                        {"check_and_blank_words", check_and_blank_words},
                                                        {"subtract_source_words", subtract_source_words}};
  const std::string entry = name;
  REQUIRE(module->ptx.find(".entry " + entry + "(") != std::string::npos && kernels.contains(entry),
          CUDA_ERROR_NOT_FOUND);
  *function =
      new CUfunc_st{kernels.at(entry), module->context, !entry.ends_with("_words") && entry != "hold_stream"};
  return CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  REQUIRE_CONTEXT();
  REQUIRE(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES && value <= shared_bytes_of_a_block,
          CUDA_ERROR_INVALID_VALUE);
  function->most_shared_bytes = value;
  return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned blocks_y, unsigned blocks_z,
                        unsigned threads, unsigned threads_y, unsigned threads_z, unsigned shared_bytes,
                        CUstream stream, void** arguments, void** extra) {
  REQUIRE_CONTEXT();
  REQUIRE(function->context == current && stream_of(stream)->context == current, CUDA_ERROR_INVALID_HANDLE);
  REQUIRE(blocks > 0 && threads > 0 && static_cast<int>(threads) <= setting("THREADS", 2) &&
              blocks_y * blocks_z * threads_y * threads_z == 1 &&
              static_cast<int>(shared_bytes) <= function->most_shared_bytes && extra == nullptr,
          CUDA_ERROR_INVALID_VALUE);
  stream_of(stream)->work.emplace_back([=, job = *static_cast<GpuJob*>(arguments[0])] {
    run_kernel(*function, job, blocks, threads, shared_bytes);
  });
  return CUDA_SUCCESS;
}

CUresult cuMemGetInfo(std::size_t* free_bytes, std::size_t* all_bytes) {
  REQUIRE_CONTEXT();
  *free_bytes =
      (static_cast<std::size_t>(setting("FREE_MIB", total_bytes >> 20)) << 20) - current->used_bytes;
  *all_bytes = total_bytes;
  return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr* start, std::size_t bytes) {
  REQUIRE_CONTEXT();
  REQUIRE(bytes > 0, CUDA_ERROR_INVALID_VALUE);
  std::size_t free_bytes = 0;
  std::size_t all_bytes = 0;
  cuMemGetInfo(&free_bytes, &all_bytes);
  const int file = bytes <= free_bytes ? memfd_create("gpu", MFD_CLOEXEC) : -1;
  REQUIRE(file >= 0 && ftruncate(file, static_cast<off_t>(bytes)) == 0, CUDA_ERROR_OUT_OF_MEMORY);
  current->used_bytes += bytes;
  *start = add_mapping({Kind::allocated, nullptr, bytes, current, current->device, file});
  std::memset(real_address(*start, bytes), 0x5a, bytes);  // it is not cleared
  return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr start) {
  REQUIRE_CONTEXT();
  return remove_mapping(start, Kind::allocated, CUDA_ERROR_INVALID_VALUE);
}

CUresult cuMemsetD8(CUdeviceptr start, unsigned char value, std::size_t bytes) {
  REQUIRE_CONTEXT();
  char* real = real_address(start, bytes);
  REQUIRE(real != nullptr, CUDA_ERROR_INVALID_VALUE);
  stream_of(nullptr)->work.emplace_back([=] { std::memset(real, value, bytes); });
  return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, std::size_t bytes) {
  REQUIRE_CONTEXT();
  return copy_now(real_address(to, bytes), from, bytes);
}

CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, std::size_t bytes) {
  REQUIRE_CONTEXT();
  return copy_now(to, real_address(from, bytes), bytes);
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, std::size_t bytes, CUstream stream) {
  REQUIRE_CONTEXT();
  char* real_to = real_address(to, bytes);
  const char* real_from = real_address(from, bytes);
  REQUIRE(real_to != nullptr && real_from != nullptr, CUDA_ERROR_INVALID_VALUE);
  stream_of(stream)->work.emplace_back(
      [=, moved = bytes - setting("LOSES_A_BYTE", 0)] { std::memcpy(real_to, real_from, moved); });
  return CUDA_SUCCESS;
}

CUresult cuMemHostRegister(void* host, std::size_t bytes, unsigned flags) {
  REQUIRE_CONTEXT();
  REQUIRE(bytes > 0 && flags == CU_MEMHOSTREGISTER_DEVICEMAP && msync(host, bytes, MS_ASYNC) == 0,
          CUDA_ERROR_INVALID_VALUE);
  REQUIRE(pinned_at(host, bytes) == 0, CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
  add_mapping({Kind::pinned, static_cast<char*>(host), bytes, current, current->device});
  return CUDA_SUCCESS;
}

CUresult cuMemHostUnregister(void* host) {
  REQUIRE_CONTEXT();
  return remove_mapping(pinned_at(host, 1), Kind::pinned, CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr* start, void* host, unsigned flags) {
  REQUIRE_CONTEXT();
  *start = pinned_at(host, 1);
  return flags == 0 && *start != 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuPointerGetAttribute(void* value, CUpointer_attribute attribute, CUdeviceptr address) {
  REQUIRE(is_started, CUDA_ERROR_NOT_INITIALIZED);
  const auto* found = mapping_at(address, 1);
  REQUIRE(attribute == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL && found != nullptr, CUDA_ERROR_INVALID_VALUE);
  *static_cast<int*>(value) = found->second.device;
  return CUDA_SUCCESS;
}

CUresult cuIpcGetMemHandle(CUipcMemHandle* handle, CUdeviceptr start) {
  REQUIRE_CONTEXT();
  const auto found = mappings.find(start);
  REQUIRE(found != mappings.end() && found->second.kind == Kind::allocated, CUDA_ERROR_INVALID_VALUE);
  const Handle ours{getpid(), found->second.file, found->second.device, found->second.bytes};
  std::memcpy(handle->reserved, &ours, sizeof ours);
  return CUDA_SUCCESS;
}

CUresult cuIpcOpenMemHandle(CUdeviceptr* start, CUipcMemHandle handle, unsigned flags) {
  REQUIRE_CONTEXT();
  REQUIRE(flags == CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS, CUDA_ERROR_INVALID_VALUE);
  Handle theirs{};
  std::memcpy(&theirs, handle.reserved, sizeof theirs);
  REQUIRE(theirs.process != getpid(), CUDA_ERROR_INVALID_CONTEXT);
  REQUIRE(theirs.device == current->device || setting("PEERS", 1) != 0, CUDA_ERROR_MAP_FAILED);
  const int file =
      open(("/proc/" + std::to_string(theirs.process) + "/fd/" + std::to_string(theirs.file)).c_str(),
           O_RDWR | O_CLOEXEC);
  REQUIRE(file >= 0, CUDA_ERROR_INVALID_HANDLE);
  *start = add_mapping({Kind::imported, nullptr, theirs.bytes, current, theirs.device, file});
  return CUDA_SUCCESS;
}

CUresult cuIpcCloseMemHandle(CUdeviceptr start) {
  REQUIRE_CONTEXT();
  return remove_mapping(start, Kind::imported, CUDA_ERROR_INVALID_VALUE);
}

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  REQUIRE_CONTEXT();
  REQUIRE(flags == CU_STREAM_NON_BLOCKING, CUDA_ERROR_INVALID_VALUE);  // the only kind that is modelled
  *stream = new CUstream_st{current};
  return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream stream) {
  REQUIRE(stream != nullptr, CUDA_ERROR_INVALID_HANDLE);
  stream->drain();
  delete stream;
  return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream) {
  REQUIRE_CONTEXT();
  stream_of(stream)->drain();
  return current->fault;
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  REQUIRE_CONTEXT();
  REQUIRE(flags == 0, CUDA_ERROR_INVALID_VALUE);
  if (event->stream != nullptr)
    stream_of(stream)->work.emplace_back([other = event->stream] { other->drain(); });
  return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  REQUIRE_CONTEXT();
  REQUIRE(flags == CU_EVENT_DEFAULT, CUDA_ERROR_INVALID_VALUE);
  *event = new CUevent_st;
  return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event) {
  delete event;
  return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  REQUIRE_CONTEXT();
  *event = {stream_of(stream)};
  event->stream->work.emplace_back([event] { event->ns = device_ns(); });
  return CUDA_SUCCESS;
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  REQUIRE_CONTEXT();
  REQUIRE(start->stream != nullptr && end->stream != nullptr, CUDA_ERROR_INVALID_HANDLE);
  REQUIRE(start->ns != 0 && end->ns != 0, CUDA_ERROR_NOT_READY);
  *milliseconds = static_cast<float>(static_cast<std::int64_t>(end->ns - start->ns)) / 1e6F;
  return CUDA_SUCCESS;
}
