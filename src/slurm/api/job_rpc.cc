// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/api/job_rpc.h"

#include <unistd.h>

#include "sched/request.h"
#include "slurm/api/reply.h"
#include "slurm_text/gres_text.h"

namespace sfpga::slurm {

Status report_to_controller(const NodeReport &report) {
  std::string comment = encode_report(report);
  job_desc_msg_t update = update_of_job(report.job.id);
  update.admin_comment = comment.data();
  // Slurm takes no update of a scrontab job, so that report is not worth repeating.
  if (slurm_update_job(&update) == SLURM_SUCCESS || errno == ESLURM_CANNOT_MODIFY_CRON_JOB)
    return {};
  const char *cause = slurm_strerror(errno);
  return fail("cannot report to slurmctld: {}", cause);
}

Status report_event(const JobRun &job, const std::string &node, const std::string &event) {
  return report_to_controller({job, node, event, 0, "", {}});
}

Result<JobView> view_job(std::uint32_t job_id) {
  return read_job(
      job_id, SHOW_ALL | SHOW_LOCAL, [job_id](const job_info_t &job) -> Result<JobView> {
        const bool runs_script =
            job.batch_flag != 0 && (job.het_job_id == 0 || job.het_job_id == job_id);
        return JobView{TRY(find_record(text_of(job.admin_comment))).value_or(JobRecord{}),
                       runs_script ? text_of(job.batch_host) : "", job.het_job_id != 0,
                       (job.job_state & JOB_STATE_BASE) == JOB_RUNNING};
      });
}

Result<SubmitTimes> own_submit_times() {
  const auto reply = TRY(ask("your jobs", slurm_free_job_info_msg, [](job_info_msg_t **out) {
    return slurm_load_job_user(out, getuid(), SHOW_ALL);
  }));
  SubmitTimes times;
  for (const job_info_t &job : std::span(reply->job_array, reply->record_count)) {
    if (fpgas_in(text_of(job.tres_per_node)).empty() &&
        fpgas_in(text_of(job.tres_per_task)).empty() &&
        text_of(job.licenses).find(pool_license_prefix) == std::string::npos)
      continue;
    times.push_back(job.restart_cnt > 0 ? 0 : job.submit_time);  // A requeue moves that time.
  }
  return times;
}

}  // namespace sfpga::slurm
