// SPDX-License-Identifier: GPL-2.0-or-later
// Tells slurmctld what a job has loaded. Slurm's library ends a process that it cannot serve, so
// this runs in a child (`sfpgad --reporter`).
#pragma once

#include "core/admin_comment.h"

namespace sfpga::reporter {

inline constexpr std::string_view option = "--reporter";

Status report(const NodeReport &report);
// The child's side.
int serve();

}  // namespace sfpga::reporter
