// SPDX-License-Identifier: GPL-2.0-or-later
// Reads and writes our key in a node's Extra. The caller has initialised Slurm's library.
#pragma once

#include "records/node_extra.h"
#include "util/file.h"

namespace sfpga::slurm {

Result<NodeRecord> read_extra(const std::string &node);
// Puts `record.extra` into `record.text`, and writes that. It is for an administrator's order.
Status write_extra(const std::string &node, const NodeRecord &record);

// The rest are for the node's own processes, which take turns by a lock in `agent_dir`. The manual
// names that for a site's scripts too. They write nothing if nothing changes.

// sfpgad writes by this. It gives the record as it was before.
Result<NodeRecord> update_extra(const std::string &node, const Path &agent_dir,
                                const ExtraUpdate &update);
// Any other process writes by this. See add_withheld().
Status add_to_extra(const std::string &node, const Path &agent_dir, const NodeExtra &more);
// Takes these boards out of service until the node's sfpgad starts.
Status publish_agent_is_away(const std::string &node, const Path &agent_dir, const Strings &boards);

}  // namespace sfpga::slurm
