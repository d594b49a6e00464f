// SPDX-License-Identifier: GPL-2.0-or-later
// The FPGA batch jobs that have ended and that Slurm still lists. No plugin is told when one of
// them is requeued.
#pragma once

#include <unordered_set>
#include <vector>

#include "slurm/compat/internals.h"

namespace sfpga::slurm {

// The caller holds slurmctld's job lock: for reading in has_requeued, and otherwise for writing.
class FinishedJobs {
 public:
  void note(const job_record_t &job);
  // Reads the jobs from the job list, and so forgets those that Slurm has purged.
  void rebuild();

  bool has_requeued() const;
  std::vector<job_record_t *> take_requeued();

 private:
  std::unordered_set<std::uint32_t> job_ids_;
};

}  // namespace sfpga::slurm
