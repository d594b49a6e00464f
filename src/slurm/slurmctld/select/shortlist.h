// SPDX-License-Identifier: GPL-2.0-or-later
// Backfill's test of when a job can start.
//
// For that cons_tres copies the records of each node on offer, and ours have one for each unit. So
// it first gets only the nodes whose units are free soonest.
#pragma once

#include "slurm/slurmctld/select/occupancy.h"

namespace sfpga::slurm {

int test_by_shortlist(const JobTest &test, const Candidates &candidates, Demand &demand,
                      Occupancy &occupancy);

}  // namespace sfpga::slurm
