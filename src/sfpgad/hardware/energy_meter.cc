// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpgad/hardware/energy_meter.h"

#include <cmath>

namespace sfpga {

void EnergyMeter::note_power(std::int64_t milliwatts, Clock::time_point now) {
  advance(now);
  milliwatts_ = milliwatts;
  read_at_ = now;
}

void EnergyMeter::begin(std::uint32_t job, const std::string &unit, bool has_run_unseen,
                        Clock::time_point now) {
  advance(now);
  shares_.try_emplace({job, unit}, Share{now, 0, !has_run_unseen});
}

Energies EnergyMeter::end(std::uint32_t job, Clock::time_point now) {
  advance(now);
  Energies energies;
  for (const auto &[key, share] : shares_) {
    // A sensor that reads nothing but 0 is not connected.
    if (key.first == job && share.is_known && share.mj > 0 && read_at_ >= share.since)
      energies[key.second] = static_cast<std::uint64_t>(std::ceil(share.mj));
  }
  std::erase_if(shares_, [job](const auto &entry) { return entry.first.first == job; });
  return energies;
}

bool EnergyMeter::is_reading_due(Clock::time_point now) const {
  return milliwatts_ && !shares_.empty() && now - read_at_ >= std::chrono::seconds(2);
}

void EnergyMeter::advance(Clock::time_point now) {
  const std::chrono::duration<double> passed = now - std::exchange(counted_until_, now);
  const double mj = passed.count() * static_cast<double>(milliwatts_.value_or(0));
  if (now - read_at_ <= probe_interval_ + longest_gap) total_mj_ += mj;
  for (auto &[key, share] : shares_) {
    share.mj += mj / static_cast<double>(shares_.size());
    if (now - std::max(read_at_, share.since) > longest_gap) share.is_known = false;
  }
}

}  // namespace sfpga
