// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpgad/job/local_status.h"

namespace sfpga {

using namespace std::chrono_literals;

void LocalStatusSource::add_to(ExtraUpdate &update) {
  update.local = said_ = gather();
  update.channels_in_use = channels_.in_use();
}

Clock::duration LocalStatusSource::take(const Result<NodeRecord> &found) {
  if (!found) return longest_pause;
  const Outages resumed = filtered(found->extra.local.faults, &Outage::is_retry_asked);
  if (!resumed.empty()) recovery_.start({false, transformed(resumed, &Outage::unit)});

  if (found->extra.local != said_) return 2s;
  // Only a look finds that `sfpga resume` has asked for another try.
  return said_.faults.empty() ? longest_pause : 4s;
}

LocalStatus LocalStatusSource::gather() {
  // A quicker cleaning is over before slurmctld could act on it, and would cost two updates a job.
  constexpr Clock::duration slow_cleaning = 2s;
  // This is longer than a region's load takes, unless it hangs.
  constexpr Clock::duration slow_work = 5s;

  LocalStatus status{boards_.faults(), {}, channels_.left_up()};
  const auto now = Clock::now();
  for (LocalBoard &board : boards_) {
    for (const auto &[unit, since] : board.states().cleanings_seen_since(now)) {
      if (now - since >= slow_cleaning) status.cleaning.push_back(unit);
    }
    if (board.shell().has_choices()) status.shells[board.board().name] = board.shell().name();
    // A slow cleaning is listed already.
    if (board.driver().is_working_since(now - slow_work) &&
        board.states().units_cleaning().empty() && region_count(board.board()) > 0)
      status.working.push_back(board.board().name);
  }
  return status;
}

}  // namespace sfpga
