// SPDX-License-Identifier: GPL-2.0-or-later
// Talks to slurmctld. Slurm's library ends a process that it cannot serve, so this runs in a child
// (`sfpgad --reporter`).
#pragma once

#include "records/node_extra.h"
#include "records/node_report.h"
#include "util/file.h"

namespace sfpga::reporter {

inline constexpr std::string_view option = "--reporter";

// Tells slurmctld what a job has loaded.
Status report(const NodeReport &report);
// The node whose Extra is meant.
struct Node {
  std::string name;
  Path agent_dir;
};

// These two call those of node_rpc.h. The second is for an epilog, which names sfpgad's program.
Result<NodeRecord> update_extra(const Node &node, const ExtraUpdate &update);
Status add_to_extra(const Path &sfpgad, const Node &node, const NodeExtra &more);

// Runs in the child, and answers one request.
int serve();

}  // namespace sfpga::reporter
