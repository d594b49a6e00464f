// SPDX-License-Identifier: GPL-2.0-or-later
// How a job's nodes tell each other, through its AdminComment, whether their units are ready.
#pragma once

#include "core/admin_comment.h"

namespace sfpga::slurm {

Status report_to_controller(const NodeReport &report);

// The failure that some node has reported, or nothing. Slurm starts no step before the extern step
// of every node has run, so the reports are in by then.
Result<std::string> recorded_failure(std::uint32_t job_id);

}  // namespace sfpga::slurm
