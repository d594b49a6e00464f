// SPDX-License-Identifier: GPL-2.0-or-later
// A step's life in slurmstepd. The switch and GRES hooks run first but cannot fail or wait, so they
// only take notes here, on which the SPANK hooks act.
#pragma once

#include <map>
#include <string>

#include "core/allocation.h"
#include "slurm/opaque.h"
#include "slurm/step/user_file.h"

namespace sfpga::slurm {

// Does nothing outside slurmstepd. Only extern and srun steps have an allocation to note.
void note_allocation(const Allocation &allocation);
void note_step_bits(bitstr_t *bits);

// The extern step, as root: has the job's units made ready, and records how that went.
Status prepare_job(std::uint32_t job_id, const Credentials &user);

// Every other step, as root and before its tasks are forked: reads that record.
void begin_step(std::uint32_t job_id);
// In each task. A failure means that the task must not run.
Result<std::map<std::string, std::string>> task_variables();

// The epilog, as root, in a fresh process: gives the units back.
Status release_job(std::uint32_t job_id);

}  // namespace sfpga::slurm
