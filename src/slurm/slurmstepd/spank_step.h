// SPDX-License-Identifier: GPL-2.0-or-later
// What SPANK tells of a step, and the variables that a task is given through it.
#pragma once

#include "util/result.h"

extern "C" {
#include <slurm/spank.h>
}

namespace sfpga::slurm {

Result<std::uint32_t> job_id_of(spank_t spank);
// Gives the task's number on this node.
Result<std::size_t> task_of(spank_t spank);

// Calls begin_job() for the extern step, and begin_step() for any other.
Status start_step(spank_t spank);
// Runs in slurmstepd, once that has forked a task.
void note_fork(spank_t spank);

// Gives a task its task_variables(), in place of any that it has inherited.
Status set_variables(spank_t spank);

}  // namespace sfpga::slurm
