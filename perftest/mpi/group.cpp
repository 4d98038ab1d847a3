#include "perftest/mpi/group.hpp"

#include <algorithm>
#include <chrono>
#include <iterator>
#include <numeric>
#include <optional>
#include <sstream>
#include <thread>

#include "utils/machine/timer.hpp"
#include "utils/text.hpp"

namespace xferbench {
namespace {

// A sleeper naps for a share of the time that it has waited, so it is never late by much of it.
void wait_for(MPI_Request& request, Group::Wait wait) {
  constexpr std::uint64_t spin_ns = 100'000;
  constexpr std::uint64_t longest_nap_ns = 2'000'000;
  const std::uint64_t start_ns = monotonic_ns();
  for (;;) {
    // One test advances a collective by one step, and may skip the slower transports.
    for (int attempt = 0; attempt < 8; ++attempt) {
      int done = 0;
      check_mpi(MPI_Test(&request, &done, MPI_STATUS_IGNORE), "MPI_Test");
      if (done != 0) return;
    }
    const std::uint64_t waited_ns = monotonic_ns() - start_ns;
    if (wait == Group::Wait::spinning || waited_ns < spin_ns) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::chrono::nanoseconds(std::min(waited_ns / 8, longest_nap_ns)));
    }
  }
}

}  // namespace

std::string mpi_error_text(int code) {
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  return MPI_Error_string(code, text.data(), &length) == MPI_SUCCESS ? text.data() : "unknown error";
}

MpiSession::MpiSession(bool wants_threads) {
  int provided = 0;
  check_mpi(
      MPI_Init_thread(nullptr, nullptr, wants_threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_FUNNELED, &provided),
      "MPI_Init_thread");
  serves_threads_ = provided == MPI_THREAD_MULTIPLE;
  check_mpi(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN), "MPI_Comm_set_errhandler");
}

MpiSession::~MpiSession() {
  // Finalizing waits for every PE. After an error that the others do not know of, leaving is what frees them.
  int has_ended = 0;  // with OpenSHMEM
  if (std::uncaught_exceptions() == 0 && MPI_Finalized(&has_ended) == MPI_SUCCESS && has_ended == 0)
    MPI_Finalize();
}

std::string mpi_library_description() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  check_mpi(MPI_Get_library_version(text.data(), &length), "MPI_Get_library_version");
  return text.data();
}

std::string mpi_library_name() {
  const std::string description = mpi_library_description();
  // MPICH says "MPICH Version:\t4.2.0".
  std::istringstream first_line(description.substr(0, description.find_first_of(",\n")));
  std::vector<std::string> words{std::istream_iterator<std::string>(first_line), {}};
  std::erase(words, "Version:");
  return printable(join(words, " "));
}

void Group::Free::operator()(MPI_Comm* communicator) const {
  MPI_Comm_free(communicator);  // nothing could be done about a failure
  delete communicator;
}

Group::Group(MPI_Comm owned) : communicator_(new MPI_Comm(owned)) {
  check_mpi(MPI_Comm_rank(owned, &rank_), "MPI_Comm_rank");
  check_mpi(MPI_Comm_size(owned, &size_), "MPI_Comm_size");
}

Group Group::world() {
  MPI_Comm copy = MPI_COMM_NULL;
  check_mpi(MPI_Comm_dup(MPI_COMM_WORLD, &copy), "MPI_Comm_dup");
  return Group(copy);
}

Group Group::split(int colour) const {
  barrier();  // the split itself spins
  MPI_Comm part = MPI_COMM_NULL;
  check_mpi(MPI_Comm_split(*communicator_, colour, rank_, &part), "MPI_Comm_split");
  return Group(part);
}

Group Group::split_by_host() const {
  MPI_Comm part = MPI_COMM_NULL;
  check_mpi(MPI_Comm_split_type(*communicator_, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &part),
            "MPI_Comm_split_type");
  return Group(part);
}

