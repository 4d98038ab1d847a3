// Users' routines for the cuda_copy engine, right and wrong. They call the driver, which the stand-in is.

#include <cuda.h>

#include <algorithm>
#include <cstring>
#include <set>

namespace {

constexpr std::size_t beyond_small_checks = 100'000;

CUstream own_stream() {
  static CUstream stream = nullptr;
  if (stream == nullptr) cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING);
  return stream;
}

void follow(CUstream later, CUstream earlier) {
  CUevent event = nullptr;
  cuEventCreate(&event, CU_EVENT_DEFAULT);
  cuEventRecord(event, earlier);
  cuStreamWaitEvent(later, event, 0);
}

}  // namespace

#define ROUTINE(name) \
  extern "C" void name(CUdeviceptr to, CUdeviceptr from, std::size_t bytes, CUstream stream)

ROUTINE(right) {
  cuMemcpyAsync(to, from, bytes, stream);
}

ROUTINE(twice) {
  right(to, from, bytes, stream);
  right(to, from, bytes, stream);
}

// As CUDA does when it loads the kernel for a size.
ROUTINE(loads_lazily) {
  static std::set<std::size_t> loaded;
  if (loaded.insert(bytes).second) cuCtxSynchronize();
  right(to, from, bytes, stream);
}

ROUTINE(in_pieces) {
  const std::size_t piece = bytes / 8 + 1;
  for (std::size_t at = 0; at < bytes; at += piece)
    right(to + at, from + at, std::min(piece, bytes - at), stream);
}

ROUTINE(never_joins) {
  follow(own_stream(), stream);
  right(to, from, bytes, own_stream());
}

ROUTINE(forks_and_joins) {
  never_joins(to, from, bytes, stream);
  follow(stream, own_stream());
}

ROUTINE(waits) {
  right(to, from, bytes, stream);
  if (bytes > beyond_small_checks) cuStreamSynchronize(stream);
}

// Only once its rehearsal is over.
ROUTINE(waits_later) {
  static int calls = 0;
  right(to, from, bytes, stream);
  if (bytes == 1000 && ++calls > 2) cuStreamSynchronize(stream);
}

ROUTINE(on_default_stream) {
  right(to, from, bytes, bytes > beyond_small_checks ? nullptr : stream);
}

ROUTINE(half_on_own_stream) {
  right(to, from, bytes - bytes / 2, stream);
  if (bytes > 1) right(to + bytes - bytes / 2, from + bytes - bytes / 2, bytes / 2, own_stream());
}

ROUTINE(drops_tail) {
  right(to, from, bytes > 64 ? bytes / 16 * 16 : bytes, stream);
}

ROUTINE(drops_large_tail) {
  right(to, from, bytes > beyond_small_checks ? bytes - 1 : bytes, stream);
}

ROUTINE(overruns) {
  right(to, from, bytes + (to % 16 == 15 ? 1 : 0), stream);
}

ROUTINE(swaps_ends) {
  cuMemcpyAsync(from, to, bytes, stream);
}

ROUTINE(on_host) {
  cuStreamSynchronize(stream);
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  std::memcpy(reinterpret_cast<void*>(to), reinterpret_cast<void*>(from), bytes);
}

ROUTINE(faults) {
  right(to, from, bytes, stream);
  CUmodule module = nullptr;
  CUfunction kernel = nullptr;
  cuModuleLoadData(&module, ".target sm_75 .entry store_byte(");
  cuModuleGetFunction(&kernel, module, "store_byte");
  void* nowhere = nullptr;
  void* argument = static_cast<void*>(&nowhere);
  cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, &argument, nullptr);
}
