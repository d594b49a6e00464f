// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps a step from loading a unit under another step of its job.
//
// Each unit is one byte of the job's readiness file. A running step has a shared lock on its bytes,
// and a step that loads has them to itself. The locks belong to the open file, which a step's tasks
// share with their slurmstepd, so they end with that process whatever becomes of it. The batch
// script and the shell of salloc have all units and start the steps, so they take no lock.
#pragma once

#include "model/layout.h"
#include "util/result.h"

namespace sfpga::slurm {

// Waits while another step loads one of the units. It ends this step's hold on them too.
Status share_units(int file, const std::vector<Unit> &units);
// Fails if another step runs on one of the units.
Status hold_units(int file, const std::vector<Unit> &units);
void release_units(int file);

}  // namespace sfpga::slurm
