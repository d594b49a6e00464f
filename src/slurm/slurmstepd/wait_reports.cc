// SPDX-License-Identifier: GPL-2.0-or-later
// Tells slurmctld every so often that a job still waits for its hardware on this node.
#include "slurm/slurmstepd/preparation.h"

#include "protocol/client.h"
#include "slurm/api/job_rpc.h"
#include "slurm/guard.h"

namespace sfpga::slurm {

using namespace std::chrono_literals;

// Most jobs are ready before the first, and the shortest time limit is a minute.
WaitReports::WaitReports(const JobRun &job, const std::string &node)
    : thread_([this, job, node](const std::stop_token &stop) {
        for (std::chrono::seconds pause = 2s; pause_for(pause, stop); pause = 15s) {
          has_reported_ = true;
          guarded([&] {
            static_cast<void>(report_to_controller({job, node, node_event::waiting, 0, "", {}}));
          });
        }
      }) {}

bool WaitReports::end() {
  thread_ = {};
  return has_reported_;
}

}  // namespace sfpga::slurm
