// SPDX-License-Identifier: GPL-2.0-or-later
// Slurm cannot end a job on a node that is down, nor one that it has forgotten. A node that is only
// silent looks like one that has crashed, so such a job may live on and reach its slots.
//
// The job is therefore listed in the node's Extra, which has sfpgad cut it off. Its slots are
// withheld until sfpgad says that it has, the node is powered down, or an administrator frees them.
#pragma once

#include "records/journal.h"
#include "sched/slot_allocator.h"
#include "slurm/slurmctld/node_extra_cache.h"

namespace sfpga::slurm {

// The caller holds slurmctld's job and node write locks.
class GivenUpJobs {
 public:
  GivenUpJobs() = default;
  // Recalls those that the nodes' Extra has kept.
  GivenUpJobs(const ControllerConfig &config, const NodeExtraCache &extras);

  void add(const ControllerConfig &config, NodeExtraCache &extras, const std::string &node,
           const JobRun &job, const Strings &slots);
  // From now on the job is given up on each of its nodes that is down.
  void note_ending(const Allocation &allocation);
  // Slurm waits for the job no longer, so it is given up on the nodes that do not respond too.
  void note_end(const ControllerConfig &config, NodeExtraCache &extras, std::uint32_t job_id);

  // Looks at the nodes anew, and gives the slots that are to be withheld.
  WithheldSlots review(const ControllerConfig &config, NodeExtraCache &extras);
  JournalEntries journal_entries(const NodeExtraCache &extras) const;

 private:
  struct EndingJob {
    JobRun job;
    Strings nodes;
    Strings slots;
  };

  std::map<std::uint32_t, EndingJob> ending_;
  std::set<std::string> nodes_;  // Their Extra lists a job.
};

}  // namespace sfpga::slurm
