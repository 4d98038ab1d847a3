#pragma once

#include <cstdint>
#include <string>

// openEuler's sdma-dk, loaded at run time so that nothing is needed to build. The layouts are those of its
// mdk_sdma.h.
namespace xferbench {

struct SdmaTask {
  std::uint64_t source = 0;
  std::uint64_t destination = 0;
  std::uint32_t source_process = 0;
  std::uint32_t destination_process = 0;
  std::uint32_t source_stride = 0;
  std::uint32_t destination_stride = 0;
  std::uint32_t strides = 0;
  std::uint32_t bytes = 0;
  std::uint32_t opcode_and_priorities = 0;  // 0 is a plain copy
  void* callback = nullptr;
  void* callback_data = nullptr;
  SdmaTask* next = nullptr;
};
static_assert(sizeof(SdmaTask) == 72);

struct SdmaRequest {
  std::uint16_t id = 0;
  std::uint32_t count = 0;
  std::uint32_t round = 0;
};

// Only the calls for shared channels, as KUPL makes them: a site may leave no exclusive ones.
struct SdmaLibrary {
  int (*nearest_id)() = nullptr;  // to the node of the calling thread
  int (*get_process_id)(int device, std::uint32_t* id) = nullptr;
  int (*pin_umem)(int device, void* start, std::uint32_t bytes, std::uint64_t* cookie) = nullptr;
  int (*unpin_umem)(int device, std::uint64_t cookie) = nullptr;
  void* (*init_chn)(int device, int index) = nullptr;
  int (*deinit_chn)(void* channel) = nullptr;
  int (*query_sqe_num)(void* channel) = nullptr;  // the free entries of its ring; newer versions lack it
  int (*icopy_data)(void* channel, SdmaTask* tasks, std::uint32_t count, SdmaRequest* request) = nullptr;
  int (*iquery_chn)(void* channel, SdmaRequest* request) = nullptr;

  std::string obstacle;  // why it cannot be used; empty if it can
};

const SdmaLibrary& sdma_library();

// What iquery_chn answers while a request is under way. Its name in the header is SDMA_RNDCNT_ERR.
inline constexpr int sdma_under_way = -8;

// A newer icopy_data fails with SDMA_FAILED, SDMA_NULL_POINTER or SDMA_CHANNEL_BUSY, and only the first two
// have numbers that all versions share.
inline bool is_sdma_busy(int code) {
  return code < -2;
}

std::string sdma_error_text(int code);

}  // namespace xferbench
