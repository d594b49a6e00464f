// SPDX-License-Identifier: GPL-2.0-or-later
// Reads and writes our key in a node's Extra. For processes in which Slurm is initialised.
#pragma once

#include "core/health.h"

namespace sfpga::slurm {

struct NodeExtra {
  std::string text;
  NodeHealth health;  // Empty also if our key is damaged, which the next write mends.
};

Result<NodeExtra> read_extra(const std::string &node);
// Puts `extra.health` into `extra.text`. Only an administrator may.
Status write_extra(const std::string &node, const NodeExtra &extra);

// Gives those that were there, and writes only if they differ.
// A channel that is listed there stays so while it is `in_use`: Slurm has given up a job that
// lives.
Result<Findings> publish_findings(const std::string &node, const Findings &findings,
                                  const std::set<Channel> &in_use);
// Gives what was there, and writes only if its findings differ. With none, it only reads.
Result<NodeHealth> publish_pool_findings(const std::string &node,
                                         const std::optional<PoolFindings> &findings);
Status publish_readings(const std::string &node, const Readings &readings);
// In place of an agent that is away at a job's end.
Status publish_channel_is_left_up(const std::string &node, Channel channel);
// For a node whose sfpgad is not running. It takes this back when it starts.
Status publish_agent_is_away(const std::string &node, const Strings &boards);

}  // namespace sfpga::slurm
