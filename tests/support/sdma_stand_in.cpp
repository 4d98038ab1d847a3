// Stands in for libsdma_dk.so and for /dev/sdma0 and 1, under LD_PRELOAD. It copies late, on another thread,
// and aborts where a caller breaks a rule of the real library or driver. It says nothing of their speed.
//
// SDMA_STAND_IN asks for a fault: denied, far, no_channel, no_pin, or full for a ring of three entries; or
// ecc, hang or lose from the copy that SDMA_STAND_IN_FROM numbers, which is 0 for the first.

#include <fcntl.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <condition_variable>
#include <cstdarg>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <string_view>
#include <thread>

namespace {

// Declared apart from the engine's own, so that a slip in either shows.
struct Task {
  std::byte* source;
  std::byte* destination;
  std::uint32_t source_process, destination_process, source_stride, destination_stride, strides, length;
  std::uint8_t opcode, partition, monitor_group, priority;
  void *callback, *data, *next;
};
struct Request {
  std::uint16_t id;
  std::uint32_t count, round;
};

constexpr int failed = -1;
constexpr int not_finished = -8;
constexpr int ecc_status = 2;
constexpr std::uint64_t ring_entries = 65536;

bool has_fault(std::string_view name) {
  const char* asked = std::getenv("SDMA_STAND_IN");
  return asked != nullptr && asked == name;
}

void require(bool holds, const char* rule) {
  if (holds) return;
  std::fprintf(stderr, "stand-in: %s\n", rule);
  std::abort();
}

std::uint32_t process_id() {
  return static_cast<std::uint32_t>(getpid()) + 7;  // a PASID need not be the pid
}

struct Driver {
  std::mutex mutex;
  std::map<std::uint64_t, std::pair<std::byte*, std::uint32_t>> pins;
  std::uint64_t cookies = 0;
  std::uint64_t copies = 0;
  int channels = 0;

  ~Driver() { require(channels == 0 && pins.empty(), "a channel or pinned memory was never given back"); }

  [[nodiscard]] bool is_pinned(std::byte* start, std::uint32_t bytes) const {
    for (std::byte* end = start + bytes; start < end;) {
      const auto pin = std::find_if(pins.begin(), pins.end(), [&](const auto& entry) {
        return start >= entry.second.first && start < entry.second.first + entry.second.second;
      });
      if (pin == pins.end()) return false;
      start = pin->second.first + pin->second.second;
    }
    return true;
  }
} driver;

struct Channel {
  std::condition_variable changed;
  std::deque<Task> waiting;
  std::map<std::uint64_t, int> errors;
  std::uint64_t submitted = ring_entries - 5;  // so that ids wrap soon
  std::uint64_t copied = submitted;
  std::uint64_t seen = submitted;  // as on the device, entries are freed only by a query
  bool is_closed = false;
  bool hangs = false;
  std::thread thread{[this] { serve(); }};

  [[nodiscard]] int free_entries() const {
    return static_cast<int>((has_fault("full") ? 3 : ring_entries - 1) - (submitted - seen));
  }

  void serve() {
    const char* from = std::getenv("SDMA_STAND_IN_FROM");
    const std::uint64_t first_faulty = from == nullptr ? 0 : std::strtoull(from, nullptr, 10);
    std::unique_lock lock(driver.mutex);
    while (!is_closed) {
      if (waiting.empty() || hangs) {
        changed.wait(lock);
        lock.unlock();
        usleep(20);
        lock.lock();
        continue;
      }
      const Task task = waiting.front();
      const bool is_faulty = driver.copies++ >= first_faulty;
      hangs = is_faulty && has_fault("hang");
      if (hangs) continue;
      require(driver.is_pinned(task.source, task.length) && driver.is_pinned(task.destination, task.length),
              "both ends must be pinned until the copy is complete");
      lock.unlock();
      std::memcpy(task.destination, task.source, task.length - (is_faulty && has_fault("lose") ? 1 : 0));
      lock.lock();
      if (is_faulty && has_fault("ecc")) errors[copied] = ecc_status;
      waiting.pop_front();
      ++copied;
    }
  }
};

void require_device(int device) {
  require(fcntl(device, F_GETFD) >= 0, "the device must be open");
}

}  // namespace

