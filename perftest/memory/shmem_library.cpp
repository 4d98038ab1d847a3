#include "perftest/memory/shmem_library.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>
#include <exception>

#include "perftest/mpi/mpi_settings.hpp"
#include "perftest/version.hpp"
#include "utils/checked.hpp"
#include "utils/error.hpp"
#include "utils/machine/page_placement.hpp"
#include "utils/text.hpp"
#include "utils/units.hpp"

#ifdef XFERBENCH_SHMEM_HEADER
#include XFERBENCH_SHMEM_HEADER
#endif

namespace xferbench {
namespace {

ShmemLibrary load_shmem_library() {
  // Its own plug-ins look for its symbols.
  void* handle = dlopen(built_with_shmem, RTLD_NOW | RTLD_GLOBAL);
  if (handle == nullptr)
    refuse("--engine shmem: the library cannot be loaded ({}).\nInstall it on every host.",
           printable(dlerror()));  // NOLINT(concurrency-mt-unsafe)
  const auto find = [&](const std::string& name, auto& function) {
    function = reinterpret_cast<std::remove_reference_t<decltype(function)>>(
        dlsym(handle, ("shmem_" + name).c_str()));
    if (function == nullptr)
      refuse("--engine shmem: {} lacks shmem_{}.\nUse a library of OpenSHMEM 1.4 or later.", built_with_shmem,
             name);
  };
  const auto find_atomics = [&](const std::string& lead, auto& atomics) {
    constexpr std::array<const char*, 5> updates{"add", "and", "or", "xor", "set"};
    for (std::size_t index = 0; index < updates.size(); ++index) {
      find(lead + updates.at(index), atomics.plain.at(index));
      find(index + 1 == updates.size() ? lead + "swap" : lead + "fetch_" + updates.at(index),
           atomics.fetching.at(index));
    }
    find(lead + "compare_swap", atomics.compare_swap);
  };
  ShmemLibrary library;
  find("init_thread", library.init_thread);
  find("finalize", library.finalize);
  find("my_pe", library.my_pe);
  find("align", library.align);
  find("free", library.free);
  find("ptr", library.ptr);
  find("ctx_create", library.ctx_create);
  find("ctx_destroy", library.ctx_destroy);
  find("ctx_fence", library.fence);
  find("ctx_quiet", library.quiet);
  find("ulong_test", library.test);
  find("ctx_putmem_nbi", library.putmem_nbi);
  find("ctx_getmem_nbi", library.getmem_nbi);
  for (std::size_t index = 0; index < library.iput.size(); ++index) {
    find(fmt::format("ctx_iput{}", 8 << index), library.iput.at(index));
    find(fmt::format("ctx_iget{}", 8 << index), library.iget.at(index));
  }
  find_atomics("ctx_uint_atomic_", library.narrow);
  find_atomics("ctx_ulong_atomic_", library.wide);
#ifdef XFERBENCH_SHMEM_HEADER
  static_assert(std::is_pointer_v<shmem_ctx_t>);
  library.thread_funneled = SHMEM_THREAD_FUNNELED;
  library.thread_multiple = SHMEM_THREAD_MULTIPLE;
  library.at_least = SHMEM_CMP_GE;
  library.serialized = SHMEM_CTX_SERIALIZED;
#endif
  return library;
}

}  // namespace

const ShmemLibrary& shmem_library() {
  static const ShmemLibrary library = load_shmem_library();
  return library;
}

std::string shmem_obstacle() {
  if (std::string_view(built_with_shmem).empty())
    return "this build found no OpenSHMEM; build with an Open MPI that has oshcc, or see docs/engines.md";
  return access(built_with_shmem, R_OK) == 0 ? ""
                                             : fmt::format("{} is missing; install it", built_with_shmem);
}

// With its hooks on the allocator, Debian's Open MPI 4 crashes after shmem_finalize.
void prepare_mpi_for_shmem() {
  if (is_open_mpi_before_5()) setenv("OMPI_MCA_memory", "^patcher", 0);
}

ShmemSession::ShmemSession(int pe, std::uint64_t heap_bytes, bool wants_threads, std::optional<int> node) {
  // The first is the standard's name, and the second the only one that Open MPI 4 reads.
  constexpr std::array size_variables{"SHMEM_SYMMETRIC_SIZE", "SHMEM_SYMMETRIC_HEAP_SIZE"};
  std::string size = fmt::format("{}M", divide_up(heap_bytes, mib) + 16);
  for (const char* variable : size_variables)
    size = std::getenv(variable) == nullptr ? size : std::getenv(variable);
  for (const char* variable : size_variables) setenv(variable, size.c_str(), 0);
  const ShmemLibrary& library = shmem_library();
  std::optional<ScopedNodePolicy> policy;
  if (node) policy.emplace(*node);
  const int wanted = wants_threads ? library.thread_multiple : library.thread_funneled;
  int provided = 0;
  if (library.init_thread(wanted, &provided) != 0)
    refuse("--engine shmem: the library could not start with a heap of {}.\nTry a smaller --arena-size.",
           size);
  if (provided < wanted)
    refuse("--engine shmem: the library serves only one thread.\nAdd --mpi-threads funneled.");
  if (library.my_pe() != pe)
    refuse(
        "--engine shmem: the library and MPI number the PEs differently.\nUse one that was built for this "
        "MPI's launcher.");
}

ShmemSession::~ShmemSession() {
  // It waits for every PE, as MPI's does.
  if (std::uncaught_exceptions() == 0) shmem_library().finalize();
}

}  // namespace xferbench
