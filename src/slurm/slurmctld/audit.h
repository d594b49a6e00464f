// SPDX-License-Identifier: GPL-2.0-or-later
// Derives the FPGA books from the job list, which is the only state that we keep.
#pragma once

#include "slurm/slurmctld/gres/job_gres.h"
#include "slurm/slurmctld/jobs/allocations.h"
#include "slurm/slurmctld/node_extra_cache.h"
#include "slurm/slurmctld/slots.h"

namespace sfpga::slurm {

// Returns where the books disagreed with the job list. The caller holds slurmctld's job and node
// write locks. `starting` is a job that Slurm has started and that we have yet to place, or null.
Strings rebuild(const ControllerConfig &config, const NodeExtraCache &extras, const Slots &slots,
                ActiveAllocations &allocations, const job_record_t *starting);

// Once after fpga.yaml has been read, and before the first rebuild.
void review_saved_jobs();

// Gives both back. Also for a job that runs or has ended, since it may be requeued.
void undo_steering(job_record_t &job);

}  // namespace sfpga::slurm
