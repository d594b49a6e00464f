// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpgad/hardware/board_metrics.h"

#include <cmath>

namespace sfpga {
namespace {

std::optional<std::int64_t> thousandths(const Result<BoardState> &state, const std::string &name) {
  constexpr double beyond_belief = 1e9;  // A site's program can say anything.
  if (!state || !state->sensors.contains(name)) return std::nullopt;
  const double value = state->sensors.at(name);
  if (std::isnan(value) || std::abs(value) > beyond_belief) return std::nullopt;
  return std::llround(value * 1000);
}

}  // namespace

void BoardMetrics::note_probe(const Result<BoardState> &state) {
  const std::scoped_lock lock(mutex_);
  readings_.temperature_mc = thousandths(state, sensor::temperature);
  readings_.power_mw = thousandths(state, sensor::power);
  if (readings_.power_mw >= 0) meter_.note_power(readings_.power_mw.value_or(0), Clock::now());
  readings_.energy_j = meter_.total_joules();
}

void BoardMetrics::note_load(const Status &loaded, Clock::time_point began) {
  const std::scoped_lock lock(mutex_);
  ++(loaded ? readings_.loads : readings_.failed_loads);
  readings_.load_ms += ms_since(began);
}

BoardReadings BoardMetrics::read() const {
  const std::scoped_lock lock(mutex_);
  return readings_;
}

void BoardMetrics::begin_share(std::uint32_t job, const std::string &unit, bool has_run_unseen) {
  const std::scoped_lock lock(mutex_);
  meter_.begin(job, unit, has_run_unseen, Clock::now());
}

Energies BoardMetrics::end_shares(std::uint32_t job) {
  const std::scoped_lock lock(mutex_);
  return meter_.end(job, Clock::now());
}

bool BoardMetrics::is_reading_due() const {
  const std::scoped_lock lock(mutex_);
  return meter_.is_reading_due(Clock::now());
}

void BoardMetrics::count(std::uint64_t BoardReadings::*counter) {
  const std::scoped_lock lock(mutex_);
  ++(readings_.*counter);
}

}  // namespace sfpga
