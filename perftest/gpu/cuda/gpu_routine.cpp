#include "perftest/gpu/cuda/gpu_routine.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <numeric>
#include <set>
#include <thread>
#include <tuple>

#include "perftest/executor/routine_guard.hpp"
#include "perftest/memory/pattern.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

using QueueCopy = void (*)(void* to, const void* from, std::size_t bytes, CUstream stream);

// Each width of word has an offset that suits it and no wider one. The last leaves a head of one byte.
constexpr std::array<std::size_t, 6> gpu_check_offsets{0, 1, 2, 4, 8, 15};
constexpr std::size_t gpu_guard_bytes = 256;
constexpr std::size_t largest_gpu_check = 64 * kib + 1;

template <class... Args>
[[noreturn]] void give_up_routine(fmt::format_string<Args...> text, Args&&... args) {
  throw BrokenRoutine(fmt::format(text, std::forward<Args>(args)...));
}

std::vector<std::size_t> gpu_check_sizes() {
  std::vector<std::size_t> sizes(129);
  std::iota(sizes.begin(), sizes.end(), 1);
  for (std::size_t power = 256; power < largest_gpu_check; power *= 2)
    sizes.insert(sizes.end(), {power - 1, power, power + 1});
  return sizes;
}

// A copy at any of the offsets, with a guard on each side.
constexpr std::size_t guarded_bytes(std::size_t size) {
  return (size / gpu_guard_bytes + 4) * gpu_guard_bytes;
}

}  // namespace

GpuRoutine& GpuRoutine::ready_for(const Kernel& kernel, CudaDevice& device, const Use& use) {
  const GpuSlots& slots = use.arrival.slots;
  const std::tuple code(&kernel, device.gpu().index);
  const auto key = std::tuple_cat(
      code, std::tuple(slots.size_bytes, slots.to_offset, slots.from_offset, use.first_stream, use.streams,
                       use.source.is_gpu, use.source.id, use.destination.is_gpu, use.destination.id));
  static std::set<std::remove_const_t<decltype(code)>> checked;
  static std::map<std::remove_const_t<decltype(key)>, GpuRoutine> rehearsed;
  const auto [entry, is_new] = rehearsed.try_emplace(key, kernel, device);
  if (checked.insert(code).second) entry->second.check_small_copies();
  if (is_new) entry->second.rehearse(use);
  return entry->second;
}

void GpuRoutine::queue(unsigned char* to, const unsigned char* from, std::size_t bytes,
                       CUstream stream) const {
  // The table keeps every routine as a CPU's. Its engine says which it is.
  const auto any_function = reinterpret_cast<void (*)()>(kernel_.loops.routine);
  reinterpret_cast<QueueCopy>(any_function)(to, from, bytes, stream);
  device_.make_current();  // it may have chosen another GPU
}

void GpuRoutine::wait_for_gpu() const {
  check_cuda(cuda().cuCtxSynchronize(), "waiting for the routine's copy");
}

// It waits for the whole GPU, so a copy on another stream passes here, and rehearse() names that.
void GpuRoutine::check_small_copies() const {
  constexpr std::size_t offsets = gpu_check_offsets.size();
  constexpr std::size_t source_bytes = guarded_bytes(largest_gpu_check);
  CudaResources allocations;
  auto* from = reinterpret_cast<unsigned char*>(device_.allocate(source_bytes, allocations));
  auto* to =
      reinterpret_cast<unsigned char*>(device_.allocate(offsets * offsets * source_bytes, allocations));
  CUstream stream = device_.copy_stream(0).stream;
  std::vector<std::byte> source(source_bytes);
  write_pattern(source.data(), 0, source_bytes, 0);
  check_cuda(cuda().cuMemcpyHtoD(device_address(from), source.data(), source_bytes), "writing to a GPU");
  const auto download = [](const unsigned char* start, std::size_t bytes) {
    std::vector<std::byte> found(bytes);
    check_cuda(cuda().cuMemcpyDtoH(found.data(), device_address(start), bytes), "reading from a GPU");
    return found;
  };

  for (const std::size_t size : gpu_check_sizes()) {
    const std::size_t slot_bytes = guarded_bytes(size);
    std::vector<std::byte> expected(offsets * offsets * slot_bytes, blank_byte);
    check_cuda(
        cuda().cuMemsetD8(device_address(to), std::to_integer<unsigned char>(blank_byte), expected.size()),
        "writing to a GPU");
    wait_for_gpu();
    for (std::size_t slot = 0; slot < offsets * offsets; ++slot) {
      const std::size_t from_at = gpu_guard_bytes + gpu_check_offsets.at(slot / offsets);
      const std::size_t to_at = slot * slot_bytes + gpu_guard_bytes + gpu_check_offsets.at(slot % offsets);
      std::copy_n(&source[from_at], size, &expected[to_at]);
      queue(to + to_at, from + from_at, size, stream);
    }
    wait_for_gpu();
    if (download(from, slot_bytes) != std::vector(source.data(), source.data() + slot_bytes))
      give_up_routine(
          "--kernel {}: a copy of {} B changes its source.\nThe arguments are (to, from, bytes, stream).",
          kernel_.name, size);
    const std::vector<std::byte> found = download(to, expected.size());
    if (found == expected) continue;
    const auto wrong = static_cast<std::size_t>(std::ranges::mismatch(found, expected).in1 - found.begin());
    const std::size_t slot = wrong / slot_bytes;
    const std::size_t to_offset = gpu_check_offsets.at(slot % offsets);
    const bool is_outside = expected[wrong] == blank_byte;
    const bool has_done_nothing = size == 1 && std::ranges::count(found, blank_byte) == std::ssize(found);
    give_up_routine(
        "--kernel {}: a copy of {} B, from offset {} to offset {}, {} byte {} of its destination.\n{}",
        kernel_.name, size, gpu_check_offsets.at(slot / offsets), to_offset,
        is_outside ? "writes outside, at" : "does not copy",
        static_cast<std::int64_t>(wrong % slot_bytes - gpu_guard_bytes - to_offset),
        has_done_nothing
            ? "It must copy any size. If its launch fails, as cudaGetLastError() tells, build it "
              "for this GPU with an nvcc that is no newer than the driver."
            : "It must copy any size at any alignment: check its first and last bytes.");
  }
}

