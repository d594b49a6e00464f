// SPDX-License-Identifier: GPL-2.0-or-later
// What slurmd knows of its node's FPGAs, and sends to each slurmstepd.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "model/inventory.h"
#include "model/layout.h"

namespace sfpga::slurm {

struct NodeSetup {
  std::vector<Unit> unit_of_bit;  // It is empty on a node that offers no units.
  Inventory inventory;
  std::string agent_dir;
  unsigned prepare_timeout_s = 0;
  bool hides_devices = false;
  bool is_plain = false;       // If so, the above are empty, and gres.conf has the node's FPGAs.
  std::string pool_agent_dir;  // It is empty on a node that reaches no pool.
  std::set<std::string> slot_devices;  // It has those of every slot that the node reaches.
};

// Gives this process's copy.
NodeSetup &node_setup();

std::string encode_node_setup(const NodeSetup &setup);
Result<NodeSetup> decode_node_setup(std::string_view text);

}  // namespace sfpga::slurm
