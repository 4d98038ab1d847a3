#include "perftest/gpu/cuda/device.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "utils/error.hpp"
#include "utils/units.hpp"

extern "C" const char xferbench_ptx[];  // NOLINT(modernize-avoid-c-arrays)

namespace xferbench {
namespace {

constexpr std::uint64_t filler_multiple = 2;  // of L2

void require_cuda(CUresult result, const std::string& obstacle, std::string_view advice) {
  if (result != CUDA_SUCCESS) refuse_for(fmt::format("{} ({})", obstacle, cuda().error_text(result)), advice);
}

std::byte* allocate_on(const Gpu& gpu, std::uint64_t bytes) {
  CUdeviceptr start = 0;
  const CUresult result = cuda().cuMemAlloc(&start, bytes);
  std::size_t free_bytes = 0;
  std::size_t all_bytes = 0;
  if (result == CUDA_ERROR_OUT_OF_MEMORY && cuda().cuMemGetInfo(&free_bytes, &all_bytes) == CUDA_SUCCESS)
    refuse_for(fmt::format("GPU {} has {} free, and no room for {}", gpu.index, format_size(free_bytes),
                           format_size(bytes)),
               "End its other jobs, or use a smaller size, fewer blocks or a smaller --arena-size.");
  check_cuda(result, "allocating a GPU's memory");
  return device_pointer(start);
}

}  // namespace

CudaDevice& CudaDevice::use(const Gpu& gpu) {
  static std::map<std::string, CudaDevice> opened;
  if (!cuda().obstacle.empty())
    refuse_for(cuda().obstacle, "Every PE needs the GPUs that the first of its host has.");
  CudaDevice& device = opened.try_emplace(gpu.address, gpu).first->second;
  check_cuda(cuda().cuCtxSetCurrent(device.context_), "choosing a GPU");
  return device;
}

CudaDevice::CudaDevice(Gpu gpu) : gpu_(std::move(gpu)) {
  require_cuda(
      cuda().cuDeviceGetByPCIBusId(&device_, gpu_.address.c_str()),
      fmt::format("a PE cannot see the GPU at {}", gpu_.address),
      "Let all PEs of a host see the same GPUs: with Slurm, use --gpus-per-node and not --gpus-per-task.");
  require_cuda(cuda().cuDevicePrimaryCtxRetain(&context_, device_),
               fmt::format("GPU {} cannot be opened", gpu_.index),
               "It may be full, or in a compute mode that allows one process: see nvidia-smi.");
  check_cuda(cuda().cuCtxSetCurrent(context_), "choosing a GPU");
  require_cuda(cuda().cuModuleLoadData(&module_, xferbench_ptx),
               fmt::format("the driver cannot compile the kernels for GPU {}", gpu_.index),
               "Build with an nvcc that knows this GPU, and that is no newer than the driver.");
  threads_ = std::bit_floor(std::min<unsigned>(
      most_gpu_threads, cuda_attribute(device_, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)));
  // Two thread blocks that each ask for more than half of it cannot share a multiprocessor.
  exclusive_shared_bytes_ = std::min<unsigned>(
      cuda_attribute(device_, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR) / 2 + 16,
      gpu_.most_stage_bytes);
  results_ = allocate_on(gpu_, sizeof(GpuResults));
  filler_ = allocate_on(gpu_, filler_multiple * gpu_.l2_bytes);
  reset_results();
}

std::byte* CudaDevice::allocate(std::uint64_t bytes, CudaResources& owner) const {
  std::byte* start = allocate_on(gpu_, bytes);
  owner.add([start] { return cuda().cuMemFree(device_address(start)); });
  return start;
}

std::byte* CudaDevice::pin(std::span<std::byte> pages, CudaResources& owner) {
  require_cuda(cuda().cuMemHostRegister(pages.data(), pages.size(), CU_MEMHOSTREGISTER_DEVICEMAP),
               fmt::format("the driver cannot pin {} of host memory", format_size(pages.size())),
               "Try a smaller --arena-size, or --pages small.");
  owner.add([pages] { return cuda().cuMemHostUnregister(pages.data()); });
  CUdeviceptr start = 0;
  check_cuda(cuda().cuMemHostGetDevicePointer(&start, pages.data(), 0), "mapping host memory for a GPU");
  return device_pointer(start);
}

bool CudaDevice::holds(const std::byte* address) const {
  int ordinal = -1;
  CUdevice holder = 0;
  return cuda().cuPointerGetAttribute(&ordinal, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                                      device_address(address)) == CUDA_SUCCESS &&
         cuda().cuDeviceGet(&holder, ordinal) == CUDA_SUCCESS && holder == device_;
}

void CudaDevice::launch(const std::string& kernel, GpuJob job, unsigned thread_blocks, unsigned threads,
                        unsigned shared_bytes, CUstream stream) {
  CUfunction& function = functions_[kernel];
  if (function == nullptr)
    check_cuda(cuda().cuModuleGetFunction(&function, module_, kernel.c_str()), "finding " + kernel);
  check_cuda(cuda().cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                       static_cast<int>(shared_bytes)),
             "giving shared memory to " + kernel);
  job.results = reinterpret_cast<GpuResults*>(results_);
  std::array<void*, 1> arguments{&job};
  check_cuda(cuda().cuLaunchKernel(function, thread_blocks, 1, 1, threads, 1, 1, shared_bytes, stream,
                                   arguments.data(), nullptr),
             "launching " + kernel);
}

