#include <map>

#include "perftest/engine/atomic_counter.hpp"
#include "perftest/engine/copier.hpp"
#include "perftest/engine/mpi_atomics.hpp"
#include "perftest/engine/timed_context.hpp"
#include "utils/lists.hpp"
#include "utils/units.hpp"

namespace xferbench {
namespace {

MPI_Datatype mpi_type_of(const DataType& datatype) {
  const std::map<std::string_view, MPI_Datatype> types{
      {"float", MPI_FLOAT},     {"double", MPI_DOUBLE},   {"char", MPI_CHAR},      {"int8", MPI_INT8_T},
      {"int16", MPI_INT16_T},   {"int32", MPI_INT32_T},   {"int64", MPI_INT64_T},  {"uint8", MPI_UINT8_T},
      {"uint16", MPI_UINT16_T}, {"uint32", MPI_UINT32_T}, {"uint64", MPI_UINT64_T}};
  return types.at(datatype.name);
}

class MpiContext final : public TimedContext<MpiContext> {
 public:
  explicit MpiContext(const EngineSetup& setup)
      : TimedContext(setup),
        windows_(*setup.heap.windows),
        type_(mpi_type_of(setup.datatype)),
        element_bytes_(setup.datatype.bytes),
        shape_(setup.shape),
        atomics_(setup) {
    unflushed_.reserve(8);
    messages_.reserve(most_messages);
  }
  MpiContext(const MpiContext&) = delete;
  MpiContext& operator=(const MpiContext&) = delete;
  ~MpiContext() override {
    for (auto& [size, type] : strided_types_) MPI_Type_free(&type);
  }

  void put_nbi(const PeerTransfers& transfers) override {
    move(MPI_Put, "MPI_Put", Arena::destination, transfers);
  }
  void get_nbi(const PeerTransfers& transfers) override {
    move(MPI_Get, "MPI_Get", Arena::source, transfers);
  }

  void iput_nbi(const PeerTransfers& transfers) override {
    move(in_runs(MPI_Put, transfers), "MPI_Put", Arena::destination, transfers);
  }
  void iget_nbi(const PeerTransfers& transfers) override {
    move(in_runs(MPI_Get, transfers), "MPI_Get", Arena::source, transfers);
  }

  // MPI's `char` is for text, and has no sum.
  void accumulate_nbi(const PeerTransfers& transfers) override {
    move(
        [type = type_ == MPI_CHAR ? MPI_SIGNED_CHAR : type_](std::byte* local, int elements, MPI_Datatype,
                                                             int pe, MPI_Aint at, int, MPI_Datatype,
                                                             MPI_Win window) {
          return MPI_Accumulate(local, elements, type, pe, at, elements, type, MPI_SUM, window);
        },
        "MPI_Accumulate", Arena::destination, transfers);
  }

  void atomic_nbi(const PeerTransfers& transfers) override {
    const Atomics atomics = atomics_.next(transfers);
    MPI_Win window = windows_.window(Arena::destination);
    if (!atomics.kind.fetches) append_once(unflushed_, {transfers.pe, window});
    const auto at =
        static_cast<MPI_Aint>(windows_.start_of(transfers.pe, Arena::destination) + transfers.remote_offset);
    return element_bytes_ == 4 ? narrow_atomics_.make(atomics, transfers.pe, at, window, tally_)
                               : wide_atomics_.make(atomics, transfers.pe, at, window, tally_);
  }
  [[nodiscard]] AtomicTally tally() const override { return tally_; }

  void send_nbi(const PeerTransfers& transfers) override { post(MPI_Isend, "MPI_Isend", transfers); }
  void receive_nbi(const PeerTransfers& transfers) override { post(MPI_Irecv, "MPI_Irecv", transfers); }

  void confirm(int pe, std::uint64_t block, bool is_receiver) override {
    const auto tag = static_cast<int>(most_blocks + block);
    check_mpi(is_receiver
                  ? MPI_Send(nullptr, 0, MPI_BYTE, pe, tag, windows_.communicator())
                  : MPI_Recv(nullptr, 0, MPI_BYTE, pe, tag, windows_.communicator(), MPI_STATUS_IGNORE),
              "confirming messages");
  }

  // MPI orders nothing but by completion, and only an accumulate writes a word at once.
  void put_signal_nbi(const PeerTransfers& transfers, Signal signal) override {
    if (transfers.size_bytes > 0) {
      put_nbi(transfers);
      quiet();
    }
    MPI_Win window = windows_.window(Arena::signals);
    const auto at =
        static_cast<MPI_Aint>(windows_.start_of(transfers.pe, Arena::signals) + signal_offset(signal.word));
    check_mpi(MPI_Accumulate(&signal.value, 1, MPI_UINT64_T, transfers.pe, at, 1, MPI_UINT64_T, MPI_REPLACE,
                             window),
              "MPI_Accumulate");
    check_mpi(MPI_Win_flush(transfers.pe, window), "MPI_Win_flush");
  }

