// SPDX-License-Identifier: GPL-2.0-or-later
// A job's launch: the time from its start until its units are ready on all its nodes.
//
// Who writes what:
// - slurmctld gives the job an Allocation, which Slurm saves and sends to each node.
// - Each node's extern step has sfpgad prepare the units, and sends NodeReports: `begun` if salloc
//   waits, `waiting` after 2 s and then every 15 s, and `prepared` with the outcome. It leaves that
//   out if it has neither waited nor failed, unless Allocation::is_reported().
// - slurmctld alone writes the JobRecord in the job's AdminComment, whose `is_requeued` mirrors the
//   state here. If the job has several nodes, they poll it until none is `preparing`.
//
// Some work cannot be done inside the update that brought a report, so slurmctld's thread does it:
//
//   started                 It does nothing.
//   script_in_doubt         It does nothing. The last slurmctld may have taken the batch script's
//                           launch with it. A node that misses the script for 15 s says so.
//   script_lost             It launches the script again.
//   script_gone             It ends the job as after a node's failure, which requeues it. Slurm
//                           does that for a batch step that has died or never came, but only where
//                           no extern step makes the job look alive.
//   requeuing               It requeues the job, whose nodes or request will not do.
//   requeuing_after_fault   It does the same, with requeue_delay_s() for Slurm's two minutes.
//   failing                 It shows the error to srun or salloc, for which no task of ours fails.
//   ending                  It ends the job as failed, a round later, when that has been printed.
//
// salloc runs its command on the login node, where no task can wait. So its job counts as being in
// a prolog until every node is ready, or until Allocation::client_held_until.
//
// What a failure causes:
// - A mistake of the job's fails its tasks, with the cause in their output.
// - A fault of a node requeues a batch job, at most three times. A refused load, or a lack of a
//   channel or of slots, can requeue it too, and does not count. Meanwhile its nodes keep the tasks
//   waiting for up to 120 s, because a task that failed would end the job for good.
// - An extern step that dies before its units are ready is a fault of its node. The batch step
//   reports that for its own node. Another node is found out by its silence.
// - A `prepared` report is sent again within 15 s if it could not be delivered, or if slurmctld was
//   killed and other nodes or a requeue wait for it.
#pragma once

#include <cstdint>
#include <optional>

#include "records/allocation.h"

namespace sfpga {

enum class LaunchEvent {
  restart,    // This slurmctld has taken the job over from another.
  no_script,  // A node has missed the batch script.
  script_launched,
  script_given_up,
  misfit,  // The job cannot run where Slurm has started it, and may be requeued.
  fault,   // Hardware has failed the job, and it may be requeued.
  requeue_refused,
  unseen_error,  // The job has failed, and no task will say why.
  client_told,
};

// An event that does not apply leaves the state as it is.
LaunchState next_state(LaunchState state, LaunchEvent event);

// Tells whether slurmctld's thread has something to do.
inline bool has_work(LaunchState state) {
  return state != LaunchState::started && state != LaunchState::script_in_doubt;
}

// Gives how many requeues for faults a job has used up if it gets another, or nothing if it has
// none left. It `is_suspect` if it has a design of its user's own, and a load has hung.
std::optional<std::uint64_t> faults_after_requeue(std::uint64_t faults_met, bool is_suspect);

inline constexpr std::int64_t longest_requeue_delay_s = 300;
// Gives how long a job waits after a fault, when it has been restarted so often.
std::int64_t requeue_delay_s(unsigned restarts);

}  // namespace sfpga
