// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/slurmctld/jobs/board_waiters.h"

#include "slurm/compat/internals.h"

namespace sfpga::slurm {
namespace {

// A job that is released, or whose time has come, is tested again.
bool waits_for_room(const job_record_t *job) {
  return job != nullptr && IS_JOB_PENDING(job) && job->priority != 0 &&
         job->state_reason != WAIT_DEPENDENCY && job->state_reason != WAIT_DEP_INVALID &&
         job->state_reason != WAIT_TIME;
}

}  // namespace

void BoardWaiters::note(const ControllerConfig &config, const job_record &job,
                        const Requests &requests) {
  const auto is_of_regions = [&](const Request &one) { return config.is_region_type(one.type); };
  if (!std::ranges::all_of(requests, is_of_regions)) jobs_.insert(job.job_id);
}

bool BoardWaiters::has_any() {
  while (!jobs_.empty() && !waits_for_room(find_job_record(*jobs_.begin())))
    jobs_.erase(jobs_.begin());
  return !jobs_.empty();
}

}  // namespace sfpga::slurm
