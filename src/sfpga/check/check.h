// SPDX-License-Identifier: GPL-2.0-or-later
// The parts of `sfpga check`. Each gives its problems, and adds to `warnings`.
#pragma once

#include "config/config.h"
#include "slurm/api/cluster.h"

namespace sfpga::cli {

// Of Slurm's files on this host, and of slurmctld.
Strings slurm_problems(const Config &config, Strings &warnings);
// Of plugstack.conf. A relative name in it is looked for in `plugin_dirs`.
Strings plugstack_problems(const Path &file, const std::string &plugin_dirs);
// Those that show only on `node`, which must be this one and run sfpgad.
Strings node_problems(const Config &config, const std::string &node, Strings &warnings);

using GresByNode = std::map<std::string, std::string>;

// Adds to `problems` the nodes that have several lines.
Result<GresByNode> read_gres_of_nodes(const Path &slurm_conf, Strings &problems);
// Of these nodes alone.
Strings gres_problems(const Config &config, const GresByNode &nodes);
// Leaves to gres_problems() what that finds of `in_file`, if this host could read one.
Strings running_node_problems(const Config &config, const slurm::NodeStatuses &nodes,
                              const std::optional<GresByNode> &in_file, Strings &warnings);

}  // namespace sfpga::cli
