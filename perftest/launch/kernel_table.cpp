#include "perftest/launch/kernel_table.hpp"

#include <dlfcn.h>
#include <link.h>

#include "perftest/plan/kernel_choice.hpp"
#include "utils/error.hpp"
#include "utils/files.hpp"
#include "utils/text.hpp"

namespace xferbench {

Kernel KernelTable::load(const std::string& name) const {
  const std::string library = name.substr(0, name.rfind(':'));
  const std::string symbol = name.substr(library.size() + 1);
  void* handle = libraries_.open(library);
  link_map* named = nullptr;
  if (handle == nullptr || dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&named)) != 0) {
    refuse("--kernel {}: the library cannot be loaded ({}).\n{}", printable(name),
           printable(dlerror()),  // NOLINT(concurrency-mt-unsafe)
           library.find('/') == std::string::npos
               ? "A name without a slash is sought among the system's libraries; write ./ before a file of "
                 "this folder."
               : "Build it with `cc -O2 -shared -fPIC`, and give it the same path on every host.");
  }
  void* address = dlsym(handle, symbol.c_str());
  Dl_info place{};
  void* owner = nullptr;
  if (address == nullptr || dladdr1(address, &place, &owner, RTLD_DL_LINKMAP) == 0) {
    refuse(
        "--kernel {}: the library has no function {}.\n`nm -D` lists those that it exports. In C++, declare "
        "it extern \"C\".",
        printable(name), printable(symbol));
  }
  if (owner != named) {
    refuse(
        "--kernel {}: the library does not define {}, but takes it from {}.\nName that library, if it is the "
        "one to measure.",
        printable(name), printable(symbol), printable(place.dli_fname));
  }
  // A function that was chosen for this CPU has no entry of its own.
  void* entry = nullptr;
  if (dladdr1(address, &place, &entry, RTLD_DL_SYMENT) != 0 && entry != nullptr &&
      ELF64_ST_TYPE(static_cast<const Elf64_Sym*>(entry)->st_info) == STT_OBJECT)
    refuse("--kernel {}: {} is data.\nName a function (void *to, const void *from, size_t bytes).",
           printable(name), printable(symbol));
  return {.name = texts_.emplace_back(name),
          .summary = "a user's routine",
          .loops = loops_around(reinterpret_cast<CopyRoutine>(address)),
          .library_path = texts_.emplace_back(fs::absolute(named->l_name).lexically_normal()),
          .library_hash = texts_.emplace_back(libraries_.checked_hash(name, handle))};
}

std::span<const Kernel> KernelTable::with(const std::vector<std::string>& names) const {
  if (!all_.empty()) return all_;
  std::vector<Kernel> all(built_in_.begin(), built_in_.end());
  for (const std::string& name : names) {
    if (names_a_library(name)) all.push_back(load(name));
  }
  return all_ = std::move(all);
}

}  // namespace xferbench
