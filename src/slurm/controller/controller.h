// SPDX-License-Identifier: GPL-2.0-or-later
// What the switch plugin does in slurmctld.
#pragma once

#include <memory>

#include "core/allocation.h"
#include "slurm/opaque.h"

namespace sfpga::slurm {

// At start-up, reconfigure and takeover, under the write locks and before the job list is loaded.
void restore_controller();

// Under the job and node write locks.
void start_job(job_record &job);
void complete_job(job_record &job);

// The extern step prepares the node, so it gets the whole allocation. Other steps get only what
// identifies the job and its channel. Null for a job without FPGAs.
std::unique_ptr<Allocation> extern_step_info(const job_record &job);
std::unique_ptr<Allocation> step_info(const Step &step);

}  // namespace sfpga::slurm
