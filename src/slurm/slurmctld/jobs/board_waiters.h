// SPDX-License-Identifier: GPL-2.0-or-later
// The pending jobs that ask for whole boards. While one of them waits for room, no free board is
// broken up just to spare a load.
#pragma once

#include <set>

#include "sched/request.h"
#include "slurm/opaque.h"
#include "slurm/slurmctld/config.h"

namespace sfpga::slurm {

// The caller holds slurmctld's job write lock, or its read lock as the one test that runs.
class BoardWaiters {
 public:
  // Call this whenever a pending job with FPGAs is tested or reviewed.
  void note(const ControllerConfig &config, const job_record &job, const Requests &requests);

  // Forgets the jobs that no longer wait, and tells whether any is left.
  bool has_any();

 private:
  std::set<std::uint32_t> jobs_;
};

}  // namespace sfpga::slurm
