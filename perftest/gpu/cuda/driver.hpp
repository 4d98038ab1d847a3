#pragma once

#include <cuda.h>

#include <functional>
#include <string>
#include <vector>

// CUDA's driver, loaded at run time so that one program serves machines with and without it.
namespace xferbench {

// cuda.h renames many of these to their current versions, and the members and their symbols follow it.
// clang-format off
#define XFERBENCH_CUDA_CALLS(EACH) \
  EACH(cuInit) EACH(cuDriverGetVersion) EACH(cuGetErrorString) \
  EACH(cuDeviceGetCount) EACH(cuDeviceGet) EACH(cuDeviceGetUuid_v2) \
  EACH(cuDeviceGetPCIBusId) EACH(cuDeviceGetName) EACH(cuDeviceTotalMem) \
  EACH(cuDeviceGetAttribute) EACH(cuDeviceCanAccessPeer) EACH(cuDeviceGetP2PAttribute) \
  EACH(cuDevicePrimaryCtxRetain) EACH(cuCtxSetCurrent) EACH(cuModuleLoadData) \
  EACH(cuModuleGetFunction) EACH(cuFuncSetAttribute) EACH(cuLaunchKernel) \
  EACH(cuMemGetInfo) EACH(cuMemAlloc) EACH(cuMemFree) \
  EACH(cuMemsetD8) EACH(cuMemcpyHtoD) EACH(cuMemcpyDtoH) \
  EACH(cuMemcpyAsync) EACH(cuMemHostRegister) EACH(cuMemHostUnregister) \
  EACH(cuMemHostGetDevicePointer) EACH(cuPointerGetAttribute) EACH(cuCtxEnablePeerAccess) \
  EACH(cuCtxDisablePeerAccess) EACH(cuDevicePrimaryCtxRelease) EACH(cuStreamCreate) \
  EACH(cuStreamSynchronize) EACH(cuStreamWaitEvent) EACH(cuEventCreate) \
  EACH(cuEventRecord) EACH(cuEventQuery) EACH(cuEventElapsedTime) \
  EACH(cuCtxSynchronize)
// clang-format on

struct CudaDriver {
#define XFERBENCH_MEMBER(call) decltype(&::call) call = nullptr;  // NOLINT(bugprone-macro-parentheses)
  XFERBENCH_CUDA_CALLS(XFERBENCH_MEMBER)
#undef XFERBENCH_MEMBER

  std::string obstacle;  // why it cannot be used; empty if it can
  bool is_fit = false;   // it is there and new enough, though it may not start

  [[nodiscard]] std::string error_text(CUresult result) const;
};

// Started, if there is no obstacle.
const CudaDriver& cuda();

// Fails on an error, and says what it was doing.
void check_cuda(CUresult result, std::string_view doing);

int cuda_attribute(CUdevice device, CUdevice_attribute attribute);

// Gives back what was taken from the driver, the latest first.
class CudaResources {
 public:
  CudaResources() = default;
  CudaResources(const CudaResources&) = delete;
  CudaResources& operator=(const CudaResources&) = delete;
  ~CudaResources() {
    for (; !steps_.empty(); steps_.pop_back()) {
      const auto& [context, give_back] = steps_.back();
      if (cuda().cuCtxSetCurrent(context) == CUDA_SUCCESS)
        give_back();  // nothing could be done about a failure
    }
  }

  void add(CUcontext context, std::function<CUresult()> give_back) {
    steps_.emplace_back(context, std::move(give_back));
  }

 private:
  std::vector<std::pair<CUcontext, std::function<CUresult()>>> steps_;
};

}  // namespace xferbench
