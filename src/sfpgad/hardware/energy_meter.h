// SPDX-License-Identifier: GPL-2.0-or-later
// Adds up one board's power over time, and shares that out among the units that jobs hold.
//
// Each reading counts until the next. At any moment the units that are held share the whole board's
// power in equal parts, so the shares add up to what the board has used while it had any job.
#pragma once

#include <map>
#include <optional>

#include "records/job_record.h"
#include "util/clock.h"

namespace sfpga {

// The caller serialises calls, with times that never go back.
class EnergyMeter {
 public:
  // A job's energy is not known if it has run for so long without a reading.
  static constexpr std::chrono::seconds longest_gap{30};

  // `probe_interval` says how far apart the readings of an idle board are.
  explicit EnergyMeter(std::chrono::seconds probe_interval) : probe_interval_(probe_interval) {}

  void note_power(std::int64_t milliwatts, Clock::time_point now);

  // It can be repeated. A job that has run unseen so far takes its share, which is never known.
  void begin(std::uint32_t job, const std::string &unit, bool has_run_unseen,
             Clock::time_point now);
  Energies end(std::uint32_t job, Clock::time_point now);

  // Tells whether a job waits for the next reading.
  bool is_reading_due(Clock::time_point now) const;
  // It leaves the gaps out.
  std::uint64_t total_joules() const { return static_cast<std::uint64_t>(total_mj_ / 1000); }

 private:
  struct Share {
    Clock::time_point since;
    double mj = 0;
    bool is_known = true;
  };

  void advance(Clock::time_point now);

  const std::chrono::seconds probe_interval_;
  std::optional<std::int64_t> milliwatts_;
  Clock::time_point read_at_;
  Clock::time_point counted_until_;
  double total_mj_ = 0;
  std::map<std::pair<std::uint32_t, std::string>, Share> shares_;
};

}  // namespace sfpga
