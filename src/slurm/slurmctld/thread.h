// SPDX-License-Identifier: GPL-2.0-or-later
// Our one thread in slurmctld. It waits for what Slurm has no hook for: that the job list is
// loaded, a job's processes are gone, a finished job is requeued, or a node's Extra has changed. It
// also runs the audit.
//
// It takes only Slurm's own locks, in Slurm's order. It reads the nodes four times a second, and
// unless they have changed it takes the write locks at most once a second.
#pragma once

namespace sfpga::slurm {

// Starts the thread unless it runs already. It is never stopped.
void start_thread();

// Has the thread make a round soon. It may be called under any locks.
void wake_thread();

}  // namespace sfpga::slurm
