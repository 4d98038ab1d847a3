#include "perftest/launch/routine_libraries.hpp"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <span>
#include <vector>

#include "utils/error.hpp"
#include "utils/files.hpp"
#include "utils/text.hpp"

namespace xferbench {
namespace {

constexpr std::string_view advice_of_ab = "Give each a process of its own, with `xferbench ab`";

// A library in this process, by the loader's own tables.
struct LoadedLibrary {
  void* handle = nullptr;
  link_map* map = nullptr;

  explicit LoadedLibrary(void* opened) : handle(opened) {
    if (handle != nullptr) dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&map));
  }

  [[nodiscard]] std::vector<Elf64_Xword> values(Elf64_Sxword tag) const {
    std::vector<Elf64_Xword> found;
    for (const Elf64_Dyn* entry = map->l_ld; entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag == tag) found.push_back(entry->d_un.d_val);
    }
    return found;
  }

  // On most processors, the loader has added the library's address already.
  template <class Row>
  [[nodiscard]] const Row* at(Elf64_Addr address) const {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return reinterpret_cast<const Row*>(address < map->l_addr ? address + map->l_addr : address);
  }

  [[nodiscard]] const char* text(Elf64_Xword place) const {
    return at<char>(values(DT_STRTAB).at(0)) + place;
  }

  [[nodiscard]] std::span<const Elf64_Rela> relocations(Elf64_Sxword table, Elf64_Sxword size) const {
    if (values(table).empty() || values(size).empty()) return {};
    return {at<Elf64_Rela>(values(table).front()), values(size).front() / sizeof(Elf64_Rela)};
  }

  // The file that its run paths, LD_LIBRARY_PATH or the system's folders have for a library that it links.
  [[nodiscard]] std::optional<fs::path> search(const std::string& name) const {
    Dl_serinfo sizes{};
    if (dlinfo(handle, RTLD_DI_SERINFOSIZE, &sizes) != 0) return std::nullopt;
    std::vector<Dl_serinfo> room(sizes.dls_size / sizeof(Dl_serinfo) + 1, sizes);
    if (dlinfo(handle, RTLD_DI_SERINFO, room.data()) != 0) return std::nullopt;
    for (const Dl_serpath& folder : std::span(&room.front().dls_serpath[0], sizes.dls_cnt)) {
      std::error_code missing;
      if (fs::exists(fs::path(folder.dls_name) / name, missing)) return fs::path(folder.dls_name) / name;
    }
    return std::nullopt;
  }

  // The names under which the loader knows those that it links.
  [[nodiscard]] std::vector<std::string> needed() const {
    std::vector<std::string> names;
    for (const Elf64_Xword place : values(DT_NEEDED)) {
      std::string& name = names.emplace_back(text(place));
      for (const std::string_view origin : {"$ORIGIN", "${ORIGIN}"}) {
        if (name.starts_with(origin)) name.replace(0, origin.size(), fs::absolute(map->l_name).parent_path());
      }
    }
    return names;
  }
};

// /usr/local is not, since `make install` puts the user's own there.
bool is_systems_library(const fs::path& file) {
  std::error_code missing;
  const std::string real = fs::canonical(file, missing);
  return std::ranges::any_of(std::array{"/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/"},
                             [&](const char* folder) { return real.starts_with(folder); });
}

// The loader prefers a build for this CPU that lies below the same folder.
bool is_loaded_from(const link_map* loaded, const fs::path& file) {
  const fs::path above = fs::path(loaded->l_name).parent_path().parent_path();
  std::error_code missing;
  return fs::equivalent(loaded->l_name, file, missing) ||
         fs::equivalent(above, file.parent_path() / "glibc-hwcaps", missing);
}

std::string shown_file(const link_map* library) {
  return *library->l_name == '\0' ? "xferbench"
                                  : printable(fs::path(library->l_name).lexically_normal().string());
}

const link_map* library_at(const void* address) {
  Dl_info place{};
  void* owner = nullptr;
  return dladdr1(address, &place, &owner, RTLD_DL_LINKMAP) == 0 ? nullptr : static_cast<link_map*>(owner);
}

// As C++'s inline functions are, which are meant to have one copy in a process.
bool is_weak_at(const void* address) {
  Dl_info place{};
  void* entry = nullptr;
  return dladdr1(address, &place, &entry, RTLD_DL_SYMENT) != 0 && entry != nullptr &&
         ELF64_ST_BIND(static_cast<const Elf64_Sym*>(entry)->st_info) == STB_WEAK;
}

// Every library in C++ has its copy of some of these, and none is the user's code.
bool is_of_standard_library(std::string_view mangled) {
  return std::ranges::any_of(std::array{"_ZSt", "_ZNSt", "_ZNKSt", "_ZZNSt", "_ZZNKSt", "_ZGVZNSt"},
                             [&](const char* start) { return mangled.starts_with(start); });
}

