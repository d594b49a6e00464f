// SPDX-License-Identifier: GPL-2.0-or-later
// All that we keep in slurmctld. It is derived from the job list and from the nodes' Extra after
// each restart, and the audit does that again each minute. The journal covers what those may lack.
#pragma once

#include <atomic>

#include "slurm/slurmctld/gres/reservations.h"
#include "slurm/slurmctld/jobs/allocations.h"
#include "slurm/slurmctld/jobs/final_records.h"
#include "slurm/slurmctld/jobs/finished_jobs.h"
#include "slurm/slurmctld/jobs/held_jobs.h"
#include "slurm/slurmctld/jobs/launches.h"
#include "slurm/slurmctld/jobs/refusals.h"
#include "slurm/slurmctld/journal.h"
#include "slurm/slurmctld/roll_call.h"
#include "slurm/slurmctld/select/selector.h"
#include "util/clock.h"

namespace sfpga::slurm {

struct ControllerState {
  // slurmctld's node lock guards these.
  NodeExtraCache extras;
  Slots slots;
  HoldReviews hold_reviews;
  PublishedReservations reservations;
  RollCall roll_call;
  Journal journal;

  // slurmctld's job lock guards these.
  ActiveAllocations allocations{extras, slots, journal};
  Launches launches;
  FinishedJobs finished;
  FinalRecords final_records;
  History history;
  BoardWaiters board_waiters;
  LoadWitnesses witnesses;
  std::optional<Selector> selector;
  Clock::time_point next_audit;

  std::atomic<bool> is_in_control = false;
  std::atomic<bool> is_rebuilt = false;
};

ControllerState &state();

// The caller of these holds slurmctld's job and node write locks.

// Derives the state, unless that has been done since the last start or reconfigure. `starting` is a
// job that Slurm has started and that we have yet to place.
void rebuild_once(const job_record_t *starting = nullptr);
// Derives the state again, and logs where it was wrong.
void audit();
// Has the thread run the audit soon.
void ask_for_audit();

// Gives a job of release 0.1 back its own --exclude and its own type. A job that runs or has ended
// needs that too, since it may be requeued. See migration.cc.
void undo_steering(job_record_t &job);

// Starts our one thread (thread.cc) unless it runs already. It is never stopped.
void start_thread();

// Has the thread make a round soon. It may be called under any locks.
void wake_thread();

}  // namespace sfpga::slurm
