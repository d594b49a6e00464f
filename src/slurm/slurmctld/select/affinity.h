// SPDX-License-Identifier: GPL-2.0-or-later
// Leads a job that can start now to the node where it costs the fewest loads.
#pragma once

#include "sched/demand.h"
#include "slurm/slurmctld/gres/history.h"
#include "slurm/slurmctld/select/job_test.h"

namespace sfpga::slurm {

// The job starts whenever it would have otherwise, on as few nodes, and preempts no more.
int test_with_affinity(const JobTest &test, const Candidates &candidates, Demand &demand,
                       const ControllerConfig &config, const History &history);

}  // namespace sfpga::slurm
