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

// Then its units are boards only by our doing, of which a starting slurmctld knows nothing.
bool has_untyped_fpgas(const node_record_t *node);

// For any job that starts, before it is placed.
void settle_whole_plain_nodes(const Config &config, job_record_t &job);
// Once the job is placed, which goes by its types.
void untype_whole_plain_nodes(const Config &config, job_record_t &job);

// Whether the site's setting applies to the job. Links and a second type fix a job's number of
// units.
bool takes_boards(const Config &config, const job_record_t &job);

// For a job that starts with all that its nodes had. Its steps then ask for that by default.
void note_all_are_taken(job_record_t &job);
// When it ends.
void restore_own_gres(job_record_t &job);

// For any job that ends, since it may be requeued, and for one that has not started after all.
void forget_whole_node_fpgas(job_record_t &job);

}  // namespace sfpga::slurm
