#include "perftest/engine/sdma_library.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <map>
#include <type_traits>

#include "utils/text.hpp"

namespace xferbench {
namespace {

SdmaLibrary load_sdma_library() {
  SdmaLibrary library;
  void* handle = dlopen("libsdma_dk.so", RTLD_NOW);
  if (handle == nullptr) {
    library.obstacle =
        fmt::format("the library is missing ({}); install sdma-dk, or add it to LD_LIBRARY_PATH",
                    printable(dlerror()));  // NOLINT(concurrency-mt-unsafe)
    return library;
  }
  const auto find = [&](const char* name, auto& function) {
    function = reinterpret_cast<std::remove_reference_t<decltype(function)>>(dlsym(handle, name));
    if (function == nullptr)
      library.obstacle = fmt::format(
          "libsdma_dk.so lacks {}, so this is a version of sdma-dk that the engine does not know; please "
          "report it",
          name);
  };
  find("sdma_nearest_id", library.nearest_id);
  find("sdma_get_process_id", library.get_process_id);
  find("sdma_pin_umem", library.pin_umem);
  find("sdma_unpin_umem", library.unpin_umem);
  find("sdma_init_chn", library.init_chn);
  find("sdma_deinit_chn", library.deinit_chn);
  library.query_sqe_num = reinterpret_cast<int (*)(void*)>(dlsym(handle, "sdma_query_sqe_num"));
  find("sdma_icopy_data", library.icopy_data);
  find("sdma_iquery_chn", library.iquery_chn);
  return library;
}

}  // namespace

const SdmaLibrary& sdma_library() {
  static const SdmaLibrary library = load_sdma_library();
  return library;
}

std::string sdma_error_text(int code) {
  // The device's own status comes bare from a query, and below this from a wait.
  constexpr int status_base = -100'000;
  static const std::map<int, const char*> texts{
      {-1, "the driver refused, or the channel holds an earlier error"},
      {-3, "it timed out"},
      {-5, "another process holds the channel's lock"},
      {-6, "a completion came out of order"},
      {-9, "the doorbell was not rung"},
      {-10, "the completion ring was not written"},
      {status_base - 1, "the operation is invalid"},
      {status_base - 2, "an ECC error"},
      {status_base - 3, "the SMMU ended it: an address is not mapped for the device"},
      {status_base - 4, "a page moved during the copy"},
      {status_base - 6, "an address could not be decoded"},
      {status_base - 8, "an error of the memory controller"}};
  if (code > 0) code = status_base - code;
  return fmt::format("{} (code {} of mdk_sdma.h)", texts.contains(code) ? texts.at(code) : "an error", code);
}

}  // namespace xferbench
