// SPDX-License-Identifier: GPL-2.0-or-later
// The part of `sfpga check` that compares Slurm's nodes with those of fpga.yaml.
#pragma once

#include "slurm/api/cluster.h"

namespace sfpga::cli {

using GresByNode = std::map<std::string, std::string>;

// Adds to `problems` the nodes that have several lines.
Result<GresByNode> read_gres_of_nodes(const Path &slurm_conf, Strings &problems);
// Of these nodes alone.
Strings gres_problems(const Config &config, const GresByNode &nodes);
// Leaves to gres_problems() what that finds of `in_file`, if this host could read one.
Strings running_node_problems(const Config &config, const slurm::NodeStatuses &nodes,
                              const std::optional<GresByNode> &in_file, Strings &warnings);

}  // namespace sfpga::cli
