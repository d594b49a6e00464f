// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/controller/launches.h"

#include "slurm/controller/holdings.h"
#include "slurm/guard.h"

namespace sfpga::slurm {
namespace {

void hold_client(job_record_t &job, Allocation &allocation) {
  if (job.details == nullptr || job.details->prolog_running != 0) return;
  job.details->prolog_running = 1;
  allocation.client_is_held = true;
}

void tell_client(job_record_t &job) {
  const auto record = find_record(text_of(job.admin_comment)).value_or(std::nullopt);
  std::string message = "error: fpga: " + record.value_or(JobRecord{}).error;
  srun_user_message(&job, message.data());
}

void launch_script_again(job_record_t &job) {
  log_info(fmt::format("job {}: its batch script was lost in a restart, and is launched again",
                       job.job_id));
  // Every node has reported, so their prologs are over, whether or not Slurm has heard of that.
  if (job.state_reason == WAIT_PROLOG) job.state_reason = WAIT_NO_REASON;
  for (step_record_t *step : items_of<step_record_t>(job.step_list)) {
    if (step->step_id.step_id == SLURM_BATCH_SCRIPT) delete_step_record(&job, step);
  }
  launch_job(&job);
}

}  // namespace

void Launches::take_report(job_record_t &job, const NodeReport &report) {
  Allocation *allocation = allocation_of(job);
  auto record = find_record(text_of(job.admin_comment)).value_or(std::nullopt);
  if (allocation == nullptr || allocation->job != report.job || !record) return;
  if (!IS_JOB_RUNNING((&job)) && !IS_JOB_SUSPENDED((&job))) return;

  if (report.event == node_event::begun) {
    if (allocation->client_waits) hold_client(job, *allocation);
  } else if (report.event == node_event::no_script) {
    // Otherwise Slurm still has the launch, and a second one would fail the job.
    if (std::exchange(allocation->launch_may_be_lost, false)) {
      errands_[job.job_id] = {report.job, Errand::launch_script};
    }
  } else if (report.event == node_event::prepared) {
    apply_report(report, *record);
    if (report.error.empty()) allocation->ready_nodes.insert(report.node);
    const std::size_t left = allocation->units.size() -
                             std::min(allocation->units.size(), allocation->ready_nodes.size());
    record->preparing = std::min(record->preparing, left);
    assign_string(job.admin_comment, with_record(text_of(job.admin_comment), *record));
    last_job_update = time(nullptr);
    if (!report.error.empty() && allocation->client_waits) {
      errands_.try_emplace(job.job_id, report.job, Errand::tell_client);
    } else if (left == 0) {
      stop_holding_client(job);
    }
  }
}

void Launches::run_errands() {
  for (const auto &[job_id, entry] : std::exchange(errands_, {})) {
    const auto &[run, errand] = entry;
    job_record_t *job = find_job_record(job_id);
    const Allocation *allocation = job != nullptr ? allocation_of(*job) : nullptr;
    if (allocation == nullptr || allocation->job != run || IS_JOB_FINISHED(job) ||
        IS_JOB_PENDING(job))
      continue;
    switch (errand) {
      case Errand::tell_client:
        tell_client(*job);
        errands_[job_id] = {run,
                            Errand::end_job};  // In the next round, when salloc has printed it.
        break;
      case Errand::end_job: end_as_failed(job->het_job_id != 0 ? job->het_job_id : job_id); break;
      case Errand::launch_script: launch_script_again(*job); break;
    }
  }
}

void stop_holding_client(job_record_t &job) {
  Allocation *allocation = allocation_of(job);
  if (allocation == nullptr || !std::exchange(allocation->client_is_held, false)) return;
  if (job.details != nullptr) job.details->prolog_running = 0;
}

}  // namespace sfpga::slurm
