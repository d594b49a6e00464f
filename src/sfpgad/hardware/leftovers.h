// SPDX-License-Identifier: GPL-2.0-or-later
// Processes that have outlived their job, as after kill -9 of its slurmstepd. Slurm has lost sight
// of them, and they could reach the next job's data.
#pragma once

#include "model/inventory.h"

namespace sfpga {

// Tells whether any step of the job with this cgroup still has its slurmstepd.
bool has_living_step(const std::string &job_cgroup);

// Kills the processes in a job's cgroup that belong to no living step. Such a process may open the
// job's devices at any time, whether or not it has yet.
Status end_strays(const std::string &job_cgroup);

// Kills all of a job but its slurmstepds, which then end by themselves.
Status end_tasks(const std::string &job_cgroup);

// Kills each user's process that has one of these open or mapped, and waits until none has. Root's
// processes, such as vendors' daemons, are left alone. This can block, so only a child may call it.
Status end_holders(DeviceNodes nodes, unsigned timeout_s);

}  // namespace sfpga