  void fence() override { quiet(); }

  void quiet() override {
    if (!messages_.empty()) wait_for_messages();
    for (const auto& [pe, window] : unflushed_) check_mpi(MPI_Win_flush(pe, window), "MPI_Win_flush");
    unflushed_.clear();
    started_ = 0;
    full_fence();  // within a host, a flush may be no more than an sfence
  }

  bool test(Signal signal) override {
    if (windows_.needs_progress()) windows_.progress();
    return read_signal(windows_.own(Arena::signals).data() + signal_offset(signal.word)) >= signal.value;
  }

 private:
  static constexpr std::uint64_t most_bytes = gib;  // counts are `int`
  static constexpr std::size_t most_messages = 64;

  // The same call, with one element of a derived type in place of the contiguous ones.
  template <class Call>
  struct InRuns {
    Call call;
    MPI_Datatype type;

    int operator()(std::byte* local, int /*elements*/, MPI_Datatype /*element*/, int pe, MPI_Aint at,
                   int /*far_elements*/, MPI_Datatype /*far_element*/, MPI_Win window) const {
      return call(local, 1, type, pe, at, 1, type, window);
    }
  };

  template <class Call>
  InRuns<Call> in_runs(Call call, const PeerTransfers& transfers) {
    const auto [known, is_new] = strided_types_.try_emplace(transfers.size_bytes);
    if (is_new) {
      check_mpi(MPI_Type_create_hvector(static_cast<int>(transfers.size_bytes / shape_.run_bytes),
                                        static_cast<int>(shape_.run_bytes / element_bytes_),
                                        static_cast<MPI_Aint>(shape_.step_bytes), type_, &known->second),
                "MPI_Type_create_hvector");
      check_mpi(MPI_Type_commit(&known->second), "MPI_Type_commit");
    }
    return {call, known->second};
  }

  // NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it cannot follow requests in a vector
  template <class Call>
  void post(Call call, const char* name, const PeerTransfers& transfers) {
    for (std::uint64_t index = 0; index < transfers.count; ++index) {
      for (std::uint64_t piece = 0; piece < transfers.size_bytes; piece += most_bytes) {
        if (messages_.size() == most_messages) wait_for_messages();
        const auto elements =
            static_cast<int>(std::min(transfers.size_bytes - piece, most_bytes) / element_bytes_);
        check_mpi(
            call(transfers.local + index * transfers.stride_bytes + piece, elements, type_, transfers.pe,
                 static_cast<int>(transfers.block), windows_.communicator(), &messages_.emplace_back()),
            name);
      }
    }
  }

  void wait_for_messages() {
    check_mpi(MPI_Waitall(static_cast<int>(messages_.size()), messages_.data(), MPI_STATUSES_IGNORE),
              "MPI_Waitall");
    messages_.clear();
  }
  // NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

  template <class Call>
  void move(Call call, const char* name, Arena arena, const PeerTransfers& transfers) {
    constexpr std::uint64_t most_started = 4096;  // over TCP, each holds memory until it has left
    MPI_Win window = windows_.window(arena);
    append_once(unflushed_, {transfers.pe, window});
    const std::uint64_t start = windows_.start_of(transfers.pe, arena) + transfers.remote_offset;
    for (std::uint64_t piece = 0; piece < transfers.size_bytes; piece += most_bytes) {
      const auto elements =
          static_cast<int>(std::min(transfers.size_bytes - piece, most_bytes) / element_bytes_);
      for (std::uint64_t index = 0, at = piece; index < transfers.count;
           ++index, at += transfers.stride_bytes) {
        check_mpi(call(transfers.local + at, elements, type_, transfers.pe, static_cast<MPI_Aint>(start + at),
                       elements, type_, window),
                  name);
        if (++started_ % most_started == 0)
          check_mpi(MPI_Win_flush_local(transfers.pe, window), "MPI_Win_flush_local");
      }
    }
  }

  const Windows& windows_;
  MPI_Datatype type_;
  std::uint64_t element_bytes_;
  Shape shape_;
  AtomicCounter atomics_;
  std::vector<std::pair<int, MPI_Win>> unflushed_;
  std::uint64_t started_ = 0;
  std::map<std::uint64_t, MPI_Datatype> strided_types_;  // by size
  std::vector<MPI_Request> messages_;
  MpiAtomics<std::uint32_t> narrow_atomics_;
  MpiAtomics<std::uint64_t> wide_atomics_;
  AtomicTally tally_;
};

}  // namespace

std::unique_ptr<Engine> make_mpi_engine(const EngineSetup& setup) {
  return engine_of_contexts<MpiContext>(setup);
}

}  // namespace xferbench
