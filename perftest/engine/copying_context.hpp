#pragma once

#include "perftest/engine/copier.hpp"
#include "perftest/engine/timed_context.hpp"

namespace xferbench {

// A context whose own core has made each copy by the time that put_nbi() or get_nbi() returns, so that only
// its stores are left to order and to wait for.
template <class Concrete>
class CopyingContext : public TimedContext<Concrete> {
 public:
  explicit CopyingContext(const EngineSetup& setup)
      : TimedContext<Concrete>(setup), arenas_(*setup.heap.shared) {}

  void put_signal_nbi(const PeerTransfers& transfers, Signal signal) final {
    if (transfers.size_bytes > 0) static_cast<Concrete&>(*this).put_nbi(transfers);
    raise_signal(arenas_.signal_word(transfers.pe, signal.word), signal.value);
  }

  void fence() final { order_stores(); }
  void quiet() final { full_fence(); }
  bool test(Signal signal) final { return read_signal(arenas_.own_signal_word(signal.word)) >= signal.value; }

 protected:
  const SharedArenas& arenas_;
};

}  // namespace xferbench
