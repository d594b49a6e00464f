// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpgad/meter_reader.h"

#include "process/message.h"
#include "protocol/client.h"
#include "records/slot_lease.h"
#include "sfpgad/log.h"

namespace sfpga {
namespace {

using namespace std::chrono_literals;

// Each update has slurmctld save its nodes and run its scheduler. So readings that stand still are
// sent only to show that they are still true.
constexpr Clock::duration longest_silence = 5min;
// At boot slurmctld, or the configuration that slurmd fetches, may not be there yet.
constexpr std::chrono::seconds retry = 10s;

// An update of any node makes backfill give up its cycle, unless the site has bf_continue. So all
// nodes send theirs in the same thirtieth of the interval, by the wall clock.
std::chrono::milliseconds until_next_turn(std::chrono::milliseconds interval) {
  static const std::uint64_t place = fresh_number();
  const auto window = static_cast<std::uint64_t>(interval.count() / 30);
  const std::chrono::milliseconds offset(place % window);
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return interval - (std::chrono::floor<std::chrono::milliseconds>(now) - offset) % interval;
}

class MeterReader {
 public:
  MeterReader(std::function<Readings()> read, std::function<Status(const Readings &)> publish)
      : read_(std::move(read)), publish_(std::move(publish)) {}

  void run(std::chrono::seconds interval, const std::stop_token &stop) {
    for (;;) {
      bool is_known = false;
      log_if_thrown([&] { is_known = interval == 0s ? send({}) : send_news(); });
      if (is_known && interval == 0s) return;
      const bool is_soon = is_known || (interval > 0s && interval < retry);
      if (!pause_for(is_soon ? until_next_turn(interval) : retry, stop)) return;
    }
  }

 private:
  bool send_news() {
    const Readings readings = read_();
    if (readings == sent_ && Clock::now() < refresh_at_) return true;
    // So it is on most nodes that only reach a pool.
    const bool has_none = readings == Readings{};
    if (!send({has_none ? 0 : time(nullptr), readings.boards, readings.pool_boards})) return false;
    sent_ = readings;
    refresh_at_ = has_none ? Clock::time_point::max() : Clock::now() + longest_silence;
    return true;
  }

  bool send(const Readings &readings) {
    const Status sent = publish_(readings);
    errors_.note(sent);
    return sent.has_value();
  }

  const std::function<Readings()> read_;
  const std::function<Status(const Readings &)> publish_;
  Readings sent_;
  Clock::time_point refresh_at_;
  ErrorLog errors_{"cannot tell slurmctld of the boards' readings"};
};

}  // namespace

std::jthread keep_publishing(std::chrono::seconds interval, std::function<Readings()> read,
                             std::function<Status(const Readings &)> publish) {
  return std::jthread([interval, read = std::move(read),
                       publish = std::move(publish)](const std::stop_token &stop) {
    MeterReader(read, publish).run(interval, stop);
  });
}

}  // namespace sfpga
