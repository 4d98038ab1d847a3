// mpirun -np 2 bare-put SIZE ARENA: the GB/s of a plain MPI_Put and flush loop that walks arenas of ARENA
// bytes.

#include <mpi.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <string>
#include <vector>

namespace {

// A window, and where its arena starts: at `skew` into a page, as xferbench's do.
struct Arena {
  MPI_Win window = MPI_WIN_NULL;
  char* base = nullptr;
  std::int64_t start = 0;

  Arena(std::int64_t bytes, std::int64_t skew) {
    const std::int64_t page = sysconf(_SC_PAGESIZE);
    MPI_Win_allocate(bytes + 2 * page, 1, MPI_INFO_NULL, MPI_COMM_WORLD, static_cast<void*>(&base), &window);
    std::memset(base, 1, bytes + 2 * page);
    start = page - reinterpret_cast<std::intptr_t>(base) % page + skew;
  }
};

double median_gb_per_s(const Arena& source, const Arena& destination, std::int64_t size,
                       std::int64_t arena_bytes) {
  const auto elements = static_cast<int>(size / 4);
  std::int64_t offset = 0;
  const auto seconds_of = [&](std::int64_t count) {
    const double begin = MPI_Wtime();
    for (std::int64_t index = 0; index < count; ++index) {
      MPI_Put(source.base + source.start + offset, elements, MPI_FLOAT, 1, destination.start + offset,
              elements, MPI_FLOAT, destination.window);
      offset = offset + 2 * size > arena_bytes ? 0 : offset + size;
    }
    MPI_Win_flush(1, destination.window);
    return MPI_Wtime() - begin;
  };
  seconds_of(arena_bytes / size);
  std::int64_t count = 1;
  while (seconds_of(count) < 0.0015) count *= 2;
  std::vector<double> samples(15);
  for (double& sample : samples) sample = static_cast<double>(count * size) / seconds_of(count) / 1e9;
  std::sort(samples.begin(), samples.end());
  return samples[samples.size() / 2];
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const std::int64_t arena_bytes = std::stoll(argv[2]);
  Arena source(rank == 0 ? arena_bytes : 0, 0);
  Arena destination(rank == 1 ? arena_bytes : 0, 3072);
  MPI_Bcast(&destination.start, 1, MPI_INT64_T, 1, MPI_COMM_WORLD);
  MPI_Win_lock_all(MPI_MODE_NOCHECK, destination.window);
  if (rank == 0) std::printf("%f\n", median_gb_per_s(source, destination, std::stoll(argv[1]), arena_bytes));
  // The target sleeps, as xferbench's does.
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibarrier(MPI_COMM_WORLD, &request);
  for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && done == 0;) usleep(2000);
  MPI_Win_unlock_all(destination.window);
  MPI_Win_free(&source.window);
  MPI_Win_free(&destination.window);
  MPI_Finalize();
}
