// SPDX-License-Identifier: GPL-2.0-or-later
// The parts of `sfpga check`. Each gives its problems, and adds to `warnings`.
#pragma once

#include "config/config.h"
#include "slurm/api/cluster.h"

namespace sfpga::cli {

// Checks Slurm's files on this host, and slurmctld.
Strings slurm_problems(const Config &config, Strings &warnings);

// Checks what shows only on `node`, which must be this one and run sfpgad.
Strings node_problems(const Config &config, const std::string &node, Strings &warnings);

using GresByNode = std::map<std::string, std::string>;

// Gives each node's Gres=, and adds to `problems` the nodes that have several lines.
Result<GresByNode> read_gres_of_nodes(const Path &slurm_conf, Strings &problems);
// Compares the Gres= of these nodes, and of no others, with fpga.yaml.
Strings gres_problems(const Config &config, const GresByNode &nodes);
// Checks slurmctld's nodes, but leaves out what gres_problems() finds in `in_file`. That is what
// slurm.conf says, if this host could read it.
Strings running_node_problems(const Config &config, const slurm::NodeStatuses &nodes,
                              const std::optional<GresByNode> &in_file, Strings &warnings);

}  // namespace sfpga::cli
