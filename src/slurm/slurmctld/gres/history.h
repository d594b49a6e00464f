// SPDX-License-Identifier: GPL-2.0-or-later
// The recent jobs on each unit, by which the units of a node are scored for a job.
#pragma once

#include <unordered_map>

#include "sched/shells.h"
#include "sched/unit_history.h"
#include "slurm/slurmctld/config.h"

#include "slurm/compat/internals.h"

namespace sfpga::slurm {

// The caller holds slurmctld's job write lock.
class History {
 public:
  // Reads the jobs that Slurm still remembers, which it does for MinJobAge after their end.
  void rebuild(const Config &config, const job_record_t *starting);
  void note_start(const Config &config, const Allocation &allocation);
  void note_end(const Config &config, const job_record_t &job, time_t when);

  std::vector<UnitScore> scores(const Layout &layout, const std::string &node,
                                const Designs &designs, uid_t uid) const;
  // Also marks the units that are far from the job's cores on its node at `offset`.
  std::vector<UnitScore> scores(const Layout &layout, const job_record_t &job,
                                const std::string &node, std::size_t offset,
                                const Designs &designs) const;

  const ShellHistory &shells_of(const std::string &node) const;

 private:
  UnitHistory &of(const std::string &node) {
    return nodes_.try_emplace(node, clock_).first->second;
  }

  UnitHistory::Clock clock_;
  std::unordered_map<std::string, UnitHistory> nodes_;
  std::unordered_map<std::string, ShellHistory> shells_;  // Most nodes need none.
  ShellHistory no_shells_;
};

}  // namespace sfpga::slurm
