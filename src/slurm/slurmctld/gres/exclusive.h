// SPDX-License-Identifier: GPL-2.0-or-later
// The FPGAs that an --exclusive job gets without asking.
//
// On a plain node, whose FPGAs are ordinary GRES, Slurm adds them all to the job's request, also
// without a type. On our nodes the select plugin adds boards, if the site wants that. Such entries
// must never be replayed or scheduled as if the job had asked for them.
#pragma once

#include "config/config.h"
#include "slurm/compat/internals.h"

namespace sfpga::slurm {

// Tells whether slurm.conf gives the node FPGAs without a type. Those are boards only by our doing,
// of which a starting slurmctld knows nothing.
bool has_untyped_fpgas(const node_record_t *node);

// Tells whether the site's setting gives the job its nodes' boards. Links and a second type fix a
// job's number of units.
bool takes_boards(const Config &config, const job_record_t &job);

// Runs before placing, and drops Slurm's added entries if the job has untyped nodes or ours.
void settle_whole_plain_nodes(const Config &config, job_record_t &job);
// Removes the type from the job's boards on untyped nodes. Runs after placing, which needs it.
void untype_whole_plain_nodes(const Config &config, job_record_t &job);

// Notes that a job starts with all that its nodes had. Its steps then ask for that by default.
void note_all_are_taken(job_record_t &job);
// Undoes that when the job ends.
void restore_own_gres(job_record_t &job);

// Drops the added entries of a job that ends, and so may be requeued, or has not started after all.
void forget_whole_node_fpgas(job_record_t &job);

}  // namespace sfpga::slurm
