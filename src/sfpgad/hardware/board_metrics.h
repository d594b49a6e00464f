// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps one board's readings.
#pragma once

#include <mutex>

#include "backend/backend.h"
#include "records/node_extra.h"
#include "util/clock.h"

namespace sfpga {

// The metrics are safe to call from many threads, and take no other lock.
class BoardMetrics {
 public:
  // A board that does not answer has no temperature and no power.
  void note_probe(const Result<BoardState> &state);
  void note_load(const Status &loaded, Clock::time_point began);
  void note_skipped_load() { count(&BoardReadings::skipped_loads); }
  void note_failed_cleaning() { count(&BoardReadings::failed_cleanings); }
  void note_fault() { count(&BoardReadings::faults); }

  BoardReadings read() const;

 private:
  void count(std::uint64_t BoardReadings::*counter);

  mutable std::mutex mutex_;
  BoardReadings readings_;
};

}  // namespace sfpga