void CudaDevice::reset_results() {
  read_ = {.sum = 0, .mismatch = no_mismatch, .has_timed_out = 0};
  check_cuda(cuda().cuMemcpyHtoD(device_address(results_), &read_, offsetof(GpuResults, spans)),
             "writing to a GPU");
  // The copy may return before it has arrived, and other streams do not wait for it.
  check_cuda(cuda().cuStreamSynchronize(nullptr), "writing to a GPU");
}

const GpuResults& CudaDevice::read_results(unsigned thread_blocks) {
  check_cuda(cuda().cuStreamSynchronize(nullptr), "a kernel");
  check_cuda(cuda().cuMemcpyDtoH(&read_, device_address(results_),
                                 offsetof(GpuResults, spans) + thread_blocks * sizeof read_.spans[0]),
             "reading from a GPU");
  return read_;
}

const GpuResults& CudaDevice::run_timed(const std::string& kernel, GpuJob job, unsigned thread_blocks) {
  constexpr unsigned widest_word_bytes = 16;  // a piece may start that far into the stage
  reset_results();
  launch(kernel, job, thread_blocks, threads_,
         std::max<unsigned>(exclusive_shared_bytes_, job.stage_bytes + widest_word_bytes), nullptr);
  return read_results(thread_blocks);
}

const GpuResults& CudaDevice::run(const std::string& kernel, GpuJob job, bool keeps_sum) {
  const unsigned in_a_multiprocessor =
      std::max(cuda_attribute(device_, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR) / threads_, 1U);
  if (!keeps_sum) reset_results();
  launch(kernel, job, gpu_.multiprocessors * in_a_multiprocessor, threads_, 0, nullptr);
  return read_results(0);
}

void CudaDevice::hold(CUstream stream, const std::byte* released) {
  launch("hold_stream", {.from = reinterpret_cast<const unsigned char*>(released)}, 1, 1, 0, stream);
}

bool CudaDevice::has_given_up() {
  if (read_results(0).has_timed_out == 0) return false;
  reset_results();
  return true;
}

void CudaDevice::displace_l2() const {
  check_cuda(cuda().cuMemsetD8(device_address(filler_), 0, filler_multiple * gpu_.l2_bytes),
             "clearing a GPU's L2");
  check_cuda(cuda().cuStreamSynchronize(nullptr), "clearing a GPU's L2");
}

}  // namespace xferbench
