// libcuda.so.1 with small simulated GPUs, written from the driver API's documentation in cuda.h.
//
// STAND_IN_VERSION, _GPUS, _PEERS, _THREADS, _MIB, _FREE_MIB, _L2_KIB, _TIMER_NS and _CAPABILITY change the
// machine. With _SLICES, its GPUs are MIG slices of one. With _EXCLUSIVE they admit one process at a time, by
// locks in that folder. _LOSES is "stores", "loads", "signals" or "links". _DELAYS is "remote" or "all"
// stores. _BLOCKS makes every launch wait, as a profiler does. _SLOW names a part.

#include <cuda.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

#include "tests/support/cuda/device_code.hpp"
// After the above.
#include "kernels/gpu/module.cu"

using stand_in::simulator;

struct CUstream_st : stand_in::Stream {};

struct CUctx_st {
  bool is_retained = false;
  int lock = -1;
  std::size_t used_bytes = 0;
  CUstream_st default_stream;

  [[nodiscard]] int gpu() const { return default_stream.gpu; }
};

struct CUmod_st {
  std::string ptx;
  CUcontext context;
};

struct CUfunc_st {
  std::function<void()> (*bind)(void* argument);
  CUcontext context;
  int most_shared_bytes = 48 << 10;
};

struct CUevent_st {
  CUcontext context;
  unsigned recorded = 0;
  unsigned reached = 0;  // of those times
  double ns = 0;
};

namespace {

constexpr int shared_bytes_of_a_block = 99 << 10;

std::string variable(const std::string& name) {
  const char* text = std::getenv(name.c_str());
  return text == nullptr ? "" : text;
}

int setting(const std::string& name, int usual) {
  const std::string text = variable("STAND_IN_" + name);
  return text.empty() ? usual : std::stoi(text);
}

std::size_t total_bytes() {
  return static_cast<std::size_t>(setting("MIB", 256)) << 20;
}

bool is_started = false;
bool launches_block = false;
unsigned events_reached = 0;
std::array<CUctx_st, 8> contexts;
thread_local CUcontext current = nullptr;

#define REQUIRE(condition, error) \
  if (!(condition)) return error
#define REQUIRE_DEVICE(device)                     \
  REQUIRE(is_started, CUDA_ERROR_NOT_INITIALIZED); \
  REQUIRE((device) >= 0 && (device) < setting("GPUS", 2), CUDA_ERROR_INVALID_DEVICE)
#define REQUIRE_CONTEXT()                                  \
  REQUIRE(is_started, CUDA_ERROR_NOT_INITIALIZED);         \
  REQUIRE(current != nullptr, CUDA_ERROR_INVALID_CONTEXT); \
  REQUIRE(fault() == CUDA_SUCCESS, fault())

CUresult fault() {
  return simulator().has_faulted[current->gpu()] ? CUDA_ERROR_ILLEGAL_ADDRESS : CUDA_SUCCESS;
}

char* pointer(CUdeviceptr address) {
  return reinterpret_cast<char*>(address);  // NOLINT(performance-no-int-to-ptr)
}

bool reaches(CUdeviceptr address, std::size_t bytes) {
  return simulator().reached(current->gpu(), pointer(address), bytes) != nullptr;
}

bool has_peers() {
  return setting("PEERS", 1) != 0 && setting("SLICES", 0) == 0;
}

CUstream stream_of(CUstream stream) {
  return stream == nullptr ? &current->default_stream : stream;
}

// The default stream runs alone, so that a held one goes on waiting.
CUresult finish(CUstream stream) {
  CUstream own = stream_of(stream);
  simulator().run(stream == nullptr ? std::vector<stand_in::Stream*>{own} : simulator().streams,
                  [&] { return own->work.empty(); });
  return fault();
}

template <class Action>
void enqueue_action(CUstream stream, Action action) {
  simulator().enqueue(*stream_of(stream), [=](double& ns) {
    action(ns);
    return true;
  });
}

CUresult copy_now(void* to, const void* from, std::size_t bytes) {
  enqueue_action(nullptr, [=](double) { std::memcpy(to, from, bytes); });
  return finish(nullptr);
}

// A launch or a copy waits while its stream's queue is full.
void wait_for_room(CUstream stream) {
  constexpr std::size_t queue_depth = 1024;
  CUstream own = stream_of(stream);
  if (own->work.size() < queue_depth) return;
  simulator().run(stream == nullptr ? std::vector<stand_in::Stream*>{own} : simulator().streams,
                  [&] { return own->work.size() < queue_depth; });
}

// A user's kernel.
void store_byte(void* at) {
  const char byte = 0;
  stand_in::access(at, &byte, 1, true);
}

template <class Argument, void (*kernel)(Argument)>
std::function<void()> bind(void* argument) {
  return [copy = *static_cast<Argument*>(argument)] { kernel(copy); };
}

}  // namespace

