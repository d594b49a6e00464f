// SPDX-License-Identifier: GPL-2.0-or-later
// The allocations of the jobs that are active, and the channels that they hold.
//
// Slurm 24.11 never frees a job's switch info, and calls no hook once a job's processes are gone.
// So the allocations are owned here, and a job's record only points at its own.
#pragma once

#include <memory>
#include <unordered_map>
#include <unordered_set>

#include "core/allocation.h"
#include "core/channel_pool.h"

#include "slurm/compat/internals.h"

namespace sfpga::slurm {

inline Allocation *allocation_of(const job_record_t &job) {
  return static_cast<Allocation *>(job.switch_jobinfo);
}

// The caller holds slurmctld's job write lock.
class Holdings {
 public:
  explicit Holdings(ChannelPool channels = {}) : channels_(std::move(channels)) {}

  // Takes over the allocation that was unpacked for a job at start-up.
  void adopt(job_record_t &job);
  // Gives a starting job an allocation with a channel, or with the reason why it has none.
  Allocation &open(job_record_t &job);

  // The job's processes may live on, so its channel stays taken until reap() sees it inactive.
  void note_ending(const job_record_t &job);
  void reap();
  bool has_ending() const { return !ending_.empty(); }

 private:
  std::optional<Channel> find_channel(const job_record_t &job);
  void close_if_over(std::uint32_t job_id);
  void close(std::uint32_t job_id);

  ChannelPool channels_;
  std::unordered_map<std::uint32_t, std::unique_ptr<Allocation>> allocations_;
  std::unordered_set<std::uint32_t> ending_;
};

}  // namespace sfpga::slurm