extern "C" {

// NOLINTNEXTLINE(cert-dcl50-cpp,readability-inconsistent-declaration-parameter-name)
int open(const char* path, int flags, ...) {
  std::va_list rest;
  va_start(rest, flags);
  const bool has_mode = (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE;
  const int mode = has_mode ? va_arg(rest, int) : 0;  // NOLINT(clang-analyzer-valist.Uninitialized)
  va_end(rest);
  if (std::string_view(path) == "/dev/sdma0" || std::string_view(path) == "/dev/sdma1") {
    errno = EACCES;
    if (has_fault("denied")) return -1;
    path = "/dev/null";
  }
  return static_cast<int>(syscall(SYS_openat, AT_FDCWD, path, flags, mode));
}

int sdma_nearest_id() {
  return has_fault("far") ? failed : sched_getcpu() % 2;
}

int sdma_get_process_id(int device, std::uint32_t* id) {
  require_device(device);
  *id = process_id();
  return 0;
}

int sdma_pin_umem(int device, void* start, std::uint32_t bytes, std::uint64_t* cookie) {
  require_device(device);
  require(start != nullptr && bytes > 0, "there must be something to pin");
  if (has_fault("no_pin")) return failed;
  const std::lock_guard lock(driver.mutex);
  driver.pins[*cookie = ++driver.cookies] = {static_cast<std::byte*>(start), bytes};
  return 0;
}

int sdma_unpin_umem(int device, std::uint64_t cookie) {
  require_device(device);
  const std::lock_guard lock(driver.mutex);
  require(driver.pins.erase(cookie) == 1, "a cookie must be known");
  return 0;
}

void* sdma_init_chn(int device, int index) {
  require_device(device);
  require(index >= 0 && index < 16, "the driver has 16 shared channels");
  if (has_fault("no_channel")) return nullptr;
  const std::lock_guard lock(driver.mutex);
  ++driver.channels;
  return new Channel;
}

int sdma_deinit_chn(void* handle) {
  auto* channel = static_cast<Channel*>(handle);
  {
    const std::lock_guard lock(driver.mutex);
    require(channel->waiting.empty() || channel->hangs, "a channel must be idle when it is given back");
    require(channel->errors.empty(), "an error that stays on a shared channel stops its other users");
    channel->is_closed = true;
    --driver.channels;
  }
  channel->changed.notify_one();
  channel->thread.join();
  delete channel;
  return 0;
}

#ifndef NEWER_SDMA_DK
int sdma_query_sqe_num(void* handle) {
  const std::lock_guard lock(driver.mutex);
  return static_cast<Channel*>(handle)->free_entries();
}
#endif

int sdma_icopy_data(void* handle, const Task* tasks, std::uint32_t count, Request* request) {
  Channel& channel = *static_cast<Channel*>(handle);
  const std::lock_guard lock(driver.mutex);
  if (!channel.errors.empty() && channel.errors.begin()->first < channel.seen) return failed;
#ifdef NEWER_SDMA_DK
  constexpr int channel_busy = -11;  // some number of its own
  if (static_cast<int>(count) > channel.free_entries()) return channel_busy;
#endif
  require(count > 0 && static_cast<int>(count) <= channel.free_entries(), "the ring must have room");
  *request = {static_cast<std::uint16_t>(channel.submitted), count,
              static_cast<std::uint32_t>(channel.submitted / ring_entries)};
  for (const Task* task = tasks; task < tasks + count; ++task) {
    require(task->length > 0 && task->opcode == 0 && task->strides == 0, "a task must be a plain copy");
    require(task->source_process == process_id() && task->destination_process == process_id(),
            "another process must have granted its memory");
    channel.waiting.push_back(*task);
    ++channel.submitted;
  }
  channel.changed.notify_one();
  return 0;
}

int sdma_iquery_chn(void* handle, const Request* request) {
  Channel& channel = *static_cast<Channel*>(handle);
  std::unique_lock lock(driver.mutex);
  channel.seen = channel.copied;
  const std::uint64_t first = request->round * ring_entries + request->id;
  if (channel.seen < first + request->count) {
    lock.unlock();
    std::this_thread::yield();  // the copying thread has the caller's CPU
    return not_finished;
  }
  int status = 0;
  for (std::uint64_t entry = first; entry < first + request->count; ++entry) {
    if (const auto error = channel.errors.extract(entry)) status = error.mapped();
  }
  return status;
}
}
