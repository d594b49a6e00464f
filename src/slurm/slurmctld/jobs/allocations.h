// SPDX-License-Identifier: GPL-2.0-or-later
// The allocations and the channels that active jobs hold.
//
// A job's record owns its allocation. Slurm calls no hook once a job's processes are gone, and
// 24.11 never frees a job's switch info, so both channel and allocation are freed here.
#pragma once

#include <atomic>
#include <unordered_map>

#include "records/allocation.h"
#include "records/job_record.h"
#include "sched/channel_pool.h"
#include "slurm/slurmctld/journal.h"
#include "slurm/slurmctld/slots.h"

#include "slurm/compat/internals.h"

namespace sfpga::slurm {

// Gives the record in the job's AdminComment, or nothing if none can be read there.
inline std::optional<JobRecord> record_in(const job_record_t &job) {
  return find_record(text_of(job.admin_comment)).value_or(std::nullopt);
}

// The caller holds slurmctld's job write lock.
class ActiveAllocations {
 public:
  ActiveAllocations(NodeExtraCache &extras, Slots &slots, const Journal &journal)
      : extras_(extras), slots_(slots), journal_(journal) {}

  // Forgets every job, as before a rebuild.
  void start_afresh(ChannelPool channels);

  // Takes note of a job's allocation, such as an unpacked one. Tells whether it was new.
  bool adopt(job_record_t &job);
  // Gives a starting job an allocation with a channel, or with the reason why it has none.
  Allocation &open(job_record_t &job);

  // The job's processes may live on, so its channel stays taken until reap() sees it inactive.
  void note_ending(const job_record_t &job);
  void reap();
  // Keeps a lost order to end a job from holding its units for good.
  void repeat_kills();
  // Counts the allocations that have been closed.
  std::uint64_t closed_count() const { return closed_count_; }
  bool has_ending() const { return !ending_.empty(); }
  bool has_spare_channel() const { return channels_.find_spare(is_withheld()).has_value(); }
  std::vector<std::uint32_t> job_ids() const { return keys_of(channel_of_job_); }
  // Closes the allocations of jobs that have ended without Slurm calling us, and gives their ids.
  std::vector<std::uint32_t> reap_unannounced();

 private:
  std::optional<Channel> find_channel(const job_record_t &job);
  ChannelPool::IsWithheld is_withheld() const {
    return
        [this](Channel channel) { return extras_.withholds(channel) || journal_.doubts(channel); };
  }
  bool close_if_over(std::uint32_t job_id);
  void close(std::uint32_t job_id);

  NodeExtraCache &extras_;
  Slots &slots_;
  const Journal &journal_;
  ChannelPool channels_;
  std::unordered_map<std::uint32_t, Channel> channel_of_job_;
  // Each of these jobs was last told to end at that time.
  std::unordered_map<std::uint32_t, Clock::time_point> ending_;
  std::atomic<std::uint64_t> closed_count_ = 0;  // It may be read without a lock.
};

// Drops a requeued job's record, and gives it its licences again. Its last run is in the accounts
// already, and its next has no units yet.
void forget_last_run(job_record_t &job);

}  // namespace sfpga::slurm
