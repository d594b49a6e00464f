// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/slurmctld/jobs/final_records.h"

namespace sfpga::slurm {
namespace {

// Gives nothing if there is no record, or if it stays as it is.
std::optional<std::string> amended(const std::string &comment,
                                   const std::function<void(JobRecord &)> &change) {
  std::optional<JobRecord> record = find_record(comment).value_or(std::nullopt);
  if (!record) return std::nullopt;
  change(*record);
  std::string text = with_record(comment, *record);
  return text != comment ? std::optional(std::move(text)) : std::nullopt;
}

// Gives the state that slurmdbd has for an ending run if its job then waits again.
std::optional<std::uint32_t> state_if_requeued(const job_record_t &job) {
  if (job.batch_flag == 0) return std::nullopt;
  if (IS_JOB_REQUEUED((&job))) {
    if (job.preempt_time == 0) return JOB_REQUEUE;
    // After a GraceTime, the job may have requeued itself.
    return job.end_time - job.preempt_time <= 1 ? std::optional<std::uint32_t>(JOB_PREEMPTED)
                                                : std::nullopt;
  }
  if (IS_JOB_NODE_FAILED((&job))) return JOB_NODE_FAIL;
  // RequeueExit and scrontab have these logged once more. A killed job's exit code is yet to come.
  if (IS_JOB_COMPLETE((&job)) || IS_JOB_FAILED((&job))) return JOB_REQUEUE;
  return std::nullopt;
}

}  // namespace

void FinalRecords::note_ending(const job_record_t &job, const JobRun &run) {
  const auto too_old = Clock::now() - time_to_tell_of_an_end;
  for (; !by_age_.empty() && by_age_.front().first < too_old; by_age_.pop_front())
    past_runs_.erase(by_age_.front().second);
  if (job.details == nullptr) return;
  const auto state = state_if_requeued(job);
  by_age_.emplace_back(Clock::now(), run);
  past_runs_[run] = {job.db_index,   job.assoc_id, state,
                     job.exit_code,  job.requid,   job.details->submit_time,
                     job.start_time, job.end_time, state ? text_of(job.admin_comment) : ""};
}

void FinalRecords::take(const std::vector<std::pair<std::string, EndedJob>> &news) {
  std::map<JobRun, std::vector<std::size_t>> by_run;
  for (std::size_t nth = 0; nth < news.size(); ++nth) by_run[news[nth].second.job].push_back(nth);
  for (const auto &entry : by_run) {
    amend(entry.first, [&](JobRecord &record) {
      for (const std::size_t nth : entry.second)
        apply_end(news[nth].first, news[nth].second, record);
    });
  }
}

void FinalRecords::amend(const JobRun &run, const std::function<void(JobRecord &)> &change) {
  job_record_t *job = find_job_record(run.id);
  const auto found = past_runs_.find(run);
  PastRun *past = found != past_runs_.end() ? &found->second : nullptr;
  if (job == nullptr) return;
  if (!IS_JOB_PENDING(job) && job->start_time == (past != nullptr ? past->started : run.started)) {
    const auto comment = amended(text_of(job->admin_comment), change);
    if (!comment) return;
    assign_string(job->admin_comment, *comment);
    last_job_update = time(nullptr);
    if (past != nullptr && past->state_if_requeued) past->admin_comment = *comment;
    if (!IS_JOB_FINISHED(job) || (past == nullptr && !IS_JOB_COMPLETE(job) && !IS_JOB_FAILED(job)))
      return;
    // Slurm notes a killed script's exit code after it has logged the job.
    const std::uint32_t exit_code = job->exit_code;
    if (past != nullptr) job->exit_code = past->exit_code;
    jobacct_storage_g_job_complete(acct_db_conn, job);
    job->exit_code = exit_code;
  } else if (past != nullptr && past->state_if_requeued) {
    const auto comment = amended(past->admin_comment, change);
    if (!comment) return;
    past->admin_comment = *comment;
    send(run.id, past->state_if_requeued.value_or(0), *past);
  }
}

// What is left out here, slurmdbd leaves as it is.
void FinalRecords::send(std::uint32_t job_id, std::uint32_t state, PastRun &past) {
  job_details_t details{};
  details.submit_time = past.submitted;
  job_record_t job{};
  job.job_id = job_id;
  job.db_index = past.db_index;
  job.assoc_id = past.assoc_id;
  job.job_state = state;
  job.exit_code = past.exit_code;
  job.derived_ec = NO_VAL;
  job.requid = past.requid;
  job.details = &details;
  job.start_time = past.started;
  job.end_time = past.ended;
  job.admin_comment = past.admin_comment.data();
  jobacct_storage_g_job_complete(acct_db_conn, &job);
}

}  // namespace sfpga::slurm
