#include "probe.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const xferbench::TemporaryFolder folder;
  xferbench::probe_parsers({reinterpret_cast<const char*>(data), size}, folder.path() / "input.json");
  return 0;
}
