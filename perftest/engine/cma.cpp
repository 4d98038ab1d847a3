#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>

#include "perftest/engine/copying_context.hpp"

namespace xferbench {
namespace {

struct SystemCall {
  decltype(&process_vm_writev) function;
  const char* name;

  // Returns 0 or an errno. One call may move less than it is asked to.
  [[nodiscard]] int move(int process, std::byte* local, std::byte* remote, std::uint64_t bytes) const {
    for (std::uint64_t done = 0; done < bytes;) {
      const iovec here{local + done, bytes - done};
      const iovec there{remote + done, bytes - done};
      const ssize_t moved = function(process, &here, 1, &there, 1, 0);
      if (moved <= 0) return moved == 0 ? EFAULT : errno;
      done += static_cast<std::uint64_t>(moved);
    }
    return 0;
  }
};

constexpr SystemCall write_call{process_vm_writev, "process_vm_writev"};
constexpr SystemCall read_call{process_vm_readv, "process_vm_readv"};

// Signals are stores to shared memory, as in MPI libraries: the system call may write a word by bytes.
class CmaContext final : public CopyingContext<CmaContext> {
 public:
  explicit CmaContext(const EngineSetup& setup) : CopyingContext(setup) {}

  void put_nbi(const PeerTransfers& transfers) override { move(write_call, Arena::destination, transfers); }
  void get_nbi(const PeerTransfers& transfers) override { move(read_call, Arena::source, transfers); }

 private:
  void move(const SystemCall& call, Arena arena, const PeerTransfers& transfers) const {
    const SharedArenas::Address peer = arenas_.address(transfers.pe, arena);
    for (std::uint64_t index = 0; index < transfers.count; ++index) {
      const std::uint64_t step = index * transfers.stride_bytes;
      if (const int code = call.move(peer.process, transfers.local + step,
                                     peer.start + transfers.remote_offset + step, transfers.size_bytes)) {
        fail("{} on PE {} failed: {}.", call.name, transfers.pe, errno_text(code));
      }
    }
  }
};

}  // namespace

std::unique_ptr<Engine> make_cma_engine(const EngineSetup& setup) {
  // A process may always reach itself, so only a peer shows whether ptrace rules are in the way.
  for (const int pe : setup.heap.shared->neighbours()) {
    if (!setup.heap.shared->shares_pid_namespace(pe))
      refuse_for(fmt::format("the cma engine cannot name PE {}, which is in another PID namespace", pe),
                 "Use --engine direct.");
    const SharedArenas::Address peer = setup.heap.shared->address(pe, Arena::signals);
    std::byte probe{};
    if (const int code = read_call.move(peer.process, &probe, peer.start, 1)) {
      refuse_for(
          fmt::format("the cma engine may not reach PE {} ({}: {})", pe, read_call.name, errno_text(code)),
          "It needs kernel.yama.ptrace_scope at 0 or 1, and the PEs in one user namespace. Use --engine "
          "direct.");
    }
  }
  return engine_of_contexts<CmaContext>(setup);
}

std::string cma_obstacle() {
  for (const SystemCall& call : {write_call, read_call}) {
    std::byte here{};
    std::byte there{};
    if (const int code = call.move(getpid(), &here, &there, 1)) {
      return fmt::format("{} is denied here ({}); a container needs --cap-add SYS_PTRACE", call.name,
                         errno_text(code));
    }
  }
  return "";
}

}  // namespace xferbench
