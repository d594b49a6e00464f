// SPDX-License-Identifier: GPL-2.0-or-later
// Tells slurmctld every so often that a job still waits for its hardware on this node.
#pragma once

#include <atomic>
#include <thread>

#include "records/allocation.h"

namespace sfpga::slurm {

class WaitReports {
 public:
  WaitReports(const JobRun &job, const std::string &node);

  // No report follows this. True if there was one.
  bool end();

 private:
  std::atomic<bool> has_reported_ = false;
  std::jthread thread_;
};

}  // namespace sfpga::slurm
