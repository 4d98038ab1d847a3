#include "tests/support/cuda/simulator.hpp"

#include <sys/mman.h>
#include <ucontext.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <tuple>
#include <utility>

namespace stand_in {
namespace {

constexpr std::size_t most_gpus = 8;
constexpr double fence_ns = 1000;
constexpr std::size_t least_access_bytes = 16;

// Of each GPU.
enum Part : std::uint8_t { memory, to_host, from_host, to_peers, from_peers, parts };

double slowness_of(const std::string& part) {
  return simulator().slow_part == part ? 4 : 1;
}

// The time that some bytes need of each part.
class Usage {
 public:
  void add(int mover, int holder, std::size_t bytes, bool is_store) {
    const auto amount = static_cast<double>(bytes);
    if (holder == host) {
      ns_[mover * parts + (is_store ? to_host : from_host)] += amount / host_link_gb_per_s;
      return;
    }
    ns_[holder * parts + memory] += amount / memory_gb_per_s;
    if (holder == mover) return;
    ns_[(is_store ? mover : holder) * parts + to_peers] += amount / peer_link_gb_per_s;
    ns_[(is_store ? holder : mover) * parts + from_peers] += amount / peer_link_gb_per_s;
  }

  // Each part serves one user after the other.
  void spend(double& now_ns) {
    static std::array<double, most_gpus * parts> busy_until_ns{};
    const double start_ns = now_ns;
    now_ns += std::exchange(own_ns, 0);
    for (std::size_t part = 0; part < ns_.size(); ++part) {
      if (ns_[part] == 0) continue;
      static constexpr std::array names{"memory ", "host_link ", "host_link ", "peer_link ", "peer_link "};
      const double slowness = simulator().slow_part.empty()
                                  ? 1
                                  : slowness_of(names.at(part % parts) + std::to_string(part / parts));
      busy_until_ns[part] = std::max(busy_until_ns[part], start_ns) + slowness * std::exchange(ns_[part], 0);
      now_ns = std::max(now_ns, busy_until_ns[part]);
    }
  }

  double own_ns = 0;  // of a multiprocessor

 private:
  std::array<double, most_gpus * parts> ns_{};
};

void move_bytes(void* to, const void* from, std::size_t bytes, const void* losing_end) {
  if (losing_end == nullptr) {
    std::memcpy(to, from, bytes);
    return;
  }
  for (std::size_t byte = 0; byte < bytes; ++byte) {
    if ((reinterpret_cast<std::uintptr_t>(losing_end) + byte) % 1024 != 1023)
      static_cast<char*>(to)[byte] = static_cast<const char*>(from)[byte];
  }
}

// Stores to one address that are in flight together merge, and take the time of one.
class StoresInFlight {
 public:
  bool merges(const void* address) {
    auto& [last_address, number] = recent_[reinterpret_cast<std::uintptr_t>(address) / 16 % recent_.size()];
    const bool is_in_flight = last_address == address && number > fenced_ && made_ - number < recent_.size();
    ++made_;
    if (!is_in_flight) std::tie(last_address, number) = std::tie(address, made_);
    return is_in_flight;
  }
  void fence() { fenced_ = made_; }

 private:
  std::array<std::pair<const void*, std::uint64_t>, 2048> recent_{};
  std::uint64_t made_ = 0;
  std::uint64_t fenced_ = 0;
};

// Each line has one place in it.
class Cache {
 public:
  bool holds_and_takes(const void* address, std::size_t bytes) {
    constexpr std::size_t line_bytes = 128;
    lines_.resize(bytes / line_bytes);
    const std::uintptr_t line = reinterpret_cast<std::uintptr_t>(address) / line_bytes;
    return std::exchange(lines_[line % lines_.size()], line) == line;
  }

