// SPDX-License-Identifier: GPL-2.0-or-later
// What a node or srun asks slurmctld about one job. For processes in which Slurm is initialised.
#pragma once

#include "bitstream/snapshots.h"
#include "records/node_report.h"

namespace sfpga::slurm {

Status report_to_controller(const NodeReport &report);

struct JobView {
  JobRecord record;        // Empty for a job without FPGAs.
  std::string batch_host;  // Empty unless this job, or this component of one, runs a batch script.
  bool is_component = false;  // Of a heterogeneous job.
};

Result<JobView> view_job(std::uint32_t job_id);

// Of the caller's own FPGA jobs.
Result<SubmitTimes> own_submit_times();

}  // namespace sfpga::slurm
