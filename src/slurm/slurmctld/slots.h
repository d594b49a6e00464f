// SPDX-License-Identifier: GPL-2.0-or-later
// The slots of all pools in slurmctld.
//
// A job carries one of its pool's licences for each slot, so Slurm makes it wait. The licences of
// slots that are offline, withheld or being cleaned are kept from Slurm here.
#pragma once

#include "records/allocation.h"
#include "records/node_report.h"
#include "sched/slot_allocator.h"
#include "slurm/slurmctld/given_up_jobs.h"
#include "slurm/slurmctld/jobs/job_constraints.h"
#include "slurm/slurmctld/node_extra_cache.h"
#include "util/clock.h"

namespace sfpga::slurm {

// Checks all that a request must satisfy wherever the job runs, and gives its pool.
Result<const Pool *> check_slots(const ControllerConfig &config, const SlotRequest &request,
                                 const Designs &designs, const JobConstraints &constraints);

// The caller holds slurmctld's job and node write locks.
class Slots {
 public:
  Slots() = default;
  // Recalls the leases that the nodes' Extra has kept.
  Slots(const ControllerConfig &config, const NodeExtraCache &extras);

  void adopt(const job_record_t &job, const Allocation &allocation);
  // Gives a starting job its slots, or the reason why it has none.
  void give(const ControllerConfig &config, job_record_t &job, Allocation &allocation);
  // Takes a node's report on the job's start.
  void hear(const Allocation &allocation, const NodeReport &report);
  void note_ending(const Allocation &allocation);
  GivenUpJobs &given_up() { return given_up_; }
  // `allocation` is null if Slurm has purged the job.
  void release(const ControllerConfig &config, NodeExtraCache &extras, std::uint32_t job_id,
               const Allocation *allocation);

  // Must be called after each of the above, before the locks are released.
  void reconcile(const ControllerConfig &config, NodeExtraCache &extras);
  // Gives SlotAllocator::out_of_service() as of the last reconcile().
  const std::map<std::string, std::size_t> &out_of_service() const { return out_of_service_; }
  bool is_waiting() const { return is_settling_ || allocator_.is_waiting(); }
  JournalEntries journal_entries(const NodeExtraCache &extras) const;

 private:
  Status try_to_give(const ControllerConfig &config, job_record_t &job, const SlotRequest &request,
                     Allocation &allocation);

  void settle(const ControllerConfig &config, const NodeExtraCache &extras);
  void tell_nodes(const ControllerConfig &config, NodeExtraCache &extras);
  void drop_stale_losses(const ControllerConfig &config, NodeExtraCache &extras);

  SlotAllocator allocator_;
  std::map<std::string, std::size_t> out_of_service_;
  bool is_settling_ = false;
  Clock::time_point settled_at_;
  // Has the last beat of each watcher that has lost something, and when that beat came.
  std::map<std::string, std::pair<std::uint64_t, Clock::time_point>> beats_;
  GivenUpJobs given_up_;
  std::set<std::string> told_nodes_;  // Their Extra has leases or held slots.
};

}  // namespace sfpga::slurm
