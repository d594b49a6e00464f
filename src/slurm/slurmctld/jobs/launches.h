// SPDX-License-Identifier: GPL-2.0-or-later
// The time from a job's start until its units are ready, as its nodes report it.
//
// Tasks wait on their node. But salloc runs its command on the login node, so for it the job
// counts as having a prolog running until every node is ready, or until that is overdue.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>

#include "records/job_record.h"
#include "slurm/slurmctld/gres/job_gres.h"

#include "slurm/compat/internals.h"

namespace sfpga::slurm {

// The caller holds slurmctld's job write lock.
class Launches {
 public:
  // Updates the job's allocation and its AdminComment. `tries_elsewhere` is asked before a job
  // whose design was refused is requeued.
  void take_report(job_record_t &job, const NodeReport &report,
                   const std::function<bool()> &tries_elsewhere);
  // For each job after a restart and at each audit, and for one that is to be put back.
  void review(job_record_t &job);

  // What a report calls for, but cannot be done inside the update that brought it.
  bool has_errands() const { return !errands_.empty(); }
  void run_errands();

  std::optional<time_t> next_deadline() const;
  // True if a job that a fault has requeued may now start.
  bool meet_deadlines();

 private:
  void take_outcome(job_record_t &job, const NodeReport &report,
                    const std::function<bool()> &tries_elsewhere);

  enum class DeferredAction { tell_client, end_job, launch_script, requeue };

  std::map<std::uint32_t, std::pair<JobRun, DeferredAction>> errands_;
  // For each of these jobs a client's hold or a warning's runs out, or a begin time passes, which
  // wakes no scheduler.
  std::set<std::pair<time_t, std::uint32_t>> deadlines_;
};

// For a plain job, itself.
std::vector<job_record_t *> all_components_of(job_record_t &job);
// Those that have an allocation. For a plain job, itself.
std::vector<job_record_t *> components_of(job_record_t &job);

// By its own choice and its kind. A heterogeneous job goes by its first component.
bool may_be_requeued(job_record_t &job);
// How many of its requeues for faults it has used up.
std::uint64_t faults_met_by(job_record_t &job);

// For a fault, or for a refusal.
bool was_requeued_by_us(job_record_t &job);

// Shows srun or salloc the error in the job's record.
void tell_client(job_record_t &job);

// Must be called when a job ends. Slurm sends no kill to a job that it takes to be in its prolog.
void end_prolog(job_record_t &job);

// The caller of these holds slurmctld's job write lock.

// Moves the job's end by the time since its start, or since the last call.
void give_time_back(job_record_t &job);

// The signal of --signal would find a job that cannot have set its handler yet.
void defer_warning(job_record_t &job);
void allow_warning(job_record_t &job);

}  // namespace sfpga::slurm
