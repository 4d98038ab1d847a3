#include "perftest/gpu/cuda/device.hpp"

#include <bit>
#include <map>

#include "utils/error.hpp"
#include "utils/units.hpp"

// NOLINTNEXTLINE(modernize-avoid-c-arrays)
extern "C" const char xferbench_oldest_ptx[], xferbench_sm_80_ptx[];

namespace xferbench {
namespace {

constexpr std::uint64_t filler_multiple = 2;  // of L2

// In the page of flags.
constexpr std::size_t released_at = 0;
constexpr std::size_t given_up_at = 256;

volatile unsigned char& flag(std::byte* page, std::size_t at) {
  return *reinterpret_cast<volatile unsigned char*>(page + at);
}

void require_cuda(CUresult result, const std::string& obstacle, std::string_view advice) {
  if (result != CUDA_SUCCESS) refuse_for(fmt::format("{} ({})", obstacle, cuda().error_text(result)), advice);
}

std::byte* device_pointer(CUdeviceptr address) {
  return reinterpret_cast<std::byte*>(address);  // NOLINT(performance-no-int-to-ptr)
}

template <class Value>
Value* allocate_on(const Gpu& gpu, std::uint64_t count) {
  const std::uint64_t bytes = count * sizeof(Value);
  CUdeviceptr start = 0;
  const CUresult result = cuda().cuMemAlloc(&start, bytes);
  std::size_t free_bytes = 0;
  std::size_t all_bytes = 0;
  if (result == CUDA_ERROR_OUT_OF_MEMORY && cuda().cuMemGetInfo(&free_bytes, &all_bytes) == CUDA_SUCCESS)
    refuse_for(fmt::format("GPU {} has {} free, and no room for {}", gpu.index, format_size(free_bytes),
                           format_size(bytes)),
               "End its other jobs, or use a smaller size, fewer blocks or a smaller --arena-size.");
  check_cuda(result, fmt::format("allocating memory on GPU {}", gpu.index));
  return reinterpret_cast<Value*>(device_pointer(start));
}

void register_pages(std::span<std::byte> pages) {
  require_cuda(cuda().cuMemHostRegister(pages.data(), pages.size(),
                                        CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP),
               fmt::format("the driver cannot pin {} of host memory", format_size(pages.size())),
               "Try a smaller --arena-size, or --pages small.");
}

}  // namespace

CudaDevice& CudaDevice::of(const Gpu& gpu) {
  static std::map<int, CudaDevice> opened;
  return opened.try_emplace(gpu.index, gpu).first->second;
}

CudaDevice::CudaDevice(Gpu gpu) : gpu_(std::move(gpu)), flags_(SharedMemory::create(1, PageSource::small)) {
  check(cuda().cuDeviceGet(&device_, gpu_.index), "finding it");
  require_cuda(cuda().cuDevicePrimaryCtxRetain(&context_, device_),
               fmt::format("GPU {} cannot be opened", gpu_.index),
               "It may be full, or another job may hold it in exclusive-process mode: see nvidia-smi.");
  make_current();
  load_kernels();
  threads_ = std::bit_floor(std::min<unsigned>(
      most_gpu_threads, cuda_attribute(device_, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)));
  // Two thread blocks that each ask for more than half of it cannot share a multiprocessor.
  exclusive_shared_bytes_ = std::min<unsigned>(
      cuda_attribute(device_, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR) / 2 + 16,
      gpu_.most_stage_bytes);
  filler_ = allocate_on<std::byte>(gpu_, filler_multiple * gpu_.l2_bytes);
  board_ = {allocate_on<GpuJob>(gpu_, gpu_.multiprocessors),
            allocate_on<GpuBlockTime>(gpu_, gpu_.multiprocessors),
            allocate_on<std::uint64_t>(gpu_, gpu_.multiprocessors * kept_gpu_readings)};
  mailboxes_ = allocate_on<GpuMailbox>(gpu_, gpu_.multiprocessors);
  chase_result_ = allocate_on<GpuChaseResult>(gpu_, 1);
  result_ = allocate_on<unsigned long long>(gpu_, 1);
  register_pages(flags_.bytes());
  stream_ = new_stream();
  start_event_ = new_event();
}

// All of them now: the driver loads a kernel when it is asked for, and may then wait for one that holds a
// stream.
void CudaDevice::load_kernels() {
  CUmodule module = nullptr;
  const bool has_sm_80 = cuda_attribute(device_, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) >= 8;
  require_cuda(cuda().cuModuleLoadData(&module, has_sm_80 ? xferbench_sm_80_ptx : xferbench_oldest_ptx),
               fmt::format("the driver cannot compile the kernels for GPU {}", gpu_.index),
               "Build with an nvcc that knows this GPU, and that is no newer than the driver.");
  const auto find = [&](const char* name) {
    CUfunction function = nullptr;
    check(cuda().cuModuleGetFunction(&function, module, name), "finding a kernel");
    return function;
  };
  move_flows_ = find("move_flows");
  move_singly_ = find("move_singly");
  hold_stream_ = find("hold_stream");
  measure_clock_ = find("measure_clock");
  link_ring_ = find("link_ring");
  chase_ring_ = find("chase_ring");
  check_kernels_ = {find("fill_words"), find("check_and_blank_words"), find("add_source_words")};
  for (CUfunction kernel : {move_flows_, move_singly_})
    check(cuda().cuFuncSetAttribute(kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                    static_cast<int>(gpu_.most_stage_bytes + notes_bytes)),
          "giving shared memory to a kernel");
}

void CudaDevice::check(CUresult result, std::string_view doing) const {
  if (result != CUDA_SUCCESS) check_cuda(result, fmt::format("on GPU {}, {}", gpu_.index, doing));
}

void CudaDevice::make_current() const {
  check(cuda().cuCtxSetCurrent(context_), "choosing its context");
}

CUstream CudaDevice::new_stream() const {
  CUstream stream = nullptr;
  check(cuda().cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING), "making a stream");
  return stream;
}

