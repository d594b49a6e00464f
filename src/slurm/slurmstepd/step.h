// SPDX-License-Identifier: GPL-2.0-or-later
// A step's life in slurmstepd. The switch and GRES hooks run first but cannot fail or wait, so they
// only take notes here, on which the SPANK hooks act.
#pragma once

#include "process/process.h"
#include "protocol/variables.h"
#include "records/allocation.h"
#include "slurm/opaque.h"

namespace sfpga::slurm {

// Does nothing outside slurmstepd. Not every step has an allocation to note, but each extern step.
void note_allocation(const Allocation &allocation);
void note_step_bits(bitstr_t *bits);
// In a task that --tres-bind gives only some of them.
void note_task_is_bound();

// The extern step, as root: starts to have the job's units made ready, and stops that at its end.
Status begin_job(std::uint32_t job_id, const Credentials &user);
// Once it has forked its task, and so is in its cgroup and root again.
void note_extern_step_is_up();
void end_job();
// In its child that makes the mount namespace of job_container/tmpfs, which ssh sessions join too.
Status furnish_job_namespace();

struct StepKind {
  std::uint32_t job_id = 0;
  std::size_t task_count = 0;  // On this node.
  bool is_batch = false;
  bool binds_fpgas = false;  // By --tres-bind.
  uid_t uid = 0;
};

// Every other step, as root and before its tasks are forked.
void begin_step(const StepKind &step);

// In slurmstepd, once a task is in its cgroup, and before its end is told to anyone.
void note_task_is_confined(std::size_t task);
void note_task_has_ended();

// In each task, as root: waits until the units of every node are ready, and hides all others.
void await_units(std::size_t task);

// Then as the user. A failure, also of the above, means that the task must not run.
Result<Variables> task_variables(std::size_t local_rank);

// The epilog, as root, in a fresh process: gives the units back.
Status release_job(std::uint32_t job_id);

}  // namespace sfpga::slurm
