// SPDX-License-Identifier: GPL-2.0-or-later
// The extern step tells slurmctld if the batch step has died, and any step if the extern step has.
#pragma once

#include <stop_token>

#include "records/allocation.h"
#include "util/file.h"

namespace sfpga::slurm {

// Creates the job's batch_mark(), which stays locked for as long as this slurmstepd lives.
Status mark_batch_step(std::uint32_t job_id);

// Runs in the extern step once that mark is there, until the job ends.
void watch_over_batch_step(const JobRun &job, const std::string &node, const Path &mark,
                           const std::stop_token &stop);

// Runs after each task. If the extern step has died before the units were ready, the task has not
// run, so this has the job requeued before slurmstepd can fail it.
void report_lost_extern_step(int readiness_file, const std::string &node);

}  // namespace sfpga::slurm
