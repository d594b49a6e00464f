// SPDX-License-Identifier: GPL-2.0-or-later
// Talks to slurmctld. Slurm's library ends a process that it cannot serve, so this runs in a child
// (`sfpgad --reporter`).
#pragma once

#include "core/admin_comment.h"
#include "core/file.h"
#include "core/health.h"

namespace sfpga::reporter {

inline constexpr std::string_view option = "--reporter";

// What a job has loaded.
Status report(const NodeReport &report);
// Gives the findings that the node's record had before.
Result<Findings> publish(const std::string &node, const Findings &findings,
                         const std::set<Channel> &in_use);
// See publish_pool_findings().
Result<NodeHealth> exchange_for_pools(const std::string &node,
                                      const std::optional<PoolFindings> &findings);
Status publish_readings(const std::string &node, const Readings &readings);
// For an epilog, in place of an agent that has not answered.
Status publish_left_up(const Path &sfpgad, const std::string &node, Channel channel);
// The child's side.
int serve();

}  // namespace sfpga::reporter