void Group::barrier(Wait wait) const {
  MPI_Request request = MPI_REQUEST_NULL;
  check_mpi(MPI_Ibarrier(*communicator_, &request), "MPI_Ibarrier");
  wait_for(request, wait);
}

void Group::all_gather_bytes(const void* mine, void* all, int bytes, Wait wait) const {
  MPI_Request request = MPI_REQUEST_NULL;
  check_mpi(MPI_Iallgather(mine, bytes, MPI_BYTE, all, bytes, MPI_BYTE, *communicator_, &request),
            "MPI_Iallgather");
  wait_for(request, wait);
}

void Group::keep_largest(std::span<double> values, Wait wait) const {
  MPI_Request request = MPI_REQUEST_NULL;
  check_mpi(MPI_Iallreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_DOUBLE, MPI_MAX,
                           *communicator_, &request),
            "MPI_Iallreduce");
  wait_for(request, wait);
}

std::string Group::broadcast(std::string bytes, int root) const {
  bytes.resize(
      static_cast<std::size_t>(largest<1>({rank_ == root ? static_cast<double>(bytes.size()) : 0})[0]));
  MPI_Request request = MPI_REQUEST_NULL;
  check_mpi(
      MPI_Ibcast(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, root, *communicator_, &request),
      "MPI_Ibcast");
  wait_for(request, Wait::sleeping);
  return bytes;
}

std::vector<std::string> Group::gather(const std::string& mine) const {
  const auto length = static_cast<int>(mine.size());
  std::vector<int> lengths(size_);
  MPI_Request request = MPI_REQUEST_NULL;
  check_mpi(MPI_Igather(&length, 1, MPI_INT, lengths.data(), 1, MPI_INT, 0, *communicator_, &request),
            "MPI_Igather");
  wait_for(request, Wait::sleeping);
  std::vector<int> starts(size_);
  std::exclusive_scan(lengths.begin(), lengths.end(), starts.begin(), 0);
  std::string joined(starts.back() + lengths.back(), '\0');
  check_mpi(MPI_Igatherv(mine.data(), length, MPI_BYTE, joined.data(), lengths.data(), starts.data(),
                         MPI_BYTE, 0, *communicator_, &request),
            "MPI_Igatherv");
  wait_for(request, Wait::sleeping);
  std::vector<std::string> all(rank_ == 0 ? size_ : 0);
  for (std::size_t rank = 0; rank < all.size(); ++rank)
    all[rank] = joined.substr(starts[rank], lengths[rank]);
  return all;
}

std::vector<std::string> Group::all_gather_text(const std::string& mine) const {
  const std::vector<int> lengths = all_gather(static_cast<int>(mine.size()));
  std::vector<int> starts(lengths.size());
  std::exclusive_scan(lengths.begin(), lengths.end(), starts.begin(), 0);
  std::string joined(starts.back() + lengths.back(), '\0');
  if (!joined.empty()) {
    MPI_Request request = MPI_REQUEST_NULL;
    check_mpi(MPI_Iallgatherv(mine.data(), lengths[rank_], MPI_BYTE, joined.data(), lengths.data(),
                              starts.data(), MPI_BYTE, *communicator_, &request),
              "MPI_Iallgatherv");
    wait_for(request, Wait::sleeping);
  }
  std::vector<std::string> all(size_);
  for (int rank = 0; rank < size_; ++rank) all[rank] = joined.substr(starts[rank], lengths[rank]);
  return all;
}

void Group::agree(const std::function<void()>& step) const {
  std::optional<Error> own;
  try {
    step();
  } catch (const Error& error) {
    own = error;
  }
  const auto first = static_cast<int>(size_ - largest<1>({own ? size_ - rank_ + 0.0 : 0})[0]);
  if (first == size_) return;
  const Error error = own.value_or(Error(ExitStatus::done, ""));
  const auto status =
      static_cast<ExitStatus>(largest<1>({rank_ == first ? static_cast<double>(error.status()) : 0})[0]);
  const std::string message = broadcast(error.what(), first);
  throw SharedError(status, message, broadcast(error.obstacle(), first));
}

}  // namespace xferbench
