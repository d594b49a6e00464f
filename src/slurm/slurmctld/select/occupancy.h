// SPDX-License-Identifier: GPL-2.0-or-later
// Which jobs have each node's units, and until when.
#pragma once

#include "sched/outlook.h"
#include "slurm/slurmctld/jobs/allocations.h"
#include "slurm/slurmctld/select/job_test.h"

namespace sfpga::slurm {

// Backfill asks for each waiting job, so the answer is kept until a job starts or ends, and for a
// second at most, since a time limit can change unseen.
class Occupancy {
 public:
  explicit Occupancy(const ActiveAllocations &allocations) : allocations_(allocations) {}

  void forget() {
    taken_at_ = 0;
    nodes_.clear();
  }
  void update();

  // Gives first the jobs that may be preempted, in Slurm's order, and then the others as they end.
  Tenancies leaving(const Candidate &candidate, const std::vector<job_record_t *> &preemptable);
  // Gives no times for an idle node.
  const std::vector<std::int64_t> &free_times_on(const Candidate &candidate);

 private:
  struct Node {
    Tenancies tenancies;
    std::vector<std::int64_t> free_times;
  };

  Node &node_of(const Candidate &candidate);

  const ActiveAllocations &allocations_;
  std::vector<Node> nodes_;  // They go by Slurm's node index.
  time_t taken_at_ = 0;
};

}  // namespace sfpga::slurm
