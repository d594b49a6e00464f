// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the launches that a killed slurmd or slurmstepd has left standing. Without that, such a job
// would keep its units until its time limit.
#pragma once

#include <optional>

#include "records/node_report.h"
#include "slurm/opaque.h"

namespace sfpga::slurm {

// The caller of these holds slurmctld's job and node write locks.

// Runs each time that `node` misses the job's batch script. It ends the prologs whose end a killed
// slurmd has not told, and gives true once the script is long due.
bool is_script_overdue(job_record &job, const std::string &node);

struct SilentNode {
  job_record *component;
  NodeReport failure;
};

// Runs each time that `reporter` says it is ready, which it repeats while it waits for the others.
std::optional<SilentNode> find_silent_node(job_record &job, const std::string &reporter);

}  // namespace sfpga::slurm
