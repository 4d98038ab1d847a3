#pragma once

#include <string>
#include <vector>

#include "perftest/record/record.hpp"

namespace xferbench {

// What a survey or a matrix has measured of each GPU, by what it means.

struct GpuRate {
  int gpu = 0;
  int other = 0;  // the peer that the bytes go to, the node, or the number of a piece or a multiprocessor
  bool leaves = true;  // whether they leave the GPU, over a host link
  Figure rate;         // in GB/s; for a multiprocessor, as a share of the median of its GPU
  std::vector<const RecordedPoint*> points;
  bool is_slow = false;
};

struct GpuFigures {
  std::vector<int> asked;  // the GPUs that it has points for
  std::vector<GpuRate> reads;
  std::vector<GpuRate> copies;
  std::vector<GpuRate> pieces;
  std::vector<GpuRate> multiprocessors;
  std::vector<GpuRate> host_links;  // each direction to the node at which it does best
  std::vector<GpuRate> peer_links;
  bool by_copy_engines = true;  // those two

  [[nodiscard]] std::vector<const RecordedPoint*> slow_points() const;
};

// Of those points that were measured, which must all be of one engine and one size unless they are a
// survey's.
GpuFigures gpu_figures_of(const std::vector<const RecordedPoint*>& points, const Machine& machine);
GpuFigures gpu_figures_of(const Record& record, const Machine& machine);

// "GPU 3", or "GPUs 0-3,6".
std::string gpus_text(const std::vector<int>& gpus);

}  // namespace xferbench
