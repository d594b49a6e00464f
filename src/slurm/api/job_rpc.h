// SPDX-License-Identifier: GPL-2.0-or-later
// What a node or srun asks slurmctld about jobs. The caller has initialised Slurm's library.
#pragma once

#include "bitstream/snapshots.h"
#include "records/node_report.h"

namespace sfpga::slurm {

Status report_to_controller(const NodeReport &report);
Status report_event(const JobRun &job, const std::string &node, const std::string &event);

struct JobView {
  JobRecord record;           // It is empty for a job without FPGAs.
  std::string batch_host;     // It is empty unless this job or component runs a batch script.
  bool is_component = false;  // The job is part of a heterogeneous one.
  bool is_running = false;
};

Result<JobView> view_job(std::uint32_t job_id);

// Gives the submit times of the caller's own FPGA jobs.
Result<SubmitTimes> own_submit_times();

}  // namespace sfpga::slurm
