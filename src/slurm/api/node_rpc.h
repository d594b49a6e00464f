// SPDX-License-Identifier: GPL-2.0-or-later
// Reads and writes our key in a node's Extra. For processes in which Slurm is initialised.
#pragma once

#include <functional>

#include "records/node_extra.h"
#include "util/file.h"

namespace sfpga::slurm {

struct NodeRecord {
  std::string text;
  NodeExtra extra;  // Empty also if our key is damaged, which the next write mends.
  bool is_down = false;
};

Result<NodeRecord> read_extra(const std::string &node);
// Puts `extra.health` into `extra.text`. Only an administrator may.
Status write_extra(const std::string &node, const NodeRecord &record);

// For the node's own processes, which take turns by a lock in `agent_dir`. Gives the record as it
// was. Nothing is written if `change` changes nothing.
//
// A write from another host can undo this one before slurmctld has seen it. So if it withholds a
// channel, a unit or a slot, it is repeated until slurmctld has taken it.
Result<NodeRecord> change_extra(const std::string &node, const Path &agent_dir,
                                const std::function<void(NodeExtra &)> &change);

// For a node whose sfpgad is not running. It takes this back when it starts.
Status publish_agent_is_away(const std::string &node, const Path &agent_dir, const Strings &boards);

}  // namespace sfpga::slurm
