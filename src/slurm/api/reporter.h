// SPDX-License-Identifier: GPL-2.0-or-later
// Talks to slurmctld. Slurm's library ends a process that it cannot serve, so this runs in a child
// (`sfpgad --reporter`).
#pragma once

#include "records/job_record.h"
#include "records/node_extra.h"
#include "util/file.h"

namespace sfpga::reporter {

inline constexpr std::string_view option = "--reporter";

// What a job has loaded.
Status report(const NodeReport &report);
// The node whose Extra is meant.
struct Node {
  std::string name;
  Path agent_dir;
};

// Gives the findings that the node's record had before. A channel that is listed there stays so
// while it is `in_use`: Slurm has given up a job that lives.
Result<LocalStatus> publish(const Node &node, const LocalStatus &local,
                            const std::set<Channel> &in_use);

// Gives what was there. With no findings, it only reads.
Result<NodeStatus> exchange_for_pools(const Node &node, const std::optional<PoolStatus> &local);

Status publish_readings(const Node &node, const Readings &readings);

// For an epilog, where sfpgad is away or may be too late: adds these channels and stuck
// slots. sfpgad takes them back once they are over.
Status publish_more(const Path &sfpgad, const Node &node, const NodeExtra &more);

// The child's side.
int serve();

}  // namespace sfpga::reporter
