// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/controller/holdings.h"

#include "core/admin_comment.h"
#include "slurm/controller/job_books.h"

namespace sfpga::slurm {

void Holdings::adopt(job_record_t &job) {
  Allocation *allocation = allocation_of(job);
  if (allocation == nullptr || allocations_.contains(job.job_id)) return;
  allocations_[job.job_id].reset(allocation);
  if (allocation->channel != no_channel) channels_.hold(allocation->channel);
  if (!IS_JOB_RUNNING((&job)) && !IS_JOB_SUSPENDED((&job))) note_ending(job);
}

Allocation &Holdings::open(job_record_t &job) {
  close(job.job_id);  // Of its last run, if it was requeued.
  reap();
  auto fresh = std::make_unique<Allocation>();
  fresh->job = {job.job_id, job.start_time};
  if (const auto channel = find_channel(job)) {
    fresh->channel = *channel;
  } else {
    fresh->error = "every FPGA channel is taken, although Slurm had a licence for the job";
  }
  Allocation &allocation = *(allocations_[job.job_id] = std::move(fresh));
  job.switch_jobinfo = &allocation;
  return allocation;
}

void Holdings::note_ending(const job_record_t &job) {
  if (allocations_.contains(job.job_id)) ending_.insert(job.job_id);
}

void Holdings::reap() {
  for (const std::uint32_t job_id : std::vector(ending_.begin(), ending_.end()))
    close_if_over(job_id);
}

std::optional<Channel> Holdings::find_channel(const job_record_t &job) {
  if (const job_record_t *leader =
          job.het_job_id != 0 ? find_job_record(job.het_job_id) : nullptr) {
    for (const job_record_t *component : items_of<job_record_t>(leader->het_job_list)) {
      const Allocation *shared = allocation_of(*component);
      if (shared == nullptr || shared->channel == no_channel) continue;
      channels_.hold(shared->channel);
      return shared->channel;
    }
  }
  if (const auto channel = channels_.acquire()) return channel;
  // The licence says that one is free, so some job has ended without Slurm calling us.
  std::vector<std::uint32_t> job_ids;
  job_ids.reserve(allocations_.size());
  for (const auto &entry : allocations_) job_ids.push_back(entry.first);
  for (const std::uint32_t job_id : job_ids) close_if_over(job_id);
  return channels_.acquire();
}

void Holdings::close_if_over(std::uint32_t job_id) {
  const job_record_t *job = find_job_record(job_id);
  if (job == nullptr || !is_active(*job)) close(job_id);
}

void Holdings::close(std::uint32_t job_id) {
  ending_.erase(job_id);
  const auto closed = allocations_.extract(job_id);
  if (closed.empty()) return;
  channels_.release(closed.mapped()->channel);
  job_record_t *job = find_job_record(job_id);
  if (job == nullptr || allocation_of(*job) != closed.mapped().get()) return;
  job->switch_jobinfo = nullptr;
  // A requeued job's last run is in the accounts already, and its next has no units yet.
  if (IS_JOB_PENDING(job) && job->admin_comment != nullptr) {
    assign_string(job->admin_comment, without_record(job->admin_comment));
    last_job_update = time(nullptr);
  }
}

}  // namespace sfpga::slurm
