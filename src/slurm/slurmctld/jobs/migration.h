// SPDX-License-Identifier: GPL-2.0-or-later
// Jobs that a slurmctld of release 0.1 has saved.
//
// It kept a job from nodes by adding to its --exclude, and from units by narrowing its type. The
// user's own list and type are in two notes.
#pragma once

#include "slurm/slurmctld/gres/job_gres.h"

namespace sfpga::slurm {

// Gives both back. Also for a job that runs or has ended, since it may be requeued.
void undo_steering(job_record_t &job);

}  // namespace sfpga::slurm
