// SPDX-License-Identifier: GPL-2.0-or-later
// Jobs on plain nodes, whose FPGAs are ordinary GRES.
//
// There Slurm adds every FPGA to the request of an --exclusive job, also without a type. Such
// entries must never be replayed or scheduled on one of our nodes.
#pragma once

#include "core/config.h"
#include "slurm/compat/internals.h"

namespace sfpga::slurm {

// Then its units are boards only by our doing, of which a starting slurmctld knows nothing.
bool has_untyped_fpgas(const node_record_t *node);

// For any job that starts, before it is placed.
void settle_whole_plain_nodes(const Config &config, job_record_t &job);

// For any job that ends, since it may be requeued.
void forget_whole_node_fpgas(job_record_t &job);

}  // namespace sfpga::slurm