void GpuRoutine::rehearse(const Use& use) const {
  GpuCheck arrived = use.arrival;
  GpuSlots& slots = arrived.slots;
  slots.first %= slots.count;
  arrived.checked_bytes = slots.stride_bytes;
  const GpuCheck still_blank = arrived;
  arrived.transfers = 1;
  const std::uint64_t at = slots.first * slots.stride_bytes;
  const auto copy_on = [&](CUstream stream) {
    queue(slots.to + slots.to_offset + at, slots.from + slots.from_offset + at, slots.size_bytes, stream);
  };

  // With nothing held, since CUDA loads a kernel at its first launch, and may then wait for all that run.
  CUstream stream = nullptr;
  for (std::size_t index = 0; index < use.streams; ++index) {
    stream = device_.copy_stream(use.first_stream + index).stream;
    copy_on(stream);
    wait_for_gpu();
  }
  // The check of the run reports wrong data, and the other sizes are still measured.
  if (device_.run(CheckKernel::check_and_blank, arrived, no_mismatch) != no_mismatch) return;

  // Behind a hold, and between two checks on its stream. A copy on another comes too soon or too late.
  device_.set_result(no_mismatch);
  device_.hold();
  check_cuda(cuda().cuStreamWaitEvent(stream, device_.start_event(), 0), "waiting for an event");
  device_.queue(CheckKernel::check_and_blank, still_blank, stream);
  copy_on(stream);
  device_.queue(CheckKernel::check_and_blank, arrived, stream);
  std::this_thread::sleep_for(std::chrono::milliseconds(2));  // for such a copy to begin
  device_.release();
  const bool has_lasted = device_.finish();
  wait_for_gpu();
  if (!has_lasted) fail_for_waiting();
  if (device_.result() != no_mismatch)
    give_up_routine(
        "--kernel {}: its copy of {} runs on another stream than the one that it is given, so it cannot be "
        "timed.\nPass that stream to every launch and copy, as in <<<blocks, threads, 0, stream>>>. Another "
        "stream must follow it and join it again by events.",
        kernel_.name, format_size(slots.size_bytes));
}

void GpuRoutine::queue_fewer() {
  if (most_queued_ == 1) fail_for_waiting();
  most_queued_ /= 4;
}

void GpuRoutine::fail_for_waiting() const {
  give_up_routine(
      "--kernel {}: the routine waits for the GPU, so its copies cannot be queued ahead and timed.\nIt must "
      "only "
      "queue work: take out cudaStreamSynchronize, cudaDeviceSynchronize, cudaMemcpy and cudaFree. A call "
      "also "
      "waits if it makes more launches than the driver's queue holds.",
      kernel_.name);
}

void blame_routine_for_fault(const Kernel& kernel, CudaDevice& device, std::uint64_t size_bytes) {
  device.release();
  device.make_current();
  if (const CUresult result = cuda().cuCtxSynchronize(); result != CUDA_SUCCESS)
    give_up_routine(
        "--kernel {}: the routine has faulted on GPU {} ({}), at {} or in the check of small copies before "
        "it.\nIt must stay within its bytes, at any size and alignment. compute-sanitizer finds the line, in "
        "a program of your own.",
        kernel.name, device.gpu().index, cuda().error_text(result), format_size(size_bytes));
}

}  // namespace xferbench
