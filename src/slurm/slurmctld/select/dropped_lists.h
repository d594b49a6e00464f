// SPDX-License-Identifier: GPL-2.0-or-later
// Slurm 24.11 copies the GRES of the reservations for each test of a job, and never frees the copy.
// With one reservation of units and a long queue, slurmctld would grow for as long as it runs.
#pragma once

#include "slurm/slurmctld/select/job_test.h"

namespace sfpga::slurm {

// Frees the copies that Slurm has dropped since earlier tests. It does nothing with a Slurm that
// frees them itself.
void free_dropped_lists(const JobTest &test);

}  // namespace sfpga::slurm
