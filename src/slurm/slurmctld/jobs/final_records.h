// SPDX-License-Identifier: GPL-2.0-or-later
// Completes a job's record with what its nodes say after its end.
//
// Slurm has sent the record to slurmdbd by then, and takes no update of a job that has ended. So
// the job's completion is sent once more. That sets its state and exit code again too, so it is
// done only where those are known as Slurm has sent them.
#pragma once

#include <deque>
#include <functional>
#include <map>

#include "records/job_record.h"
#include "util/clock.h"

#include "slurm/compat/internals.h"

namespace sfpga::slurm {

// The caller holds slurmctld's job write lock.
class FinalRecords {
 public:
  // Remembers how the run has ended, which its job soon no longer tells.
  void note_ending(const job_record_t &job, const JobRun &run);
  void take(const std::vector<std::pair<std::string, EndedJob>> &news);

 private:
  struct PastRun {
    std::uint64_t db_index;
    std::uint32_t assoc_id;
    std::optional<std::uint32_t> state_if_requeued;
    std::uint32_t exit_code;
    std::uint32_t requid;
    time_t submitted;
    time_t started;  // It is later than the JobRun's if a node had to boot.
    time_t ended;
    std::string admin_comment;  // It is empty without `state_if_requeued`.
  };

  void amend(const JobRun &run, const std::function<void(JobRecord &)> &change);
  static void send(std::uint32_t job_id, std::uint32_t state, PastRun &past);

  std::map<JobRun, PastRun> past_runs_;
  std::deque<std::pair<Clock::time_point, JobRun>> by_age_;
};

}  // namespace sfpga::slurm
