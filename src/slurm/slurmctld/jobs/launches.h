// SPDX-License-Identifier: GPL-2.0-or-later
// Carries out the launch of each job as its nodes report on it: the requeue after a fault, salloc's
// prolog, and a batch script that was lost. sched/launch.h has the states and the protocol.
#pragma once

#include <functional>
#include <optional>
#include <set>

#include "records/node_report.h"
#include "sched/launch.h"

#include "slurm/compat/internals.h"

namespace sfpga::slurm {

// The caller of everything here holds slurmctld's job write lock.
class Launches {
 public:
  // Updates the job's allocation and its AdminComment. `tries_elsewhere` is asked before a job
  // whose design was refused is requeued.
  void take_report(job_record_t &job, const NodeReport &report,
                   const std::function<bool()> &tries_elsewhere);
  // Runs for each job after a restart and at each audit, and for a job that is to be requeued.
  void review(job_record_t &job);

  // The thread does what the jobs' states call for.
  bool has_work() const { return !due_.empty(); }
  void do_work();

  // Has the schedulers woken then, if the job still waits. Tells whether that is new.
  bool retry_at(time_t when, const job_record_t &job) {
    return deadlines_.emplace(when, job.job_id).second;
  }
  std::optional<time_t> next_deadline() const;
  // Tells whether a job that a fault has requeued may now start.
  bool meet_deadlines();

 private:
  void take_outcome(job_record_t &job, const NodeReport &report,
                    const std::function<bool()> &tries_elsewhere);

  void advance(job_record_t &job, LaunchEvent event);

  std::set<std::uint32_t> due_;  // These jobs are in a state that has work.
  // At each of these times a job's prolog runs out, its deferred --signal is allowed, or its begin
  // time passes, which wakes no scheduler.
  std::set<std::pair<time_t, std::uint32_t>> deadlines_;
};

// Gives the components of a heterogeneous job, and any other job by itself.
std::vector<job_record_t *> all_components_of(job_record_t &job);
// Gives those of all_components_of() that have an allocation.
std::vector<job_record_t *> components_of(job_record_t &job);

// Tells whether it is a batch job that allows a requeue. The first component decides for all.
bool may_be_requeued(job_record_t &job);
// Has a starting job requeued if it may be. `why` is a fault or a misfit.
void ask_for_requeue(job_record_t &job, LaunchEvent why);
// Gives how many of its requeues for faults the job has used up.
std::uint64_t faults_met_by(job_record_t &job);

// Shows srun or salloc the error in the job's record.
void tell_client(job_record_t &job);

// Must be called when a job ends. Slurm sends no kill to a job that it takes to be in its prolog.
void end_prolog(job_record_t &job);

// The rest keep the wait for hardware out of a job's time limit. See time_limit.cc.

// Moves the job's end by the time since its start, or since the last call.
void give_time_back(job_record_t &job);

// Defers the signal of --signal, which would find a job that cannot have set its handler yet.
void defer_warning(job_record_t &job);
void allow_warning(job_record_t &job);

}  // namespace sfpga::slurm
