// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/slurmctld/jobs/allocations.h"

#include "slurm/hooks/switch_info.h"
#include "slurm/slurmctld/gres/job_gres.h"

namespace sfpga::slurm {

void ActiveAllocations::start_afresh(ChannelPool channels) {
  channels_ = std::move(channels);
  channel_of_job_.clear();
  ending_.clear();
}

bool ActiveAllocations::adopt(job_record_t &job) {
  const Allocation *allocation = allocation_of(job);
  if (allocation == nullptr || !channel_of_job_.emplace(job.job_id, allocation->channel).second) {
    return false;
  }
  if (allocation->channel != no_channel) channels_.mark_used(allocation->channel);
  slots_.adopt(job, *allocation);
  if (!is_under_way(job)) note_ending(job);
  return true;
}

Allocation &ActiveAllocations::open(job_record_t &job) {
  close(job.job_id);  // A requeued job may still have its last run's allocation.
  reap();
  auto fresh = std::make_unique<Allocation>();
  fresh->job = {job.job_id, job.start_time};
  if (const auto channel = find_channel(job)) {
    fresh->channel = *channel;
  } else {
    fresh->error =
        "every FPGA channel is taken or withheld, although Slurm had a licence for the job";
  }
  channel_of_job_[job.job_id] = fresh->channel;
  job.switch_jobinfo = fresh.release();
  return *allocation_of(job);
}

void ActiveAllocations::note_ending(const job_record_t &job) {
  if (channel_of_job_.contains(job.job_id)) ending_.emplace(job.job_id, Clock::now());
}

void ActiveAllocations::reap() {
  for (const std::uint32_t job_id : keys_of(ending_)) close_if_over(job_id);
}

void ActiveAllocations::repeat_kills() {
  // Slurm waits as long for its own jobs.
  const std::chrono::seconds patience(slurm_conf.kill_wait + 2 * slurm_conf.msg_timeout);
  for (const std::uint32_t job_id : keys_of(ending_)) {
    const auto told = ending_.find(job_id);
    if (told == ending_.end() || Clock::now() < told->second + patience) continue;
    told->second = Clock::now();
    // For a node that is down, this can end the job and call our hooks.
    if (job_record_t *job = find_job_record(job_id)) repeat_kill_of_component(*job);
  }
}

std::vector<std::uint32_t> ActiveAllocations::reap_unannounced() {
  reap();
  return filtered(job_ids(), [this](std::uint32_t job_id) { return close_if_over(job_id); });
}

std::optional<Channel> ActiveAllocations::find_channel(const job_record_t &job) {
  if (const job_record_t *leader =
          job.het_job_id != 0 ? find_job_record(job.het_job_id) : nullptr) {
    for (const job_record_t *component : items_of<job_record_t>(leader->het_job_list)) {
      const Allocation *shared = allocation_of(*component);
      if (shared == nullptr || shared->channel == no_channel) continue;
      channels_.mark_used(shared->channel);
      return shared->channel;
    }
  }
  // The licensed channels are kept for the jobs that have a licence.
  if (has_taken_all(job) && !names_channel_license(text_of(job.licenses)) && has_spare_channel())
    return channels_.acquire_spare(is_withheld());
  if (const auto channel = channels_.acquire(is_withheld())) return channel;
  // The licence says that one is free. But it may be withheld, a job may have ended without Slurm
  // calling us, or a heterogeneous job may have returned the licence with its first component.
  reap_unannounced();
  if (const auto channel = channels_.acquire(is_withheld())) return channel;
  return channels_.acquire_spare(is_withheld());
}

bool ActiveAllocations::close_if_over(std::uint32_t job_id) {
  const job_record_t *job = find_job_record(job_id);
  if (job != nullptr && is_active(*job)) return false;
  close(job_id);
  return true;
}

void ActiveAllocations::close(std::uint32_t job_id) {
  ending_.erase(job_id);
  if (const auto closed = channel_of_job_.extract(job_id)) {
    channels_.release(closed.mapped());
    ++closed_count_;
  }
  job_record_t *job = find_job_record(job_id);
  const Allocation *allocation = job != nullptr ? allocation_of(*job) : nullptr;
  const auto config = current_config();
  if (allocation != nullptr) extras_.follow_teardown(*config, *allocation);
  slots_.release(*config, extras_, job_id, allocation);
  if (job == nullptr) return;
  free_job_info(*job);
  if (IS_JOB_PENDING(job)) forget_last_run(*job);
}

void forget_last_run(job_record_t &job) {
  restore_licenses(job);
  const std::string comment = text_of(job.admin_comment);
  const std::string site_part = without_our_key(comment);
  if (site_part == comment) return;
  assign_string(job.admin_comment, site_part);
  last_job_update = time(nullptr);
}

}  // namespace sfpga::slurm
