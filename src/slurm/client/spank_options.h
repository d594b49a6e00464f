// SPDX-License-Identifier: GPL-2.0-or-later
// The --fpga-* options as SPANK knows them, and their way into the job.
#pragma once

#include "core/result.h"

extern "C" {
#include <slurm/spank.h>
}

namespace sfpga::slurm {

Status register_options(spank_t spank);
// Slurm hands a job's SPANK options down through its environment, so that an sbatch inside the job
// would inherit them.
void forget_inherited_options(spank_t spank);
// In a client, once for each component: checks those that were given, and attaches them to the job.
Status send_options(spank_t spank);

}  // namespace sfpga::slurm