// Each symbol that a library uses, with the address that the loader gave it.
std::vector<std::pair<const char*, const void*>> bindings_of(const LoadedLibrary& library) {
  std::vector<std::pair<const char*, const void*>> bindings;
  const auto* symbols = library.at<Elf64_Sym>(library.values(DT_SYMTAB).at(0));
  for (const auto table :
       {library.relocations(DT_RELA, DT_RELASZ), library.relocations(DT_JMPREL, DT_PLTRELSZ)}) {
    for (const Elf64_Rela& relocation : table) {
      const Elf64_Sym& symbol = symbols[ELF64_R_SYM(relocation.r_info)];
      if (symbol.st_name == 0 || ELF64_ST_TYPE(symbol.st_info) == STT_TLS || relocation.r_addend != 0)
        continue;
      const void* address = nullptr;
      std::memcpy(static_cast<void*>(&address), library.at<char>(library.map->l_addr + relocation.r_offset),
                  sizeof(address));
      bindings.emplace_back(library.text(symbol.st_name), address);
    }
  }
  return bindings;
}

// `own` are the routine's libraries, and `others` those that only other routines link.
void require_own_symbols(const std::string& kernel, void* handle, const LoadedLibrary& library,
                         const std::set<const link_map*>& own, const std::set<const link_map*>& others) {
  for (const auto& [symbol, address] : bindings_of(library)) {
    const link_map* source = library_at(address);
    if (source == nullptr || own.contains(source)) continue;
    if (others.contains(source) && !is_of_standard_library(symbol)) {
      refuse("--kernel {}: it would use {} of another routine's {}.\n{}.", printable(kernel),
             printable(symbol), shown_file(source), advice_of_ab);
    }
    const void* meant = dlsym(handle, symbol);
    if (address == dlsym(RTLD_DEFAULT, symbol) && own.contains(library_at(meant)) && !is_weak_at(meant)) {
      refuse(
          "--kernel {}: it would use {} of {}, in place of that of {}.\nRename that symbol, or link it into "
          "the "
          "library that uses it, with -Wl,-Bsymbolic.",
          printable(kernel), printable(symbol), shown_file(source), shown_file(library_at(meant)));
    }
  }
}

}  // namespace

void* RoutineLibraries::open(const std::string& library) {
  for (const link_map* map = LoadedLibrary(dlopen(nullptr, RTLD_NOW)).map; map != nullptr; map = map->l_next)
    before_.insert(map);
  if (of_program_.empty()) of_program_ = before_;
  is_sought_ = library.find('/') == std::string::npos;
  return dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
}

std::string RoutineLibraries::checked_hash(const std::string& kernel, void* handle) {
  std::vector<LoadedLibrary> linked{LoadedLibrary(handle)};
  if (is_sought_ && of_routines_.contains(linked.front().map)) {
    refuse("--kernel {}: that name stands for another routine's {}.\nName the library by its path.",
           printable(kernel), shown_file(linked.front().map));
  }
  std::vector<const link_map*> by_own_paths;
  if (!is_sought_) by_own_paths.push_back(linked.front().map);
  // In the loader's order, in which the first to ask for a name decides what it stands for.
  for (std::size_t next = 0; next < linked.size(); ++next) {
    const LoadedLibrary asking = linked[next];
    for (const std::string& name : asking.needed()) {
      const LoadedLibrary taken(dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD));
      if (taken.map == nullptr || std::ranges::count(linked, taken.map, &LoadedLibrary::map) > 0) continue;
      linked.push_back(taken);
      const std::optional<fs::path> meant =
          name.find('/') == std::string::npos ? asking.search(name) : std::optional<fs::path>(name);
      const bool has_own = meant && !is_systems_library(*meant);
      if (has_own) by_own_paths.push_back(taken.map);
      if (!before_.contains(taken.map) || (meant && is_loaded_from(taken.map, *meant))) continue;
      const std::string wanted = printable(meant ? meant->lexically_normal().string() : name);
      if (of_routines_.contains(taken.map)) {
        refuse("--kernel {}: it links {}, but would run another routine's {}.\n{}, or link it statically.",
               printable(kernel), wanted, shown_file(taken.map), advice_of_ab);
      }
      if (has_own) {
        refuse(
            "--kernel {}: it links {}, but would run {}, which is loaded already.\nRename yours, link it "
            "statically, or name it in LD_PRELOAD.",
            printable(kernel), wanted, shown_file(taken.map));
      }
    }
  }

  std::vector<fs::path> files;
  std::set<const link_map*> own;
  std::set<const link_map*> others = of_routines_;
  for (const LoadedLibrary& library : linked) {
    const bool is_systems = is_systems_library(library.map->l_name);
    if (files.empty() || !is_systems) files.emplace_back(library.map->l_name);
    if (!is_systems && !of_program_.contains(library.map)) own.insert(library.map);
    others.erase(library.map);
  }
  for (const LoadedLibrary& library : linked) {
    if (own.contains(library.map)) require_own_symbols(kernel, handle, library, own, others);
  }
  for (const link_map* library : by_own_paths) {
    if (own.contains(library)) of_routines_.insert(library);
  }
  return hash_of_files(files);
}

}  // namespace xferbench
