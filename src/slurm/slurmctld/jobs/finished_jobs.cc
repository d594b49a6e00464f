// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/slurmctld/jobs/finished_jobs.h"

#include "slurm/slurmctld/gres/job_gres.h"

namespace sfpga::slurm {
namespace {

bool is_requeued(std::uint32_t job_id) {
  const job_record_t *job = find_job_record(job_id);
  return job != nullptr && IS_JOB_PENDING(job) && !is_active(*job);
}

}  // namespace

void FinishedJobs::note(const job_record_t &job) {
  if (job.batch_flag != 0) job_ids_.insert(job.job_id);
}

void FinishedJobs::rebuild() {
  job_ids_.clear();
  for (const job_record_t *job : items_of<job_record_t>(job_list)) {
    if ((IS_JOB_FINISHED(job) || IS_JOB_COMPLETING(job)) && job->admin_comment != nullptr)
      note(*job);
  }
}

bool FinishedJobs::has_requeued() const { return std::ranges::any_of(job_ids_, is_requeued); }

std::vector<job_record_t *> FinishedJobs::take_requeued() {
  std::vector<job_record_t *> jobs;
  for (const std::uint32_t job_id : job_ids_) {
    if (is_requeued(job_id)) jobs.push_back(find_job_record(job_id));
  }
  for (const job_record_t *job : jobs) job_ids_.erase(job->job_id);
  return jobs;
}

}  // namespace sfpga::slurm
