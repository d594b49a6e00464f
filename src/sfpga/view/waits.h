// SPDX-License-Identifier: GPL-2.0-or-later
// What a pending job waits for.
#pragma once

#include "sched/request.h"
#include "sched/slot_request.h"
#include "slurm/api/cluster.h"

namespace sfpga::cli {

struct Wait {
  std::string subject;  // board, regions, channel, slots or administrator.
  std::string text;     // Follows "It waits for".
};

// For a job, or all components of a heterogeneous one. Empty if FPGAs are not what keeps it.
Result<std::vector<Wait>> waits_of(const Path &config_file,
                                   const std::vector<slurm::JobStatus> &components);

std::optional<SlotRequest> slots_asked_by(const slurm::JobStatus &job);

Requests units_asked_by(const slurm::JobStatus &job);

}  // namespace sfpga::cli
