// SPDX-License-Identifier: GPL-2.0-or-later
// A node's AllocTRES.
#pragma once

#include "slurm/slurmctld/config.h"
#include "slurm/slurmctld/gres/overrides.h"

namespace sfpga::slurm {

// Counts each unit that a job has or blocks, under each of its types, as CfgTRES does. Slurm's own
// bookkeeping would run below zero if that lasted.
void count_blocked_units(const ControllerConfig &config, Overrides &counts);

}  // namespace sfpga::slurm
