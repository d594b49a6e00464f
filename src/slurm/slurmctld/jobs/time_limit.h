// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps the wait for a job's hardware from counting against its time limit, as Slurm does for a
// node's boot.
#pragma once

#include "slurm/slurmctld/gres/job_gres.h"

namespace sfpga::slurm {

// The caller of these holds slurmctld's job write lock.

// Moves the job's end by the time since its start, or since the last call.
void give_time_back(job_record_t &job);

// The signal of --signal would find a job that cannot have set its handler yet.
void defer_warning(job_record_t &job);
void allow_warning(job_record_t &job);

}  // namespace sfpga::slurm
