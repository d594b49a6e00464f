// SPDX-License-Identifier: GPL-2.0-or-later
// What the plugins do in slurmctld as jobs are submitted, changed, started and ended.
#pragma once

#include <memory>
#include <string>

#include <sys/types.h>

#include "records/node_report.h"
#include "slurm/opaque.h"
#include "util/result.h"

namespace sfpga::slurm {

struct JobTest;

// Runs at start-up, reconfigure and takeover, under the write locks, before the job list is loaded.
void restore_controller();
// Runs at shutdown, and when a backup hands control back.
void retire_controller();

// Runs the audit, whether or not it is due. The caller holds no lock.
void audit_now();

// The select plugin calls this, under the job or the node write lock.
int test_job(const JobTest &test);

// These run under the job and node write locks. The first gives false if Slurm chose the job's
// nodes from GRES counts that were not yet ours, and so must choose again.
bool may_start_job(job_record &job);
void start_job(job_record &job);
void complete_job(job_record &job);
void take_report(job_record &job, NodeReport report);

// The rest are for job_submit/fpga, and are in submit/. This one checks an FPGA request, gives it a
// type, and adds the channel licence. `message` is for warnings.
Status validate_submission(job_desc_msg_t &desc, char **message);
// Does the same for `scontrol update`, and merges the nodes' reports into the job's record.
Status validate_update(job_desc_msg_t &desc, job_record &job, uid_t caller);

// Adds a line to the message that the client shows.
void tell_user(char **message, const std::string &line);

}  // namespace sfpga::slurm
