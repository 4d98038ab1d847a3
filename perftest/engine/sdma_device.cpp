#include "perftest/engine/sdma_device.hpp"

#include <fcntl.h>
#include <sched.h>

#include <algorithm>
#include <cerrno>
#include <deque>

#include "perftest/engine/kinds.hpp"
#include "perftest/engine/sdma_library.hpp"
#include "utils/error.hpp"
#include "utils/text.hpp"

namespace xferbench {
namespace {

constexpr std::string_view sdma_advice =
    "This engine has not yet run on the hardware: please report this, with the end of dmesg.";

constexpr const char* usual_shared_channels = "16";  // for a container that hides the module's parameters

std::string why_it_cannot_be_opened(const std::string& path, int code) {
  if (code == ENOENT)
    return fmt::format("there is no device {}; it needs a Kunpeng with the sdma_dae module loaded", path);
  return fmt::format("{} cannot be opened ({}); get permission to read and write it", path, errno_text(code));
}

class SdmaChannel final : public DmaChannel {
 public:
  SdmaChannel(void* handle, std::string path, std::uint32_t process)
      : handle_(handle), path_(std::move(path)), process_(process) {}
  SdmaChannel(const SdmaChannel&) = delete;
  SdmaChannel& operator=(const SdmaChannel&) = delete;

  // After an error, copies may still be writing. Each query also clears an error from the shared channel.
  ~SdmaChannel() override {
    for (SdmaRequest& request : requests_) {
      while (library_.iquery_chn(handle_, &request) == sdma_under_way &&
             seconds_since(active_ns_) < dma_timeout_seconds)
        std::this_thread::yield();
    }
    library_.deinit_chn(handle_);
  }

  bool try_start(std::byte* destination, const std::byte* source, std::uint64_t bytes) override {
    static_assert(Descriptor::most_bytes <= UINT32_MAX);
    // An older library would print an error, and answer as it does to any other failure.
    const bool is_older = library_.query_sqe_num != nullptr;
    const auto is_full = [&] { return is_older && library_.query_sqe_num(handle_) == 0; };
    if (is_full()) return false;
    SdmaTask task{.source = reinterpret_cast<std::uintptr_t>(source),
                  .destination = reinterpret_cast<std::uintptr_t>(destination),
                  .source_process = process_,
                  .destination_process = process_,
                  .bytes = static_cast<std::uint32_t>(bytes)};
    SdmaRequest request;
    const int code = library_.icopy_data(handle_, &task, 1, &request);
    if (!is_older && is_sdma_busy(code)) return false;
    if (code != 0 && is_full()) return false;  // another user of the channel was quicker
    if (code != 0) {
      while (!requests_.empty() && collect_oldest()) continue;  // one of these may know the cause
      fail("{} took no copy: {}.\n{}", path_, sdma_error_text(code), sdma_advice);
    }
    requests_.push_back(request);
    active_ns_ = monotonic_ns();
    return true;
  }

  bool collect_oldest() override {
    const int code = library_.iquery_chn(handle_, &requests_.front());
    if (code == sdma_under_way) return false;
    requests_.pop_front();
    if (code != 0) fail("a copy of {} failed: {}.\n{}", path_, sdma_error_text(code), sdma_advice);
    return true;
  }

 private:
  const SdmaLibrary& library_ = sdma_library();
  void* handle_;
  std::string path_;
  std::uint32_t process_;
  std::deque<SdmaRequest> requests_;
  std::uint64_t active_ns_ = 0;
};

}  // namespace

SdmaDevice::SdmaDevice(int number, const std::vector<std::span<std::byte>>& memory)
    : path_(fmt::format("/dev/sdma{}", number)), file_(open(path_.c_str(), O_RDWR | O_CLOEXEC)) {
  if (!file_.is_open()) refuse_for(why_it_cannot_be_opened(path_, errno), "Or use another engine.");
  if (const int code = sdma_library().get_process_id(file_.get(), &process_))
    refuse_for(fmt::format("{} gives this process no id: {}", path_, sdma_error_text(code)), sdma_advice);
  prove();
  for (const std::span<std::byte> span : memory) pin(span);
}

int SdmaDevice::nearest() {
  const int number = sdma_library().nearest_id();
  if (number < 0)
    refuse_for(fmt::format("the driver knows no SDMA device near CPU {}", sched_getcpu()), sdma_advice);
  return number;
}

std::unique_ptr<DmaChannel> SdmaDevice::open_channel(int index) const {
  // Older versions of the library wrap an index round, and newer ones refuse it.
  static const std::uint64_t channels = parse_integer(
      read_system_file("/sys/module/sdma_dae/parameters/share_chns").value_or(usual_shared_channels), 0,
      65536);
  void* handle =
      channels == 0 ? nullptr : sdma_library().init_chn(file_.get(), static_cast<int>(index % channels));
  if (handle == nullptr)
    refuse_for(fmt::format("{} gives no shared channel", path_),
               "Check that /sys/module/sdma_dae/parameters/share_chns is above 0.");
  return std::make_unique<SdmaChannel>(handle, path_, process_);
}

void SdmaDevice::Unpin::operator()(const std::uint64_t* cookie) const {
  sdma_library().unpin_umem(device, *cookie);
  delete cookie;
}

// A size has 32 bits.
void SdmaDevice::pin(std::span<std::byte> memory) {
  for (std::size_t done = 0; done < memory.size(); done += gib) {
    const auto bytes = static_cast<std::uint32_t>(std::min<std::size_t>(memory.size() - done, gib));
    std::uint64_t cookie = 0;
    if (sdma_library().pin_umem(file_.get(), memory.data() + done, bytes, &cookie) != 0)
      refuse_for(fmt::format("{} cannot pin {}", path_, format_size(bytes)),
                 "See dmesg, or lower --arena-size.");
    pins_.emplace_back(new std::uint64_t(cookie), Unpin{file_.get()});
  }
}

// A ragged copy into the middle of a buffer shows a wrong layout of the descriptor before it can do harm.
void SdmaDevice::prove() {
  constexpr std::size_t half = 32 * kib;
  constexpr std::size_t bytes = half / 2 + 37;
  constexpr std::size_t target = half + 4099;
  trial_.resize(2 * half);
  for (std::size_t at = 0; at < half; ++at) trial_[at] = static_cast<std::byte>(1 + at % 251);
  std::vector<std::byte> expected = trial_;
  std::copy_n(&trial_[64], bytes, &expected[target]);
  pin(trial_);
  QueuePair pair(1);
  DeviceDrainer drainer(pair, open_channel(sched_getcpu()));
  pair.try_submit({nullptr, &trial_[target], &trial_[64], bytes});
  try {
    spin_until([&] { return drainer.collect(); });
  } catch (const Error& error) {
    const std::string cause = split(error.what(), '\n').front();
    refuse_for("in a trial, " + cause.substr(0, cause.size() - 1), sdma_advice);
  }
  if (trial_ != expected) refuse_for(fmt::format("a trial copy of {} gave wrong data", path_), sdma_advice);
}

std::string sdma_obstacle() {
  const std::string first = "/dev/sdma0";  // the library asks this one for the nearest
  const FileDescriptor file(open(first.c_str(), O_RDWR | O_CLOEXEC));
  return file.is_open() ? sdma_library().obstacle : why_it_cannot_be_opened(first, errno);
}

}  // namespace xferbench
