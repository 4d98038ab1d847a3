#include "perftest/commands/survey/channel_check.hpp"

#include <fmt/format.h>

#include "utils/text.hpp"

namespace xferbench {

std::string filled_channels(const DimmPeak& dimms) {
  return fmt::format("{} of {} channels are filled", dimms.channels, dimms.channels_possible);
}

Check check_channels(const DimmPeak& dimms, const Machine& /*machine*/) {
  if (!dimms.uneven.empty())
    return {
        "Channels", dimms.uneven, true, {{"channels", dimms.uneven, "fill all sockets and channels alike"}}};
  if (dimms.channels == 0)
    return {"Channels",
            first_filled({dimms.why_unknown, "the DIMMs are unknown; give them with --dmidecode"}), false};
  return {"Channels", dimms.channels_possible == 0 ? count_of(dimms.channels, "channel") + " are filled alike"
                                                   : filled_channels(dimms) + ", all alike"};
}

}  // namespace xferbench
