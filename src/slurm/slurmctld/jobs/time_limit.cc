// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps the wait for a job's hardware from counting against its time limit, as Slurm does for a
// node's boot.
#include "slurm/slurmctld/jobs/launches.h"

#include "slurm/slurmctld/jobs/allocations.h"

namespace sfpga::slurm {

void give_time_back(job_record_t &job) {
  const time_t now = time(nullptr);
  const time_t waited = now - std::max<time_t>(job.start_time, allocation_of(job)->waited_until);
  if (waited <= 0) return;
  for (job_record_t *component : all_components_of(job)) {
    if (Allocation *allocation = allocation_of(*component)) allocation->waited_until = now;
    // The end time of a job that is being preempted is that of its grace time, and stays.
    if (!IS_JOB_RUNNING(component) || !is_set(component->time_limit) ||
        component->preempt_time != 0)
      continue;
    const time_t latest = component->deadline != 0 && component->deadline != NO_VAL
                              ? std::max(component->deadline, component->end_time)
                              : component->end_time + waited;
    component->end_time = component->end_time_exp = std::min(component->end_time + waited, latest);
  }
  last_job_update = now;
}

void defer_warning(job_record_t &job) {
  // Slurm takes no update of a scrontab job, so no report would allow the signal again.
  if ((job.bit_flags & CRON_JOB) != 0 || job.warn_signal == 0 || (job.warn_flags & WARN_SENT) != 0)
    return;
  job.warn_flags |= WARN_SENT;
  allocation_of(job)->holds_warning = true;
}

void allow_warning(job_record_t &job) {
  if (std::exchange(allocation_of(job)->holds_warning, false))
    job.warn_flags &= static_cast<std::uint16_t>(~WARN_SENT);
}

}  // namespace sfpga::slurm
