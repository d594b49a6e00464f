// SPDX-License-Identifier: GPL-2.0-or-later
// What the job_submit plugin does in slurmctld. An update runs under the write locks.
#pragma once

#include <sys/types.h>

#include <string>

#include "slurm/opaque.h"
#include "util/result.h"

namespace sfpga::slurm {

// Checks an FPGA request, gives it a type, and adds the channel licence. `message` is for warnings.
Status validate_submission(job_desc_msg_t &desc, char **message);
// Does the same for `scontrol update`, and merges the nodes' reports into the job's record.
Status validate_update(job_desc_msg_t &desc, job_record &job, uid_t caller);

// Adds a line to the message that the client shows.
void tell_user(char **message, const std::string &line);

}  // namespace sfpga::slurm
