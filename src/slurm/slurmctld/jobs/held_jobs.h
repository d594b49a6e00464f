// SPDX-License-Identifier: GPL-2.0-or-later
// Holds the waiting jobs that cannot start as things are, and releases them when they can.
//
// Before 25.11 no plugin can refuse a start, so a job that could only fail is held instead. And one
// that needs a unit or a slot that is out of service would hold up the queue: to Slurm it only
// waits for resources.
#pragma once

#include <atomic>
#include <chrono>
#include <limits>
#include <map>

#include "slurm/slurmctld/gres/demands.h"
#include "slurm/slurmctld/jobs/job_constraints.h"
#include "slurm/slurmctld/node_extra_cache.h"
#include "slurm/slurmctld/slots.h"

namespace sfpga::slurm {

// One pass over the jobs, under slurmctld's job and node write locks.
class HeldJobs {
 public:
  HeldJobs(const ControllerConfig &config, const NodeExtraCache &extras, const Slots &slots)
      : config_(config), extras_(extras), slots_(slots), demands_(config) {}

  // Holds or releases a pending job. `gres` is empty for a job that asks for no units.
  void review(job_record_t &job, const std::optional<JobGres> &gres);
  // Reviews all pending jobs that were submitted or requeued since then.
  void review_since(time_t since);

 private:
  std::string problem_of(const job_record_t &job, const std::optional<JobGres> &gres);
  std::string problem_of(const SlotRequest &request);
  std::string lack_of_select(const job_record_t &job, Demand *demand);
  std::string shortage_of(const job_record_t &job, Demand &demand);
  std::string shortage_of(const SlotRequest &request) const;
  std::string find_shortage(const JobConstraints &constraints, Demand &demand);

  const ControllerConfig &config_;
  const NodeExtraCache &extras_;
  const Slots &slots_;
  // These are caches, since most jobs ask for the same as some other job.
  Demands demands_;
  std::map<Strings, std::string> lacks_;
  std::map<Strings, std::string> shortages_;
  std::map<std::string, std::string> pool_problems_;
};

// Knows when the waiting jobs are to be reviewed again, between two audits.
class HoldReviews {
 public:
  // These two may be called under any locks, for an FPGA job that has been submitted or changed.
  // The second is for one that we hold. The job's submit time is not before `submitted`.
  void note_waiting(time_t submitted);
  void note_held_job_changes(time_t submitted);

  // The caller of these holds slurmctld's node lock, for writing in the second.
  bool is_due(const ControllerConfig &config, const NodeExtraCache &extras,
              const Slots &slots) const;
  // Gives the submit time of the oldest job that needs the review.
  time_t begin();

 private:
  static constexpr time_t never = std::numeric_limits<time_t>::max();

  bool has_new_constraints() const;

  std::atomic<time_t> oldest_unreviewed_ = never;
  std::atomic<bool> is_hold_in_doubt_ = false;
  std::chrono::steady_clock::time_point last_review_;
  time_t constraints_read_at_ = 0;
  std::size_t features_ = 0;
};

// Runs before Slurm applies an update to a pending job. Refuses to release a job that cannot start.
Status make_way_for_update(const ControllerConfig &config, job_record_t &job,
                           const job_desc_msg_t &update);

}  // namespace sfpga::slurm
