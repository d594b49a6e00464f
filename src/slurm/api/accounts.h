// SPDX-License-Identifier: GPL-2.0-or-later
// Questions to slurmdbd.
#pragma once

#include <functional>

#include "records/job_record.h"

namespace sfpga::slurm {

struct AccountsQuery {
  std::int64_t start = 0;
  std::int64_t end = 0;
  std::vector<uid_t> users;  // An empty list of users or of accounts means all.
  Strings accounts;
};

struct PastRun {
  JobRun job;
  std::int64_t ended = 0;  // It is 0 while the job runs.
  std::string user;
  std::string account;
  std::string admin_comment;  // slurmdbd has it only once the run has ended.
};

// Calls `take` for each run in the period, as far as PrivateData lets the caller see it.
Status for_each_run(const AccountsQuery &query, const std::function<void(const PastRun &)> &take);

// Takes any time that sacct's --starttime takes.
Result<std::int64_t> parse_time(const std::string &text);

}  // namespace sfpga::slurm