 private:
  std::vector<std::uintptr_t> lines_;
};

struct DelayedStore {
  const void* block;
  void* to;
  std::string bytes;
};
std::vector<DelayedStore> delayed;

// Those of one thread block, or of all.
void deliver_stores(const void* block) {
  std::erase_if(delayed, [&](const DelayedStore& store) {
    const bool is_due = block == nullptr || store.block == block;
    if (is_due) std::memcpy(store.to, store.bytes.data(), store.bytes.size());
    return is_due;
  });
}

std::map<const void*, double> signal_arrivals_ns;

struct Thread {
  enum class State : std::uint8_t { running, at_barrier, done } state = State::running;
  ucontext_t context{};
  std::vector<char> stack = std::vector<char>(32 << 10);
};

struct Block {
  std::deque<Thread> threads;
  std::vector<std::max_align_t> shared;
  StoresInFlight stores;
  Cache l1;
  Usage usage;
  bool has_vote = false;
  bool had_vote = false;  // at the last barrier
  double poll_ns = 0;     // it grows while a signal does not change
  std::uint64_t last_signal = 0;
  double ns = 0;
  double slowness = 1;
  double spin_ns = 1;  // it grows while a thread only looks at the clock
  unsigned accesses = 0;
  bool is_done = false;
};

struct Launch {
  int gpu = 0;
  std::function<void()> entry;
  unsigned threads = 0;
  std::vector<Block> blocks;
  ucontext_t scheduler{};
  Cache l2;  // only a chase uses the caches, and each launch finds them empty
};

Launch* running_launch = nullptr;

Block& own_block() {
  return running_launch->blocks[blockIdx.x];
}

void leave(Thread::State state) {
  Thread& thread = own_block().threads[threadIdx.x];
  thread.state = state;
  swapcontext(&thread.context, &running_launch->scheduler);
}

void start(Launch& launch, Block& block, double ns) {
  block.ns = ns;
  block.slowness = slowness_of("multiprocessor " + std::to_string(launch.gpu) + " " +
                               std::to_string(&launch.blocks.back() - &block));
  block.threads.resize(launch.threads);
  for (Thread& thread : block.threads) {
    getcontext(&thread.context);
    thread.context.uc_stack = {.ss_sp = thread.stack.data(), .ss_size = thread.stack.size()};
    makecontext(
        &thread.context,
        [] {
          running_launch->entry();
          leave(Thread::State::done);
        },
        0);
  }
}

// Gives each thread of the block a turn. Their order alternates, so that none can count on it.
void step(Launch& launch, Block& block) {
  static bool is_reversed = false;
  is_reversed = !is_reversed;
  running_launch = &launch;
  blockIdx.x = static_cast<unsigned>(&block - launch.blocks.data());
  blockDim.x = launch.threads;
  gridDim.x = static_cast<unsigned>(launch.blocks.size());
  for (unsigned turn = 0; turn < launch.threads; ++turn) {
    threadIdx.x = is_reversed ? launch.threads - 1 - turn : turn;
    Thread& thread = block.threads[threadIdx.x];
    if (thread.state == Thread::State::running) swapcontext(&launch.scheduler, &thread.context);
  }
  block.usage.spend(block.ns);
  if (std::ranges::count(block.threads, Thread::State::running, &Thread::state) > 0) return;
  block.is_done = std::ranges::count(block.threads, Thread::State::at_barrier, &Thread::state) == 0;
  block.had_vote = std::exchange(block.has_vote, false);
  for (Thread& thread : block.threads) {
    if (thread.state == Thread::State::at_barrier) thread.state = Thread::State::running;
  }
}

// Null after a fault.
const Region* region_of(const void* address, std::size_t bytes) {
  const Region* region = simulator().reached(running_launch->gpu, address, bytes);
  if (region != nullptr && reinterpret_cast<std::uintptr_t>(address) % bytes == 0) return region;
  simulator().has_faulted[running_launch->gpu] = true;
  return nullptr;
}

void complete_stores(bool has_system_scope) {
  Block& block = own_block();
  block.stores.fence();
  block.usage.spend(block.ns);
  if (has_system_scope && simulator().delayed_stores == "remote") deliver_stores(&block);
}

}  // namespace

Simulator& simulator() {
  static Simulator only;
  return only;
}

const Region* Simulator::reached(int gpu, const void* start, std::size_t bytes) const {
  char* const first = const_cast<char*>(static_cast<const char*>(start));
  const auto after = regions.upper_bound(first);
  if (after == regions.begin()) return nullptr;
  const auto& [its_start, region] = *std::prev(after);
  const bool may_reach =
      region.gpu == host || region.gpu == gpu || std::ranges::count(peers, std::pair(gpu, region.gpu)) > 0;
  return may_reach && first + bytes <= its_start + region.bytes ? &region : nullptr;
}

void Simulator::enqueue(Stream& stream, Work work) const {
  if (stream.work.empty()) stream.ns = std::max(stream.ns, host_ns);
  stream.work.push_back(std::move(work));
}

void Simulator::run(const std::vector<Stream*>& running, const std::function<bool()>& until) {
  if (until()) return;
  const auto protect = [&](int protection) {
    for (const auto& [start, region] : regions) {
      if (region.gpu != host) mprotect(start, region.bytes, protection);
    }
  };
  protect(PROT_READ | PROT_WRITE);
  while (!until()) {
    Stream& next = **std::ranges::min_element(
        running, {}, [](const Stream* one) { return std::pair(one->work.empty(), one->ns); });
    if (next.work.front()(next.ns)) next.work.pop_front();
    host_ns = std::max(host_ns, next.ns);
  }
  if (std::ranges::all_of(streams, [](const Stream* one) { return one->work.empty(); }))
    deliver_stores(nullptr);
  protect(PROT_NONE);
}

Work Simulator::kernel(int gpu, std::function<void()> entry, unsigned blocks, unsigned threads,
                       unsigned shared_bytes) {
  const auto launch =
      std::make_shared<Launch>(Launch{gpu, std::move(entry), threads, std::vector<Block>(blocks)});
  for (Block& block : launch->blocks) block.shared.resize(shared_bytes / sizeof(std::max_align_t) + 1);
  const auto earliest = [launch]() -> Block& {
    return *std::ranges::min_element(launch->blocks, {},
                                     [](const Block& one) { return std::pair(one.is_done, one.ns); });
  };
  return [=](double& ns) {
    for (Block& block : launch->blocks) {
      if (block.threads.empty()) start(*launch, block, ns);
    }
    step(*launch, earliest());
    ns = earliest().ns;
    if (!earliest().is_done) return false;
    for (const Block& block : launch->blocks) ns = std::max(ns, block.ns);
    return true;
  };
}

Work Simulator::copy(int gpu, void* to, const void* from, std::size_t bytes) {
  return [=, this, done = std::size_t{0}, source = reached(gpu, from, bytes)->gpu,
          destination = reached(gpu, to, bytes)->gpu](double& ns) mutable {
    const std::size_t piece = std::min<std::size_t>(bytes - done, 4096);
    char* const at = static_cast<char*>(to) + done;
    move_bytes(at, static_cast<const char*>(from) + done, piece, loses_stores ? at : nullptr);
    Usage usage;
    usage.add(gpu, source, piece, false);
    usage.add(gpu, destination, piece, true);
    usage.spend(ns);
    if ((done += piece) == bytes) ns += copy_start_ns;
    return done == bytes;
  };
}

void access(void* to, const void* from, std::size_t bytes, bool is_store) {
  Simulator& machine = simulator();
  const void* address = is_store ? to : from;
  const Region* region = region_of(address, bytes);
  if (region == nullptr) return;
  Block& block = own_block();
  if (is_store && !machine.delayed_stores.empty() &&
      (machine.delayed_stores == "all" || region->gpu != running_launch->gpu)) {
    delayed.push_back({&block, to, std::string(static_cast<const char*>(from), bytes)});
  } else {
    move_bytes(to, from, bytes, (is_store ? machine.loses_stores : machine.loses_loads) ? address : nullptr);
  }
  if (!is_store || !block.stores.merges(address))
    block.usage.add(running_launch->gpu, region->gpu, std::max(bytes, least_access_bytes), is_store);
  block.usage.own_ns += block.slowness * static_cast<double>(bytes) / multiprocessor_gb_per_s;
  block.spin_ns = 1;
  if (++block.accesses % 64 == 0) leave(Thread::State::running);
}

unsigned long long load_through_l1(const unsigned long long* at) {
  constexpr std::size_t l1_bytes = 128 << 10;
  const Region* region = region_of(at, sizeof *at);
  if (region == nullptr) return 0;
  Block& block = own_block();
  block.ns += block.l1.holds_and_takes(at, l1_bytes)                         ? l1_ns
              : region->gpu == host                                          ? host_memory_ns
              : region->gpu != running_launch->gpu                           ? peer_ns
              : running_launch->l2.holds_and_takes(at, simulator().l2_bytes) ? l2_ns
                                                                             : memory_ns;
  block.spin_ns = 1;
  return simulator().loses_links && *at / 16 % 1000 == 999 ? 0 : *at;
}

void raise_signal(std::uint64_t* signal, std::uint64_t value, bool has_system_scope) {
  if (region_of(signal, sizeof *signal) == nullptr) return;
  complete_stores(has_system_scope);
  if (simulator().loses_signals && value > 1) return;
  *signal = value;
  signal_arrivals_ns[signal] = own_block().ns + (has_system_scope ? system_signal_ns : signal_ns);
  own_block().poll_ns = 0;
}

std::uint64_t read_signal(const std::uint64_t* signal, bool /*has_system_scope*/) {
  if (region_of(signal, sizeof *signal) == nullptr) return UINT64_MAX;
  Block& block = own_block();
  block.ns += block.poll_ns = std::max(1.02 * block.poll_ns, 20.0);
  leave(Thread::State::running);
  if (*signal > 0) block.ns = std::max(block.ns, signal_arrivals_ns[signal]);
  if (std::exchange(block.last_signal, *signal) != *signal) block.poll_ns = 0;
  return *signal;
}

bool barrier(bool vote) {
  own_block().has_vote = own_block().has_vote || vote;
  leave(Thread::State::at_barrier);
  return own_block().had_vote;
}

void fence(bool has_system_scope) {
  complete_stores(has_system_scope);
  if (threadIdx.x == 0) own_block().ns += fence_ns;
}

std::uint64_t device_ns() {
  Block& block = own_block();
  block.usage.spend(block.ns);
  const auto ns = static_cast<std::uint64_t>(block.ns += block.spin_ns *= 1.01);
  return ns - ns % simulator().timer_step_ns;
}

// A real GPU's are in no order either.
unsigned multiprocessor_id() {
  return gridDim.x - 1 - blockIdx.x;
}

unsigned char* shared_memory() {
  return reinterpret_cast<unsigned char*>(own_block().shared.data());
}

}  // namespace stand_in
