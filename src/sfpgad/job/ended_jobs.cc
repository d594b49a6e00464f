// SPDX-License-Identifier: GPL-2.0-or-later
#include "sfpgad/job/ended_jobs.h"

namespace sfpga {

void EndedJobs::note_loads(const EndedJob &loads, bool has_ended) {
  if (!is_on_) return;
  const std::scoped_lock lock(mutex_);
  Entry &entry = entry_of(loads.job);
  EndedJob &known = entry.figures;
  if (!loads.loaded.empty())
    std::tie(known.loaded, known.load_ms) = std::tie(loads.loaded, loads.load_ms);
  std::tie(known.later_loads, known.later_ms) = std::tie(loads.later_loads, loads.later_ms);
  if (has_ended || entry.stage != Stage::running) entry.stage = Stage::ended;
}

void EndedJobs::note_end(const JobRun &job, const Energies &energy_mj) {
  if (!is_on_) return;
  const std::scoped_lock lock(mutex_);
  Entry &entry = entry_of(job);
  entry.figures.energy_mj = energy_mj;
  entry.stage = Stage::ended;
  if (entry.figures == EndedJob{job}) entries_.erase(job);
}

bool EndedJobs::has_news() {
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(entries_,
                             [](auto &entry) { return entry.second.stage == Stage::ended; });
}

void EndedJobs::add_to(ExtraUpdate &update) {
  // To take an entry back is not worth a write of its own.
  const bool writes_anyway =
      std::exchange(readings_time_, update.readings.time) != update.readings.time || has_news();
  const std::scoped_lock lock(mutex_);
  std::erase_if(entries_, [&](const auto &keyed) {
    const Entry &entry = keyed.second;
    return (entry.stage == Stage::taken && writes_anyway) ||
           (entry.stage == Stage::sent && Clock::now() > entry.changed + time_to_tell_of_an_end);
  });
  for (auto &[key, entry] : entries_) {
    if (entry.stage == Stage::running) continue;
    if (entry.stage == Stage::ended) entry.stage = Stage::sent;
    update.readings.ended.push_back(entry.figures);
  }
}

Clock::duration EndedJobs::take(const Result<NodeRecord> &found) {
  const std::scoped_lock lock(mutex_);
  Clock::duration pause = longest_pause;
  for (auto &[key, entry] : entries_) {
    if (entry.stage != Stage::sent) continue;
    if (found && !found->extra.freed && contains(found->extra.readings.ended, entry.figures)) {
      entry.stage = Stage::taken;
    } else {
      pause = std::chrono::seconds(20);  // Another writer may undo ours.
    }
  }
  return pause;
}

EndedJobs::Entry &EndedJobs::entry_of(const JobRun &job) {
  Entry &entry = entries_[job];
  entry.figures.job = job;
  entry.changed = Clock::now();
  return entry;
}

}  // namespace sfpga
