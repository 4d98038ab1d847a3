// The kernels that link a ring of lines, and time one thread's dependent loads round it.

#include "kernels/gpu/checks.cu"
#include "kernels/gpu/words.cu"

namespace xferbench {
namespace {

__device__ uint64_t word_at(const GpuRing& ring, uint64_t position) {
  return ring.order.slot_at(position) * (gpu_line_bytes / 8);
}

__device__ uint64_t follow(const GpuRing& ring, uint64_t word, uint64_t loads) {
#pragma unroll 16
  for (; loads > 0; --loads) word = __ldca(ring.words + word);
  return word;
}

}  // namespace

extern "C" __global__ void link_ring(const GpuRing ring) {
  for_each_item(ring.lines, [&](uint64_t position) {
    ring.words[word_at(ring, position)] = word_at(ring, position + 1);
  });
}

// The laps go in the ring's order, so they leave in the caches what a long chase would.
extern "C" __global__ void chase_ring(const GpuChase chase) {
  const GpuRing& ring = chase.ring;
  unsigned long long right_links = 0;
  for_each_item(chase.laps * ring.lines, [&](uint64_t item) {
    const uint64_t position = chase.position + item;
    right_links += __ldca(ring.words + word_at(ring, position)) == word_at(ring, position + 1) ? 1 : 0;
  });
  atomicAdd(&chase.result->right_links, right_links);
  __syncthreads();
  if (blockIdx.x != 0 || threadIdx.x != 0) return;
  // Storing where it has come to makes the thread wait for its last load, before it reads the clock.
  volatile uint64_t& end_word = chase.result->end_word;
  const uint64_t word = follow(ring, word_at(ring, chase.position), chase.untimed_loads);
  end_word = word;
  const uint64_t begin = device_ns();
  end_word = follow(ring, word, chase.loads);
  chase.result->ns = device_ns() - begin;
}

}  // namespace xferbench
