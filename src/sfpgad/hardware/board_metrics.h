// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps one board's readings.
#pragma once

#include <mutex>

#include "backend/backend.h"
#include "records/node_extra.h"
#include "sfpgad/hardware/energy_meter.h"
#include "util/clock.h"

namespace sfpga {

// The metrics are safe to call from many threads, and take no other lock.
class BoardMetrics {
 public:
  explicit BoardMetrics(unsigned probe_interval_s = 0)
      : meter_(std::chrono::seconds(probe_interval_s)) {}

  // A board that does not answer has no temperature and no power.
  void note_probe(const Result<BoardState> &state);
  void note_load(const Status &loaded, Clock::time_point began);
  void note_skipped_load() { count(&BoardReadings::skipped_loads); }
  void note_failed_cleaning() { count(&BoardReadings::failed_cleanings); }
  void note_fault() { count(&BoardReadings::faults); }

  BoardReadings read() const;

  // These are those of the EnergyMeter.
  void begin_share(std::uint32_t job, const std::string &unit, bool has_run_unseen = false);
  Energies end_shares(std::uint32_t job);
  bool is_reading_due() const;

 private:
  void count(std::uint64_t BoardReadings::*counter);

  mutable std::mutex mutex_;
  BoardReadings readings_;
  EnergyMeter meter_;
};

}  // namespace sfpga