CUresult cuInit(unsigned flags) {
  REQUIRE(flags == 0, CUDA_ERROR_INVALID_VALUE);
  for (std::size_t gpu = 0; gpu < contexts.size(); ++gpu)
    contexts[gpu].default_stream.gpu = static_cast<int>(gpu);
  launches_block = variable("CUDA_LAUNCH_BLOCKING") == "1" || setting("BLOCKS", 0) != 0;
  simulator().loses_stores = variable("STAND_IN_LOSES") == "stores";
  simulator().loses_loads = variable("STAND_IN_LOSES") == "loads";
  simulator().loses_signals = variable("STAND_IN_LOSES") == "signals";
  simulator().loses_links = variable("STAND_IN_LOSES") == "links";
  simulator().delayed_stores = variable("STAND_IN_DELAYS");
  simulator().l2_bytes = static_cast<std::size_t>(setting("L2_KIB", 128)) << 10;
  simulator().timer_step_ns = setting("TIMER_NS", 1);
  simulator().slow_part = variable("STAND_IN_SLOW");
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
  std::snprintf(text, length, "0FF0:A%d:00.0", setting("SLICES", 0) != 0 ? 0 : device);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid_v2(CUuuid* uuid, CUdevice device) {
  REQUIRE_DEVICE(device);
  for (std::size_t byte = 0; byte < sizeof uuid->bytes; ++byte)
    uuid->bytes[byte] = static_cast<char>(16 * byte + device);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char* name, int length, CUdevice device) {
  REQUIRE_DEVICE(device);
  std::snprintf(name, length, "Stand-in GPU of %d threads%s", setting("THREADS", 4),
                setting("SLICES", 0) != 0 ? " MIG 1g.10gb" : "");
  return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(std::size_t* bytes, CUdevice device) {
  REQUIRE_DEVICE(device);
  *bytes = total_bytes();
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  REQUIRE_DEVICE(device);
  const std::map<CUdevice_attribute, int> values{
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, setting("CAPABILITY", 90) / 10},
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 4},
      {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, static_cast<int>(simulator().l2_bytes)},
      {CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, 2619},
      {CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, 5120},
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, setting("THREADS", 4)},
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, setting("THREADS", 4)},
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
  *can = device != peer && has_peers() ? 1 : 0;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetP2PAttribute(int* value, CUdevice_P2PAttribute attribute, CUdevice device,
                                 CUdevice peer) {
  REQUIRE_DEVICE(device);
  REQUIRE_DEVICE(peer);
  REQUIRE(device != peer, CUDA_ERROR_INVALID_DEVICE);
  REQUIRE(attribute == CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED ||
              attribute == CU_DEVICE_P2P_ATTRIBUTE_PERFORMANCE_RANK,
          CUDA_ERROR_INVALID_VALUE);
  *value = 0;
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  REQUIRE_DEVICE(device);
  if (const std::string folder = variable("STAND_IN_EXCLUSIVE");
      !folder.empty() && !contexts.at(device).is_retained) {
    const int lock = contexts.at(device).lock =
        open((folder + "/gpu" + std::to_string(device)).c_str(), O_CREAT | O_CLOEXEC, 0600);
    REQUIRE(flock(lock, LOCK_EX | LOCK_NB) == 0, CUDA_ERROR_DEVICE_UNAVAILABLE);
  }
  (*context = &contexts.at(device))->is_retained = true;
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  REQUIRE_DEVICE(device);
  CUctx_st& context = contexts.at(device);
  REQUIRE(context.is_retained, CUDA_ERROR_INVALID_CONTEXT);
  if (context.lock >= 0) close(context.lock);
  context.lock = -1;
  context.is_retained = false;
  return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
  REQUIRE(is_started, CUDA_ERROR_NOT_INITIALIZED);
  REQUIRE(context == nullptr || context->is_retained, CUDA_ERROR_INVALID_CONTEXT);
  current = context;
  return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize() {
  REQUIRE_CONTEXT();
  for (stand_in::Stream* stream : simulator().streams) {
    if (stream->gpu == current->gpu())
      simulator().run(simulator().streams, [&] { return stream->work.empty(); });
  }
  return finish(nullptr);
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned flags) {
  REQUIRE_CONTEXT();
  REQUIRE(flags == 0, CUDA_ERROR_INVALID_VALUE);
  REQUIRE(peer != current && has_peers(), CUDA_ERROR_PEER_ACCESS_UNSUPPORTED);
  const std::pair link(current->gpu(), peer->gpu());
  REQUIRE(std::ranges::count(simulator().peers, link) == 0, CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED);
  simulator().peers.push_back(link);
  return CUDA_SUCCESS;
}

CUresult cuCtxDisablePeerAccess(CUcontext peer) {
  REQUIRE_CONTEXT();
  return std::erase(simulator().peers, std::pair(current->gpu(), peer->gpu())) > 0
             ? CUDA_SUCCESS
             : CUDA_ERROR_PEER_ACCESS_NOT_ENABLED;
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  REQUIRE_CONTEXT();
  const std::string ptx = static_cast<const char*>(image);
  const std::size_t target = ptx.find(".target sm_");
  REQUIRE(target != std::string::npos, CUDA_ERROR_INVALID_PTX);
  REQUIRE(std::stoi(ptx.substr(target + 11, 4)) <= setting("CAPABILITY", 90), CUDA_ERROR_INVALID_PTX);
  *module = new CUmod_st{ptx, current};
  return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  using namespace xferbench;
  REQUIRE_CONTEXT();
  const std::map<std::string, decltype(CUfunc_st::bind)> kernels{
      {"store_byte", bind<void*, store_byte>},
      {"move_flows", bind<GpuLaunch, move_flows>},
      {"move_singly", bind<GpuLaunch, move_singly>},
      {"measure_clock", bind<GpuClock*, measure_clock>},
      {"link_ring", bind<GpuRing, link_ring>},
      {"chase_ring", bind<GpuChase, chase_ring>},
      {"hold_stream", bind<GpuHold, hold_stream>},
      {"fill_words", bind<GpuCheck, fill_words>},
      {"check_and_blank_words", bind<GpuCheck, check_and_blank_words>},
      {"add_source_words", bind<GpuCheck, add_source_words>}};
  REQUIRE(
      module->ptx.find(".entry " + std::string(name) + "(") != std::string::npos && kernels.contains(name),
      CUDA_ERROR_NOT_FOUND);
  *function = new CUfunc_st{kernels.at(name), module->context};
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
  REQUIRE(function->context == current && stream_of(stream)->gpu == current->gpu(),
          CUDA_ERROR_INVALID_HANDLE);
  REQUIRE(blocks > 0 && threads > 0 && static_cast<int>(threads) <= setting("THREADS", 4) &&
              blocks_y * blocks_z * threads_y * threads_z == 1 &&
              static_cast<int>(shared_bytes) <= function->most_shared_bytes && extra == nullptr,
          CUDA_ERROR_INVALID_VALUE);
  wait_for_room(stream);
  simulator().enqueue(*stream_of(stream), simulator().kernel(current->gpu(), function->bind(arguments[0]),
                                                             blocks, threads, shared_bytes));
  if (!launches_block) return CUDA_SUCCESS;
  const double before_ns = simulator().host_ns;
  const CUresult result = finish(stream);
  usleep(static_cast<useconds_t>((simulator().host_ns - before_ns) / 1000));
  return result;
}

CUresult cuMemGetInfo(std::size_t* free_bytes, std::size_t* all_bytes) {
  REQUIRE_CONTEXT();
  *free_bytes =
      (static_cast<std::size_t>(setting("FREE_MIB", total_bytes() >> 20)) << 20) - current->used_bytes;
  *all_bytes = total_bytes();
  return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr* start, std::size_t bytes) {
  REQUIRE_CONTEXT();
  REQUIRE(bytes > 0, CUDA_ERROR_INVALID_VALUE);
  std::size_t free_bytes = 0;
  std::size_t all_bytes = 0;
  cuMemGetInfo(&free_bytes, &all_bytes);
  REQUIRE(bytes <= free_bytes, CUDA_ERROR_OUT_OF_MEMORY);
  auto* pages = static_cast<char*>(mmap(nullptr, bytes, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  std::memset(pages, 0x5a, bytes);  // it is not cleared
  mprotect(pages, bytes, PROT_NONE);
  current->used_bytes += bytes;
  simulator().regions[pages] = {bytes, current->gpu()};
  *start = reinterpret_cast<CUdeviceptr>(pages);
  return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr start) {
  REQUIRE_CONTEXT();
  const auto found = simulator().regions.find(pointer(start));
  REQUIRE(found != simulator().regions.end() && found->second.gpu != stand_in::host,
          CUDA_ERROR_INVALID_VALUE);
  contexts.at(found->second.gpu).used_bytes -= found->second.bytes;
  munmap(found->first, found->second.bytes);
  simulator().regions.erase(found);
  return CUDA_SUCCESS;
}

CUresult cuMemsetD8(CUdeviceptr start, unsigned char value, std::size_t bytes) {
  REQUIRE_CONTEXT();
  REQUIRE(reaches(start, bytes), CUDA_ERROR_INVALID_VALUE);
  enqueue_action(nullptr, [=](double) { std::memset(pointer(start), value, bytes); });
  return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, std::size_t bytes) {
  REQUIRE_CONTEXT();
  REQUIRE(reaches(to, bytes), CUDA_ERROR_INVALID_VALUE);
  return copy_now(pointer(to), from, bytes);
}

CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, std::size_t bytes) {
  REQUIRE_CONTEXT();
  REQUIRE(reaches(from, bytes), CUDA_ERROR_INVALID_VALUE);
  return copy_now(to, pointer(from), bytes);
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, std::size_t bytes, CUstream stream) {
  REQUIRE_CONTEXT();
  REQUIRE(reaches(to, bytes) && reaches(from, bytes), CUDA_ERROR_INVALID_VALUE);
  wait_for_room(stream);
  simulator().enqueue(*stream_of(stream),
                      simulator().copy(current->gpu(), pointer(to), pointer(from), bytes));
  return CUDA_SUCCESS;
}

// Every GPU reaches such memory, at the host's own address.
CUresult cuMemHostRegister(void* pages, std::size_t bytes, unsigned flags) {
  REQUIRE_CONTEXT();
  REQUIRE(bytes > 0 && flags == (CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP) &&
              msync(pages, bytes, MS_ASYNC) == 0,
          CUDA_ERROR_INVALID_VALUE);
  REQUIRE(!reaches(reinterpret_cast<CUdeviceptr>(pages), 1), CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
  simulator().regions[static_cast<char*>(pages)] = {bytes};
  return CUDA_SUCCESS;
}

CUresult cuMemHostUnregister(void* pages) {
  REQUIRE_CONTEXT();
  return simulator().regions.erase(static_cast<char*>(pages)) > 0 ? CUDA_SUCCESS
                                                                  : CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED;
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr* start, void* pages, unsigned flags) {
  REQUIRE_CONTEXT();
  *start = reinterpret_cast<CUdeviceptr>(pages);
  return flags == 0 && reaches(*start, 1) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuPointerGetAttribute(void* value, CUpointer_attribute attribute, CUdeviceptr address) {
  REQUIRE(is_started, CUDA_ERROR_NOT_INITIALIZED);
  const auto found = simulator().regions.find(pointer(address));
  REQUIRE(attribute == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL && found != simulator().regions.end(),
          CUDA_ERROR_INVALID_VALUE);
  *static_cast<int*>(value) = found->second.gpu;
  return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  REQUIRE_CONTEXT();
  REQUIRE(flags == CU_STREAM_NON_BLOCKING, CUDA_ERROR_INVALID_VALUE);  // the only kind that is simulated
  *stream = new CUstream_st{{current->gpu()}};
  simulator().streams.push_back(*stream);
  return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream) {
  REQUIRE_CONTEXT();
  return finish(stream);
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  REQUIRE_CONTEXT();
  REQUIRE(flags == 0, CUDA_ERROR_INVALID_VALUE);
  simulator().enqueue(*stream_of(stream), [event, recorded = event->recorded](double& ns) {
    ns = event->reached >= recorded ? std::max(ns, event->ns) : ns + stand_in::idle_step_ns;
    return event->reached >= recorded;
  });
  return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  REQUIRE_CONTEXT();
  REQUIRE(flags == CU_EVENT_DEFAULT, CUDA_ERROR_INVALID_VALUE);
  *event = new CUevent_st{current};
  return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  REQUIRE_CONTEXT();
  REQUIRE(event->context->gpu() == stream_of(stream)->gpu, CUDA_ERROR_INVALID_HANDLE);
  ++event->recorded;
  enqueue_action(stream, [event](double ns) {
    event->ns = ns;
    ++event->reached;
    ++events_reached;
  });
  return CUDA_SUCCESS;
}

// While the host polls, time passes until any event is reached.
CUresult cuEventQuery(CUevent event) {
  REQUIRE_CONTEXT();
  simulator().run(simulator().streams, [&, before = events_reached] {
    return event->reached == event->recorded || events_reached > before;
  });
  return event->reached == event->recorded ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  REQUIRE_CONTEXT();
  REQUIRE(start->recorded > 0 && end->recorded > 0 && start->context == end->context,
          CUDA_ERROR_INVALID_HANDLE);
  REQUIRE(start->reached == start->recorded && end->reached == end->recorded, CUDA_ERROR_NOT_READY);
  *milliseconds = static_cast<float>((end->ns - start->ns) / 1e6);
  return CUDA_SUCCESS;
}
