// SPDX-License-Identifier: GPL-2.0-or-later
// A step's life in slurmstepd. The switch and GRES hooks run first but cannot fail or wait, so they
// only take notes here, on which the SPANK hooks act.
#pragma once

#include <slurm/spank.h>

#include "process/process.h"
#include "protocol/variables.h"
#include "records/allocation.h"
#include "slurm/opaque.h"
#include "util/result.h"

namespace sfpga::slurm {

// Each extern step has an allocation, and other steps may not.
void note_allocation(const Allocation &allocation);
void note_step_bits(bitstr_t *bits);
// Runs in a task to which --tres-bind gives only some of the step's units.
void note_task_is_bound();

// Runs in the extern step, as root, and starts to have the units made ready. end_job() stops that.
Status begin_job(std::uint32_t job_id, const Credentials &user);
// Runs once the extern step has forked its task, and so is in its cgroup and root again.
void note_extern_step_is_up();
void end_job();
// Runs in the child that makes the mount namespace of job_container/tmpfs, which ssh joins too.
Status furnish_job_namespace();

struct StepKind {
  std::uint32_t job_id = 0;
  std::size_t task_count = 0;  // It counts the tasks on this node.
  bool is_batch = false;
  bool binds_fpgas = false;  // --tres-bind names FPGAs.
  Credentials user = {};
  std::optional<std::uint32_t> id = {};  // Only a step of srun's has one.
  std::string designs = {};              // These are encoded, and to be loaded for this step.
};

// Runs in every other step, as root and before its tasks are forked.
void begin_step(const StepKind &step);

// These run in slurmstepd: once a task is in its cgroup, and before its end is told to anyone.
void note_task_is_confined(std::size_t task);
void note_task_has_ended();

// Runs in each task, as root. Waits until the units of every node are ready, and hides all others.
void await_units(std::size_t task);

// Runs next, as the user. A failure, also of await_units(), means that the task must not run.
Result<Variables> task_variables(std::size_t local_rank);

// The rest read what SPANK tells of the step, and call those above. See spank_step.cc.
// Gives the task's number on this node.
Result<std::size_t> task_of(spank_t spank);

// Calls begin_job() for the extern step, and begin_step() for any other.
Status start_step(spank_t spank);
// Runs in slurmstepd, once that has forked a task.
void note_fork(spank_t spank);

// Gives a task its task_variables(), in place of any that it has inherited.
Status set_variables(spank_t spank);

}  // namespace sfpga::slurm
