// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpgad/extra_writer.h"

#include <algorithm>

namespace sfpga {
namespace {

using namespace std::chrono_literals;

// At boot slurmctld, or the configuration that slurmd fetches, may not be there yet.
constexpr Clock::duration pause_after_failure = 10s;
// Each update has slurmctld save its nodes and run its scheduler. So readings that stand still are
// sent only to show that they are still true.
constexpr Clock::duration longest_silence = 5min;

// An update of any node makes backfill give up its cycle, unless the site has bf_continue. So all
// nodes send their readings in the same thirtieth of the interval, by the wall clock.
std::chrono::milliseconds until_next_turn(std::chrono::milliseconds interval) {
  static const std::uint64_t place = fresh_number();
  const auto window = static_cast<std::uint64_t>(interval.count() / 30);
  const std::chrono::milliseconds offset(place % window);
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return interval - (std::chrono::floor<std::chrono::milliseconds>(now) - offset) % interval;
}

// Time and energy grow by themselves, which is no news.
Readings without_growth(Readings readings) {
  readings.time = 0;
  for (ReadingsByBoard *boards : {&readings.boards, &readings.pool_boards}) {
    for (auto &entry : *boards) entry.second.energy_j = 0;
  }
  return readings;
}

}  // namespace

std::jthread ExtraWriter::start(std::vector<ExtraSource *> sources) {
  return std::jthread(
      [this, sources = std::move(sources)](const std::stop_token &stop) { run(sources, stop); });
}

void ExtraWriter::look_now(Clock::duration pause) {
  const std::scoped_lock lock(mutex_);
  pause_ = std::min(pause_, pause);
  ++looks_asked_;
  changed_.notify_all();
}

bool ExtraWriter::flush() {
  look_now();
  std::unique_lock lock(mutex_);
  const std::uint64_t ours = looks_asked_;
  return changed_.wait_for(lock, 5s, [&] { return looks_done_ >= ours; }) && is_heard_;
}

void ExtraWriter::run(const std::vector<ExtraSource *> &sources, const std::stop_token &stop) {
  Clock::time_point next_look;
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested()) {
    const std::uint64_t asked = looks_asked_;
    const bool is_due = Clock::now() >= next_look;
    // This is the one back-off. Each source can only cut it short.
    if (is_due) pause_ = pause_ * 3 / 2;
    bool must_look = is_due || asked > looks_done_;
    lock.unlock();

    Outcome outcome{false, pause_after_failure};
    log_if_thrown([&] {
      for (ExtraSource *source : sources) must_look = source->has_news() || must_look;
      if (must_look) outcome = exchange(sources);
    });

    lock.lock();
    if (must_look) {
      is_heard_ = outcome.is_heard;
      pause_ = std::min(pause_, outcome.longest_pause);
      next_look = Clock::now() + pause_;
    }
    looks_done_ = asked;
    changed_.notify_all();
    Clock::duration sleep = next_look - Clock::now();
    for (const ExtraSource *source : sources) sleep = std::min(sleep, source->until_next_news());
    changed_.wait_for(lock, stop, sleep, [this] { return looks_asked_ > looks_done_; });
  }
}

ExtraWriter::Outcome ExtraWriter::exchange(const std::vector<ExtraSource *> &sources) {
  ExtraUpdate update;
  for (ExtraSource *source : sources) source->add_to(update);
  const Result<NodeRecord> found = exchange_(update);
  errors_.note(found);
  Clock::duration longest = found ? ExtraSource::longest_pause : pause_after_failure;
  for (ExtraSource *source : sources) longest = std::min(longest, source->take(found));
  return {found.has_value(), longest};
}

bool ReadingsSource::has_news() {
  if (interval_ == 0s || Clock::now() < next_turn_) return false;
  next_turn_ = Clock::now() + until_next_turn(interval_);
  Readings now = read_();
  // Most nodes that only reach a pool have no readings.
  if (now == Readings{}) return std::exchange(readings_, {}) != Readings{};
  if (without_growth(now) == without_growth(readings_) && Clock::now() < refresh_at_) return false;
  now.time = time(nullptr);
  readings_ = std::move(now);
  refresh_at_ = Clock::now() + longest_silence;
  return true;
}

Clock::duration ReadingsSource::until_next_news() const {
  return interval_ == 0s ? longest_pause : next_turn_ - Clock::now();
}

}  // namespace sfpga
