// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpgad/extra_writer.h"

#include "sfpgad/log.h"

namespace sfpga {
namespace {

using namespace std::chrono_literals;

// A quicker cleaning is over before slurmctld could act on it, and would cost two updates a job.
constexpr Clock::duration slow_cleaning = 2s;
// Longer than a region's load takes, unless it hangs.
constexpr Clock::duration slow_work = 5s;
// Another writer can undo ours, so we look again: soon, and then ever more seldom.
constexpr Clock::duration first_check = 2s;
constexpr Clock::duration last_check = 5min;
// This is how `sfpga resume` reaches the node.
constexpr Clock::duration last_check_with_faults = 4s;

}  // namespace

void ExtraWriter::start() {
  thread_ = std::jthread([this](const std::stop_token &stop) { run(stop); });
}

bool ExtraWriter::flush() {
  std::unique_lock lock(mutex_);
  const std::uint64_t ours = ++flushes_asked_;
  changed_.notify_all();
  return changed_.wait_for(lock, 5s, [&] { return flushes_done_ >= ours; }) && is_heard_;
}

Outages ExtraWriter::faults() {
  Outages all;
  for (LocalBoard &board : boards_) append(all, board.health().faults());
  return all;
}

void ExtraWriter::run(const std::stop_token &stop) {
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested()) {
    const std::uint64_t asked = flushes_asked_;
    const bool is_asked = asked > flushes_done_;
    lock.unlock();
    log_if_thrown([&] {
      const LocalStatus status = gather();
      if (is_asked || status != sent_ || Clock::now() >= next_check_) publish(status);
    });
    lock.lock();
    flushes_done_ = asked;
    changed_.notify_all();
    changed_.wait_for(lock, stop, 500ms, [this] { return flushes_asked_ > flushes_done_; });
  }
}

LocalStatus ExtraWriter::gather() {
  LocalStatus status{faults(), {}, channels_.left_up()};
  const auto now = Clock::now();
  for (LocalBoard &board : boards_) {
    for (const auto &[unit, since] : board.states().cleanings_seen_since(now)) {
      if (now - since >= slow_cleaning) status.cleaning.push_back(unit);
    }
    // A slow cleaning is listed already.
    if (board.driver().is_working_since(now - slow_work) &&
        board.states().units_cleaning().empty() && region_count(board.board()) > 0)
      status.working.push_back(board.board().name);
  }
  return status;
}

void ExtraWriter::publish(const LocalStatus &status) {
  const Result<LocalStatus> found = exchange_(status, channels_.in_use());
  errors_.note(found);
  is_heard_ = found.has_value();
  sent_ = status;
  const Clock::duration longest = !found                  ? 10s
                                  : status.faults.empty() ? last_check
                                                          : last_check_with_faults;
  check_interval_ = found && *found != status
                        ? first_check
                        : std::clamp(check_interval_ * 2, first_check, longest);
  next_check_ = Clock::now() + check_interval_;
  if (!found) return;
  Strings resumed;
  for (const Outage &fault : found->faults) {
    if (fault.is_retry_asked) resumed.push_back(fault.unit);
  }
  if (!resumed.empty()) on_retry_(resumed);
}

}  // namespace sfpga