CUevent CudaDevice::new_event() const {
  CUevent event = nullptr;
  check(cuda().cuEventCreate(&event, CU_EVENT_DEFAULT), "making an event");
  return event;
}

const CopyStream& CudaDevice::copy_stream(std::size_t index) {
  make_current();
  while (copy_streams_.size() <= index)
    copy_streams_.push_back({new_stream(), {new_event(), new_event(), new_event()}});
  return copy_streams_[index];
}

std::byte* CudaDevice::allocate(std::uint64_t bytes, CudaResources& owner) const {
  make_current();
  auto* start = allocate_on<std::byte>(gpu_, bytes);
  owner.add(context_, [start] { return cuda().cuMemFree(device_address(start)); });
  return start;
}

void CudaDevice::pin(std::span<std::byte> pages, CudaResources& owner) const {
  make_current();
  register_pages(pages);
  owner.add(context_, [pages] { return cuda().cuMemHostUnregister(pages.data()); });
}

// Over PCIe a GPU can reach only eight others at a time.
void CudaDevice::reach(const CudaDevice& peer, CudaResources& owner) const {
  make_current();
  const CUresult result = cuda().cuCtxEnablePeerAccess(peer.context_, 0);
  if (result == CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED) return;
  require_cuda(result, fmt::format("GPU {} cannot map the memory of GPU {}", gpu_.index, peer.gpu_.index),
               "Take fewer GPUs at once, with --gpus or -gnpus.");
  owner.add(context_, [other = peer.context_] { return cuda().cuCtxDisablePeerAccess(other); });
}

std::byte* CudaDevice::address_of(std::byte* pinned) const {
  make_current();
  CUdeviceptr start = 0;
  check(cuda().cuMemHostGetDevicePointer(&start, pinned, 0), "mapping host memory");
  return device_pointer(start);
}

bool CudaDevice::holds(const std::byte* address) const {
  int ordinal = -1;
  make_current();
  return cuda().cuPointerGetAttribute(&ordinal, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                                      device_address(address)) == CUDA_SUCCESS &&
         ordinal == gpu_.index;
}

void CudaDevice::launch(CUfunction kernel, void* argument, unsigned thread_blocks, unsigned threads,
                        unsigned shared_bytes, CUstream stream) const {
  make_current();
  check(cuda().cuLaunchKernel(kernel, thread_blocks, 1, 1, threads, 1, 1, shared_bytes, stream, &argument,
                              nullptr),
        "launching a kernel");
}

void CudaDevice::upload(void* to, const void* from, std::size_t bytes) const {
  make_current();
  check(cuda().cuMemcpyHtoD(device_address(to), from, bytes), "writing to it");
  // The copy may return before it has arrived, and other streams do not wait for it.
  check(cuda().cuStreamSynchronize(nullptr), "writing to it");
}

template <class Value>
std::vector<Value> CudaDevice::download(const Value* from, std::size_t count) const {
  std::vector<Value> values(count);
  make_current();
  if (count > 0)
    check(cuda().cuMemcpyDtoH(values.data(), device_address(from), count * sizeof(Value)), "reading from it");
  return values;
}

