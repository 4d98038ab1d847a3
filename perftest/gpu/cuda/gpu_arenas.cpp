#include "perftest/gpu/cuda/gpu_arenas.hpp"

#include <exception>

#include "perftest/plan/gpu_choice.hpp"
#include "utils/checked.hpp"
#include "utils/error.hpp"
#include "utils/units.hpp"

namespace xferbench {

GpuJob job_for(const Layout& layout, const PatternWords& words) {
  return {.size_bytes = layout.size_bytes,
          .stride_bytes = layout.stride_bytes,
          .slots = layout.slots,
          .region_bytes = layout.region_bytes,
          .blocks = layout.blocks,
          .to_offset = layout.shape.destination_offset,
          .from_offset = layout.shape.source_offset,
          .first_word = words.first,
          .word_step = words.step,
          .word_bits = words.bits,
          .blank_word = words.blank};
}

GpuArenas::GpuArenas(const Group& world, const Cluster& cluster, const Placement& placement,
                     const ParallelFor& parallel_for)
    : SharedArenas(world, placement, parallel_for), world_(world) {
  ByArena<CUipcMemHandle> mine{};
  world.agree([&] {
    for (const Arena arena : {Arena::source, Arena::destination}) {
      if (!placement.locations[pe_].on_gpu[arena]) continue;
      device_ = &CudaDevice::use(gpu_of_pe(cluster, placement, pe_));
      const std::uint64_t bytes = placement.arena_bytes(pe_, arena);
      // A handle shares whole pages, so no other allocation may lie in them.
      own_[arena] = {device_->allocate(round_up(bytes, 2 * mib), allocations_), bytes};
      seen_by_gpu_[{pe_, arena}] = own_[arena].data();
      check_cuda(cuda().cuIpcGetMemHandle(&mine[arena], device_address(own_[arena].data())),
                 "sharing a GPU's memory");
    }
  });
  const std::vector<ByArena<CUipcMemHandle>> handles = world.all_gather(mine);
  try {
    world.agree([&] {
      for (const Link& link : placement.links) {
        if (link.pe == pe_) reach(link, handles[link.peer][link.arena]);
      }
    });
  } catch (const SharedError&) {
    mappings_.release();
    world.barrier();
    throw;
  }
}

// NOLINTNEXTLINE(bugprone-exception-escape): if MPI itself fails, the job must end
GpuArenas::~GpuArenas() {
  // Memory must not be freed while a peer maps it. After an error the others may never come.
  mappings_.release();
  if (std::uncaught_exceptions() == 0) world_.barrier();
}

void GpuArenas::reach(const Link& link, const CUipcMemHandle& handle) {
  std::byte*& seen = seen_by_gpu_[{link.peer, link.arena}];
  if (!placement_.locations[link.peer].on_gpu[link.arena]) {
    const std::span pages(mapped(link.peer, link.arena) - skew_of(link.arena),
                          round_up(bytes_of(placement_, link.peer, link.arena), small_page_bytes()));
    seen = CudaDevice::pin(pages, mappings_) + skew_of(link.arena);
    return;
  }
  CUdeviceptr start = 0;
  if (const CUresult result = cuda().cuIpcOpenMemHandle(&start, handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS);
      result != CUDA_SUCCESS)
    refuse_for(fmt::format("PE {} cannot map the GPU memory of PE {} ({})", pe_, link.peer,
                           cuda().error_text(result)),
               "CUDA's IPC needs the PEs in one container, and GPUs that are not split by MIG.");
  mappings_.add([start] { return cuda().cuIpcCloseMemHandle(start); });
  seen = device_pointer(start);
}

bool GpuArenas::is_on_gpu(std::span<std::byte> range) const {
  return std::ranges::any_of(all_arenas, [&](Arena arena) {
    return placement_.locations[pe_].on_gpu[arena] &&
           device_address(range.data()) - device_address(own_[arena].data()) < own_[arena].size();
  });
}

// A GPU's own pages have 2 MiB.
Pages GpuArenas::pages() const {
  return placement_.memory_type == name_of(MemoryType::gpu) ? Pages::huge : SharedArenas::pages();
}

void GpuArenas::fill(std::span<std::byte> range, std::optional<int> origin) const {
  if (!is_on_gpu(range)) return SharedArenas::fill(range, origin);
  GpuJob job = job_for(Slots::whole(range.size()).layout, pattern_words(origin));
  job.to = reinterpret_cast<unsigned char*>(range.data());
  device_->run("fill_words", job);
  device_->displace_l2();
}

std::string GpuArenas::compare(std::span<std::byte> range, const Expected& expected) const {
  if (!is_on_gpu(range)) return SharedArenas::compare(range, expected);
  const Layout& layout = expected.layout;
  GpuJob job = job_for(layout, pattern_words(expected.origin, expected.is_fill));
  job.to = reinterpret_cast<unsigned char*>(range.data());
  job.first_slot = expected.first_slot;
  job.count = expected.written_slots;
  job.checked_bytes =
      (expected.end_slot == layout.slots ? layout.region_bytes : layout.offset_of(0, expected.end_slot)) -
      layout.offset_of(0, expected.first_slot);
  const std::uint64_t mismatch = device_->run("check_and_blank_words", job).mismatch;
  device_->displace_l2();
  if (mismatch == no_mismatch) return "";
  return describe_mismatch(
      {mismatch >> 16, static_cast<std::byte>(mismatch), static_cast<std::byte>(mismatch >> 8)}, expected,
      pe_);
}

void GpuArenas::evict(std::span<std::byte> range, const Slots& slots) const {
  return is_on_gpu(range) ? device_->displace_l2() : SharedArenas::evict(range, slots);
}

std::string GpuArenas::locate() const {
  for (const Arena arena : all_arenas) {
    if (placement_.locations[pe_].on_gpu[arena] && !device_->holds(own_[arena].data()))
      return fmt::format("the driver says that PE {}'s {} arena is not on GPU {}", pe_, name_of(arena),
                         device_->gpu().index);
  }
  return SharedArenas::locate();
}

std::unique_ptr<Memory> open_gpu_memory(const Group& world, const Cluster& cluster,
                                        const Placement& placement, const ParallelFor& parallel_for) {
  return std::make_unique<GpuArenas>(world, cluster, placement, parallel_for);
}

}  // namespace xferbench
