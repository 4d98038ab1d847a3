#include "perftest/memory/shared_arenas.hpp"

#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <optional>

#include "utils/lists.hpp"
#include "utils/subprocess.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

// Yama lets only ancestors in, and the descendants of one more process: here, the nearest that this host's
// PEs share. Without Yama the call fails, and nothing is needed.
void let_the_job_trace(const Group& world) {
  const Group host = world.split_by_host();
  std::vector<int> shared = ancestors_of_this_process();
  std::array<int, 32> own{};
  std::copy_n(shared.begin(), std::min(shared.size(), own.size()), own.begin());
  for (const auto& theirs : host.all_gather(own))
    std::erase_if(shared, [&](int process) { return !contains(theirs, process); });
  prctl(PR_SET_PTRACER, shared.empty() ? PR_SET_PTRACER_ANY : static_cast<unsigned long>(shared.front()), 0,
        0, 0);
}

// Returns whether the mapping got the pages that it was made for.
bool populate(const SharedMemory& memory, const ParallelFor& parallel_for) {
  const std::size_t page_bytes = memory.page_bytes();
  std::atomic<bool> complete = true;
  parallel_for(memory.bytes().size() / page_bytes, [&](std::uint64_t first, std::uint64_t count) {
    if (!memory.populate(memory.bytes().subspan(first * page_bytes, count * page_bytes))) complete = false;
  });
  return complete && (memory.source() == PageSource::small || memory.is_all_huge());
}

}  // namespace

SharedArenas::SharedArenas(const Group& world, const Placement& placement, const ParallelFor& parallel_for)
    : HostMemory(placement, world.rank(), parallel_for) {
  const Pages wanted = placement.pages;
  for (const Link& link : placement.links) {
    if (link.pe == pe_ || link.peer == pe_) append_once(neighbours_, link.pe == pe_ ? link.peer : link.pe);
  }
  if (placement.engine().access == Access::system_call) let_the_job_trace(world);
  const auto obtain = [&](PageSource source) { return try_pages(world, source); };
  if (wanted != Pages::small && (obtain(PageSource::transparent_huge) ||
                                 (wanted == Pages::huge && obtain(PageSource::reserved_huge)))) {
    pages_ = Pages::huge;
  } else if (wanted == Pages::huge) {
    world.agree([&] {
      refuse_for(fmt::format("--pages huge: the kernel gave no huge pages for arenas of {}",
                             format_size(placement.range_bytes[Arena::source])),
                 "Write `advise` to /sys/kernel/mm/transparent_hugepage/shmem_enabled, reserve "
                 "vm.nr_hugepages, or use --pages auto.");
    });
  } else {
    obtain(PageSource::small);
  }
}

bool SharedArenas::try_pages(const Group& world, PageSource source) {
  bool obtained = source == PageSource::small || page_bytes_of(source) > small_page_bytes();
  const auto obtained_everywhere = [&] { return !contains(world.all_gather(static_cast<int>(obtained)), 0); };
  memory_ = {};
  attached_.clear();
  // Also holds everyone back until the pages of the attempt before are free.
  if (!obtained_everywhere()) return false;
  world.agree([&] { obtained = create_own(source); });
  if (!obtained_everywhere()) return false;

  std::vector<int> files;
  for (const auto& memory : memory_.values) {
    if (memory) files.push_back(memory->descriptor());
  }
  std::optional<FileLender> lender;
  ByArena<Export> mine;
  world.agree([&] {
    const FileLender& lends = lender.emplace(files);
    struct stat pid_namespace {};
    stat("/proc/self/ns/pid", &pid_namespace);  // a kernel without namespaces leaves it at 0 for all
    for (const Arena arena : all_arenas) {
      if (const auto& memory = memory_[arena])
        mine[arena] = {memory->handle(lends), getpid(), pid_namespace.st_ino, own_[arena].data()};
    }
  });
  exports_ = world.all_gather(mine);
  world.agree([&] { obtained = map_peers(); });
  return obtained_everywhere();
}

bool SharedArenas::create_own(PageSource source) {
  for (const Arena arena : all_arenas) {
    if (!placement_.locations[pe_].node_of(arena)) continue;
    memory_[arena] = std::make_unique<SharedMemory>(SharedMemory::create(
        bytes_of(placement_, pe_, arena), arena == Arena::signals ? PageSource::small : source));
    const SharedMemory& memory = *memory_[arena];
    bind(memory.bytes(), arena);
    own_[arena] = memory.bytes().subspan(skew_of(arena));
    if (!populate(memory, parallel_for_)) return false;
  }
  return true;
}

std::pair<std::span<std::byte>, std::size_t> SharedArenas::pages_of(Arena arena) const {
  const SharedMemory& memory = *memory_[arena];
  // A transparent huge page may have been split since.
  return {memory.bytes(), memory.source() != PageSource::small && memory.is_all_huge() ? memory.page_bytes()
                                                                                       : small_page_bytes()};
}

std::vector<std::span<std::byte>> SharedArenas::all_data() const {
  std::vector<std::span<std::byte>> spans{own_[Arena::source], own_[Arena::destination]};
  for (const SharedMemory& memory : attached_) spans.push_back(memory.bytes());
  return spans;
}

// A mapping has page tables of its own, and their faults must not be timed.
bool SharedArenas::map_peers() {
  mapped_.assign(exports_.size(), {});
  mapped_[pe_][Arena::signals] = own_[Arena::signals].data();
  bool obtained = true;
  const auto map = [&](int pe, Arena arena) {
    if (exports_[pe][arena].start == nullptr) return;  // a PE whose arenas lie on a GPU has no signals
    const SharedMemory& memory = attached_.emplace_back(SharedMemory::attach(exports_[pe][arena].handle));
    mapped_[pe][arena] = memory.bytes().data() + skew_of(arena);
    obtained = obtained && populate(memory, parallel_for_);
  };
  for (const int pe : neighbours_) map(pe, Arena::signals);
  for (const Link& link : placement_.links) {
    if (link.pe == pe_) map(link.peer, link.arena);  // the reference copy needs it under any engine
  }
  return obtained;
}

}  // namespace xferbench
