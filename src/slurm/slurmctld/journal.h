// SPDX-License-Identifier: GPL-2.0-or-later
// Slurm saves a job seconds after it has started it, and a node's Extra apart from the jobs. So
// each channel and each use or cleaning of slots is first written to a file in StateSaveLocation.
// After a kill, that stands in for the nodes that do not answer.
#pragma once

#include "records/journal.h"
#include "slurm/slurmctld/slots.h"
#include "util/clock.h"

namespace sfpga::slurm {

class ActiveAllocations;

// The caller holds slurmctld's node write lock, and for recall() and trim() its job lock too.
class Journal {
 public:
  // Reads what the last slurmctld has left, if that was killed.
  void open(bool was_killed);
  void add(const JournalEntry &entry);
  // Slurm may save the end of a job, and not the failure of a node that has brought it about.
  void note_ending(const Allocation &allocation);
  // Until the next trim a kill would withhold that channel again, so the trim is not put off.
  void note_freed_channel() { next_trim_ = {}; }

  // Withholds again what was withheld, and gives up the cleanings and the jobs that Slurm has
  // forgotten or ended.
  void recall(const ControllerConfig &config, NodeExtraCache &extras, Slots &slots);
  // Tells whether a forgotten job may still have the channel. That lasts until settle().
  bool doubts(Channel channel) const {
    return contains(forgotten_, channel, &JournalEntry::channel);
  }
  // Withholds the forgotten jobs' channels on the nodes that have not ended those jobs.
  void settle(const ControllerConfig &config, NodeExtraCache &extras,
              const std::set<std::string> &answered);

  // Drops what is over, unless it has just done so.
  void trim(const ActiveAllocations &allocations, const NodeExtraCache &extras, const Slots &slots);
  // Tells when trim() should be called again, although nothing else happens.
  std::optional<Clock::time_point> trim_due() const;

 private:
  JournalEntries forgotten_;
  std::optional<std::string> trimmed_;  // This is the file's text, until something is added.
  Clock::time_point next_trim_;
  bool is_trim_put_off_ = false;
};

}  // namespace sfpga::slurm
