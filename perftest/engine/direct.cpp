#include "perftest/engine/copying_context.hpp"

namespace xferbench {
namespace {

class DirectContext final : public CopyingContext<DirectContext> {
 public:
  explicit DirectContext(const EngineSetup& setup)
      : CopyingContext(setup),
        copier_(setup.datatype.bytes, setup.stage_bytes),
        element_bytes_(setup.datatype.bytes),
        fill_(setup.fill) {}

  void use(const Kernel& kernel) override { loops_ = kernel.loops; }

  void load(const Run& run) { checksum_ += loops_.read(one_end(Arena::source, run)); }
  void store(const Run& run) { loops_.write(one_end(Arena::destination, run)); }
  [[nodiscard]] std::uint64_t checksum() const override { return checksum_; }

  void put_nbi(const Run& run) override {
    copier_.copy(loops_.copy, arenas_.mapped(run.pe, Arena::destination) + run.remote_offset, run.local,
                 run.size_bytes, run.stride_bytes, run.count);
  }

  void get_nbi(const Run& run) override {
    copier_.copy(loops_.copy, run.local, arenas_.mapped(run.pe, Arena::source) + run.remote_offset,
                 run.size_bytes, run.stride_bytes, run.count);
  }

 private:
  // The end that is not used stands on the other, so that advancing it stays within an arena.
  [[nodiscard]] Transfers one_end(Arena arena, const Run& run) const {
    std::byte* start = arenas_.mapped(run.pe, arena) + run.remote_offset;
    return {start, start, run.size_bytes, run.stride_bytes, run.count, element_bytes_, nullptr, 0, fill_};
  }

  Copier copier_;
  std::size_t element_bytes_;
  std::byte fill_;
  Loops loops_;
  std::uint64_t checksum_ = 0;
};

}  // namespace

std::unique_ptr<Engine> make_direct_engine(const EngineSetup& setup) {
  return engine_of<DirectContext>(setup);
}

}  // namespace xferbench
