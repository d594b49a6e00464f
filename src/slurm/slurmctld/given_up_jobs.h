// SPDX-License-Identifier: GPL-2.0-or-later
// Slurm cannot end a job on a node that is down, nor one that it has forgotten. A node that is only
// silent looks like one that has crashed, so such a job may live on and reach its slots.
//
// The job is therefore listed in the node's Extra, which has sfpgad cut it off. Its slots are
// withheld until sfpgad says that it has, the node is powered down, or an administrator frees them.
// So is a slot that a node was allowed to clean when slurmctld was killed.
#pragma once

#include "records/journal.h"
#include "sched/slot_allocator.h"
#include "slurm/slurmctld/node_extra_cache.h"

namespace sfpga::slurm {

// Tells whether Slurm still waits for the node to end the job, as it does not if that was down.
bool is_completing_on(const job_record_t *job, const std::string &name);

// The caller holds slurmctld's job and node write locks.
class GivenUpJobs {
 public:
  GivenUpJobs() = default;
  // Recalls those that the nodes' Extra has kept.
  GivenUpJobs(const ControllerConfig &config, const NodeExtraCache &extras);

  void add(const ControllerConfig &config, NodeExtraCache &extras, const std::string &node,
           const JobRun &job, const Strings &slots);
  // From now on the job is given up on each node that is silent as Slurm stops waiting for it.
  void note_ending(const Allocation &allocation);
  // Slurm waits for none of the job's nodes any more.
  void note_end(const ControllerConfig &config, NodeExtraCache &extras, std::uint32_t job_id);

  // Looks at the nodes anew, and gives the slots that are to be withheld.
  WithheldSlots review(const ControllerConfig &config, NodeExtraCache &extras);
  JournalEntries journal_entries(const NodeExtraCache &extras) const;

 private:
  // What the last look at a node has found. With `done`, the job has ended or is given up there.
  enum class Seen { responding, silent, done };

  struct EndingJob {
    JobRun job;
    Strings slots;
    std::map<std::string, Seen> nodes = {};
  };

  void follow(const ControllerConfig &config, NodeExtraCache &extras, EndingJob &ending,
              const job_record_t *job);

  std::map<std::uint32_t, EndingJob> ending_;
  std::set<std::string> nodes_;  // Their Extra lists a job.
};

}  // namespace sfpga::slurm
