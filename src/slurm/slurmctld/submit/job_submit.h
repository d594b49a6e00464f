// SPDX-License-Identifier: GPL-2.0-or-later
// What the job_submit plugin does. Both run in slurmctld; an update under the write locks.
#pragma once

#include <sys/types.h>

#include <string>

#include "slurm/opaque.h"
#include "util/result.h"

namespace sfpga::slurm {

// Checks an FPGA request, gives it a type, and adds the channel licence. `message` is for warnings.
Status validate_submission(job_desc_msg_t &desc, char **message);
// The same for `scontrol update`. Also merges the reports of nodes into the job's record.
Status validate_update(job_desc_msg_t &desc, job_record &job, uid_t caller);

// Adds a line to the message that the client shows.
void tell_user(char **message, const std::string &line);

}  // namespace sfpga::slurm