void CudaDevice::load(std::span<const GpuJob> jobs) {
  jobs_ = jobs.size();
  thread_blocks_ = 0;
  shared_bytes_ = exclusive_shared_bytes_;
  for (const GpuJob& job : jobs) {
    thread_blocks_ += job.thread_blocks;
    shared_bytes_ = std::max(shared_bytes_, notes_bytes + job.stage_bytes);
  }
  if (jobs_ > 0) upload(board_.jobs, jobs.data(), jobs.size_bytes());
  are_single_ = jobs_ > 0 && jobs.front().single != GpuSingle::none;
  if (are_single_)
    upload(mailboxes_, std::vector<GpuMailbox>(thread_blocks_).data(), thread_blocks_ * sizeof(GpuMailbox));
}

void CudaDevice::hold() {
  std::byte* const page = flags_.bytes().data();
  flag(page, released_at) = 0;
  std::byte* const seen = address_of(page);
  GpuHold flags{&flag(seen, released_at), &flag(seen, given_up_at)};
  launch(hold_stream_, &flags, 1, 1, 0, stream_);
  check(cuda().cuEventRecord(start_event_, stream_), "recording an event");
}

void CudaDevice::require_hold() {
  if (!can_hold_) {
    hold();
    release();
    can_hold_ = finish();
  }
  if (!*can_hold_)
    refuse_for(fmt::format("a launch on GPU {} waits for its kernel to end, so nothing can be queued ahead",
                           gpu_.index),
               "Run without the profiler or the debugger.");
}

void CudaDevice::launch_jobs() {
  if (jobs_ > 0)
    launch(are_single_ ? move_singly_ : move_flows_, &board_, thread_blocks_, threads_, shared_bytes_,
           stream_);
}

void CudaDevice::release() {
  flag(flags_.bytes().data(), released_at) = 1;
}

bool CudaDevice::finish() {
  make_current();
  check(cuda().cuStreamSynchronize(stream_), "a kernel");
  volatile unsigned char& has_given_up = flag(flags_.bytes().data(), given_up_at);
  const bool has_lasted = has_given_up == 0;
  has_given_up = 0;
  return has_lasted;
}

std::vector<GpuJob> CudaDevice::finished_jobs() const {
  return download(board_.jobs, jobs_);
}

std::vector<GpuBlockTime> CudaDevice::times() const {
  return download(board_.times, thread_blocks_);
}

unsigned long long CudaDevice::run(CheckKernel kernel, GpuCheck check, unsigned long long initial) const {
  set_result(initial);
  queue(kernel, check, nullptr);
  return result();
}

void CudaDevice::set_result(unsigned long long initial) const {
  upload(result_, &initial, sizeof initial);
}

void CudaDevice::queue(CheckKernel kernel, GpuCheck check, CUstream stream) const {
  const unsigned in_a_multiprocessor =
      std::max(cuda_attribute(device_, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR) / threads_, 1U);
  check.result = result_;
  launch(check_kernels_.at(static_cast<std::size_t>(kernel)), &check,
         gpu_.multiprocessors * in_a_multiprocessor, threads_, 0, stream);
}

unsigned long long CudaDevice::result() const {
  return download(result_, 1).front();
}

std::vector<std::uint64_t> CudaDevice::readings(std::uint64_t rows) const {
  return download(board_.readings, rows * thread_blocks_);
}

const GpuClock& CudaDevice::clock() {
  if (clock_) return *clock_;
  CudaResources allocation;
  auto* place = reinterpret_cast<GpuClock*>(allocate(sizeof(GpuClock), allocation));
  launch(measure_clock_, static_cast<void*>(&place), 1, 1, 0, nullptr);
  return clock_.emplace(download(place, 1).front());
}

void CudaDevice::link(GpuRing ring) const {
  launch(link_ring_, &ring, gpu_.multiprocessors, threads_, 0, nullptr);
  check(cuda().cuStreamSynchronize(nullptr), "linking a ring");
}

// With no shared memory, which would come out of L1.
GpuChaseResult CudaDevice::run(GpuChase chase) const {
  const GpuChaseResult none;
  upload(chase_result_, &none, sizeof none);
  chase.result = chase_result_;
  launch(chase_ring_, &chase, chase.loads > 0 ? 1 : gpu_.multiprocessors, threads_, 0, nullptr);
  return download(chase_result_, 1).front();
}

void CudaDevice::displace_l2() const {
  make_current();
  check(cuda().cuMemsetD8(device_address(filler_), 0, filler_multiple * gpu_.l2_bytes), "clearing its L2");
  check(cuda().cuStreamSynchronize(nullptr), "clearing its L2");
}

}  // namespace xferbench
