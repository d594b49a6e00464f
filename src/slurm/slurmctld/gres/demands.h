// SPDX-License-Identifier: GPL-2.0-or-later
// A cache of the waiting jobs' Demands, since most jobs ask for the same as some other job.
#pragma once

#include <map>
#include <memory>

#include "sched/demand.h"
#include "slurm/slurmctld/gres/job_gres.h"

namespace sfpga::slurm {

// The caller holds slurmctld's job write lock.
class Demands {
 public:
  // `config` must outlive this.
  explicit Demands(const Config &config) : config_(config) {}

  // Gives the job's Demand, or that of an array's next task. It lasts until the next call.
  Result<Demand *> of(const job_record_t &job, const JobGres &gres);
  // Gives null for a job that asks for no units, or whose request is not sound.
  Demand *find(job_record_t &job);

 private:
  const Config &config_;
  std::map<Strings, std::unique_ptr<Demand>> known_;
};

// Gives the job's --constraint, or its --prefer while Slurm tries that.
std::string constraint_in_use(const job_record_t &job);

}  // namespace sfpga::slurm
